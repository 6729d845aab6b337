using System;
using System.Threading;

namespace Workloads;

sealed class Finalizable : Ballast
{
    ~Finalizable() => Thread.Sleep(Timeout.Infinite);
}

/// <summary>
/// <c>blocked-finalizer [count=N]</c>: N dead objects, the first of whose finalizers never returns.
/// </summary>
sealed class BlockedFinalizer : Scenario
{
    public override void Start(Arguments arguments)
    {
        long count = arguments.Number("count", 500);
        InBackground(() =>
        {
            for (long i = 0; i < count; i++)
                _ = new Finalizable();
        }).Join();
        GC.Collect();
    }
}
