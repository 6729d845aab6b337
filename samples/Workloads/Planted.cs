using System;
using System.Runtime.InteropServices;
using System.Threading;

namespace Workloads;

/// <summary>40 bytes in a 64-bit process.</summary>
sealed class PlantedNode
{
    public PlantedNode? Next;
    public PlantedNode? Across;
    public readonly PlantedLeaf Leaf = new();
}

/// <summary>24 bytes in a 64-bit process.</summary>
sealed class PlantedLeaf { }

/// <summary>
/// <c>planted [count=N] [collecting] [ballast=MB]</c>: N objects, half nodes and half leaves, in
/// chains that the static <c>chains</c> holds. Every second node also points into another chain,
/// which makes 1.25 references an object. With <c>collecting</c>, the program collects without end.
/// The ballast is resident memory outside the heap.
/// </summary>
sealed class Planted : Scenario
{
    const int NodesInAChain = 1000;

    static PlantedNode?[]? chains;
    static byte[]? garbage;

    public override void Start(Arguments arguments)
    {
        Plant(arguments.Number("count", 100_000));
        AddBallast((int)arguments.Number("ballast", 0) << 20);
        if (arguments.Flag("collecting"))
            InBackground(CollectForever);
    }

    /// <summary><c>plant count=N</c> replaces the objects, and answers with their bytes.</summary>
    public override string Obey(string command, Arguments arguments) => command switch
    {
        "plant" => Plant(arguments.Number("count", 0)).ToString(),
        _ => base.Obey(command, arguments),
    };

    static unsafe void AddBallast(int size) =>
        new Span<byte>((void*)Marshal.AllocHGlobal(size), size).Fill(1);

    static long Plant(long count)
    {
        long nodes = count / 2;
        var random = new Random(1);
        long before = GC.GetAllocatedBytesForCurrentThread();
        chains = new PlantedNode[(nodes + NodesInAChain - 1) / NodesInAChain];
        for (int i = 0; i < chains.Length; i++, nodes -= NodesInAChain)
            chains[i] = MakeChain(Math.Min(nodes, NodesInAChain), chains[random.Next(i)]);
        return GC.GetAllocatedBytesForCurrentThread() - before;
    }

    static PlantedNode? MakeChain(long length, PlantedNode? neighbour)
    {
        PlantedNode? head = null;
        for (long i = 0; i < length; i++, neighbour = neighbour?.Next)
            head = new PlantedNode { Next = head, Across = i % 2 == 0 ? neighbour : null };
        return head;
    }

    /// <summary>Goes through every generation, with blocking and background collections.</summary>
    static void CollectForever()
    {
        for (long round = 0; ; round++)
        {
            garbage = new byte[10_000];
            GC.Collect((int)(round % 3), GCCollectionMode.Forced, blocking: round % 2 == 0);
            Thread.Sleep(1);
        }
    }
}
