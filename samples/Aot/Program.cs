using System;
using System.Collections.Generic;
using System.Threading;

namespace Aot;

sealed class Crate
{
    public readonly byte[] Load = new byte[1000];
}

/// <summary>Keeps 5,000 crates, says "ready", and answers each line of input with "pong".
/// At "spin", a thread begins to compute for good.</summary>
static class Program
{
    static readonly List<Crate> crates = new();

    static void Main()
    {
        while (crates.Count < 5000)
            crates.Add(new Crate());
        Console.WriteLine("ready");
        while (Console.ReadLine() is string line)
        {
            if (line == "spin")
                new Thread(Spin) { IsBackground = true }.Start();
            Console.WriteLine("pong");
        }
    }

    static void Spin()
    {
        for (uint seed = 1; ; seed = seed * 1664525 + 1013904223)
            crates[(int)(seed % 5000)].Load[0]++;
    }
}
