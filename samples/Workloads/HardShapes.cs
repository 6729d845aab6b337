using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

namespace Workloads;

/// <summary>
/// <c>hard-shapes [shape=NAME] [count=N]</c>: N objects in a shape that is hard on graph algorithms.
/// </summary>
sealed class HardShapes : Scenario
{
    static object? shaped;

    public override void Start(Arguments arguments)
    {
        int count = (int)arguments.Number("count", 100_000);
        shaped = arguments.Text("shape", "list") switch
        {
            "list" => MakeList(count),
            "ring" => new LinkedList<int>(new int[count]),
            "array" => MakeArray(count),
            "indexed-ring" => MakeIndexedRing(count),
            "handles" => MakeHandles(count),
            var shape => throw new ArgumentException($"unknown shape '{shape}'"),
        };
    }

    static ChainLink? MakeList(int count)
    {
        ChainLink? head = null;
        for (int i = 0; i < count; i++)
            head = new ChainLink { Next = head };
        return head;
    }

    static ChainLink[] MakeArray(int count) =>
        Array.ConvertAll(new byte[count], _ => new ChainLink());

    /// <summary>As in an LRU cache: a doubly linked list, and an index of its nodes.</summary>
    static object MakeIndexedRing(int count)
    {
        var ring = new LinkedList<int>();
        return (ring, Array.ConvertAll(new int[count], ring.AddLast));
    }

    /// <summary>A handle to every tenth object.</summary>
    static GCHandle[] MakeHandles(int count) =>
        Array.ConvertAll(new byte[count / 10], _ => GCHandle.Alloc(MakeList(10)));
}
