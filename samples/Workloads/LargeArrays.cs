using System;
using System.Diagnostics.Tracing;
using System.Runtime.CompilerServices;

namespace Workloads;

/// <summary>On "allocate count=N", allocates N large arrays and logs an event after each.</summary>
sealed class LargeArrays : Scenario
{
    [EventSource(Name = "Workloads-LargeArrays")]
    sealed class Log : EventSource
    {
        [Event(1)]
        public void Allocated(int Index, int Collections) => WriteEvent(1, Index, Collections);
    }

    readonly Log log = new();
    byte[]? latest;

    public override void Start(Arguments arguments) => Allocate(arguments.Number("count", 0));

    public override string Obey(string command, Arguments arguments)
    {
        if (command != "allocate")
            return base.Obey(command, arguments);
        Allocate(arguments.Number("count", 100));
        return Done;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void Allocate(long count)
    {
        for (int index = 0; index < count; index++)
        {
            latest = new byte[2 << 20];
            log.Allocated(index, GC.CollectionCount(2));
        }
        GC.KeepAlive(latest);
    }
}
