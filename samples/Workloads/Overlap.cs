using System;
using System.Collections.Generic;
using System.Linq;

namespace Workloads;

/// <summary>
/// <c>allocate megabytes=N large=N</c> allocates between two full collections, while younger
/// collections overlap background ones, and answers with the bytes that the runtime counted.
/// Every <c>large</c>th array is a large object.
/// </summary>
sealed class Overlap : Scenario
{
    readonly LinkedList<int> slowToMark = new(Enumerable.Range(0, 500_000));
    readonly byte[]?[] survivors = new byte[20_000][];

    public override string Obey(string command, Arguments arguments)
    {
        if (command != "allocate")
            return base.Obey(command, arguments);
        long count = arguments.Number("megabytes", 500) * 1000;
        long large = arguments.Number("large", long.MaxValue);
        var random = new Random(1);
        GC.Collect();
        long before = GC.GetTotalAllocatedBytes(precise: true);
        for (long i = 1; i <= count; i++)
        {
            var array = new byte[i % large == 0 ? 200_000 : random.Next(2000)];
            if (i % 8 == 1)
                survivors[random.Next(survivors.Length)] = array;
            if (i % 30_000 == 0)
                GC.Collect(2, GCCollectionMode.Forced, blocking: false);
        }
        long after = GC.GetTotalAllocatedBytes(precise: true);
        GC.Collect();
        GC.KeepAlive(slowToMark);
        return (after - before).ToString();
    }
}
