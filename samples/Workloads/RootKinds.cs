using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Workloads;

sealed class HeldByStatic { }
sealed class HeldByStack { }
sealed class HeldByHandle { }
sealed class HeldByNothing { }
sealed class HeldByKey { }
sealed class Größe<T> { }
struct HeldByPin { public int Number; }

/// <summary>
/// <c>root-kinds</c>: an object for each kind of root, whose type says what holds it, and three
/// arrays of one type that dotnet-gcdump lists as three types.
/// </summary>
sealed class RootKinds : Scenario
{
    static readonly ConditionalWeakTable<HeldByStatic, HeldByKey> table = new();
    static HeldByStatic? key;
    static object[]? others;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public override void Start(Arguments arguments)
    {
        key = new HeldByStatic();
        table.Add(key, new HeldByKey());
        others = new object[] { new Größe<int[]>(), new Cell[1], new Cell[200], new Cell[200_000] };
        GCHandle.Alloc(new HeldByHandle());
        GCHandle.Alloc(new HeldByPin[] { new() { Number = 1 } }, GCHandleType.Pinned);
        GCHandle.Alloc(new HeldByNothing(), GCHandleType.Weak);

        using var isHolding = new ManualResetEventSlim();
        InBackground(() => HoldOnStack(isHolding));
        isHolding.Wait();
    }

    static void HoldOnStack(ManualResetEventSlim isHolding)
    {
        var local = new HeldByStack();
        isHolding.Set();
        Thread.Sleep(Timeout.Infinite);
        GC.KeepAlive(local);
    }
}

/// <summary>8 bytes.</summary>
enum Cell : long { }
