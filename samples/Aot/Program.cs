using System;
using System.Collections.Generic;

namespace Aot;

sealed class Crate
{
    public readonly byte[] Load = new byte[1000];
}

/// <summary>Keeps 5,000 crates, says "ready", and answers each line of input with "pong".</summary>
static class Program
{
    static readonly List<Crate> crates = new();

    static void Main()
    {
        while (crates.Count < 5000)
            crates.Add(new Crate());
        Console.WriteLine("ready");
        while (Console.ReadLine() != null)
            Console.WriteLine("pong");
    }
}
