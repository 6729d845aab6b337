using System;
using System.Runtime.CompilerServices;

namespace Workloads;

/// <summary>
/// On "run rounds=N", three methods allocate small, medium and large objects: in a fixed rhythm, or
/// with "random=1" in a random one. The answer is the bytes of each, as the runtime counts them.
/// With "floods=N" it starts by making N times 100,000 arrays, of thousands of sizes.
/// </summary>
sealed class Allocators : Scenario
{
    sealed class Crumb
    {
        public long A, B, C, D, E, F;
    }

    static readonly Type[] elements = { typeof(byte), typeof(short), typeof(int), typeof(long) };
    static object? latest;
    readonly Random random = new(1);

    public override void Start(Arguments arguments)
    {
        if (arguments.Number("rounds", 0) > 0)
            Console.WriteLine(Obey("run", arguments));
        for (long lap = 1; lap <= arguments.Number("floods", 0); lap++)
        {
            for (int i = 0; i < 100_000; i++)
                latest = Array.CreateInstance(elements[i % elements.Length], i % 1999);
            Console.WriteLine($"flood {lap}");
        }
    }

    public override string Obey(string command, Arguments arguments)
    {
        if (command != "run")
            return base.Obey(command, arguments);
        bool isRandom = arguments.Number("random", 0) != 0;
        int Around(int mean) => isRandom ? random.Next(1, 2 * mean) : mean;
        long small = 0, medium = 0, large = 0;
        for (long round = arguments.Number("rounds", 1); round > 0; round--)
        {
            small += Small(Around(1600));
            medium += Medium(Around(25));
            large += Large(Around(1));
        }
        return $"{small} {medium} {large}";
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Small(int count)
    {
        long before = GC.GetAllocatedBytesForCurrentThread();
        for (int i = 0; i < count; i++)
            latest = new Crumb { A = 1, B = 1, C = 1, D = 1, E = 1, F = 1 };
        return GC.GetAllocatedBytesForCurrentThread() - before;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Medium(int count)
    {
        long before = GC.GetAllocatedBytesForCurrentThread();
        for (int i = 0; i < count; i++)
            latest = new float[1018];
        return GC.GetAllocatedBytesForCurrentThread() - before;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Large(int count)
    {
        long before = GC.GetAllocatedBytesForCurrentThread();
        for (int i = 0; i < count; i++)
            latest = new decimal[6400];
        GC.KeepAlive(latest);
        return GC.GetAllocatedBytesForCurrentThread() - before;
    }
}
