using System.Diagnostics.Tracing;
using System.Threading;

namespace Workloads;

/// <summary>
/// EventCounters whose values are known, and a steady supply of <see cref="Crumb"/> arrays.
/// </summary>
sealed class Counted : Scenario
{
    struct Crumb
    {
        public long Weight { get; set; }
    }

    [EventSource(Name = "Bakery-Legacy")]
    sealed class Source : EventSource { }

    readonly Source source = new();
    DiagnosticCounter[]? counters;
    volatile Crumb[]? latest;

    public override void Start(Arguments arguments)
    {
        double baked = 0;
        var ovens = new PollingCounter("ovens", source, () => 42);
        ovens.AddMetadata("town", "Ghent");
        counters = [ovens, new IncrementingPollingCounter("loaves", source, () => baked += 7)];
        InBackground(() =>
        {
            for (; ; Thread.Sleep(10))
                latest = new Crumb[10_000];
        });
    }
}
