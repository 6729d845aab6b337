using System.Linq;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Analysis;
using Microsoft.Diagnostics.Tracing.Analysis.GC;
using Microsoft.Diagnostics.Tracing.Parsers.Clr;

namespace Oracle;

/// <summary>A row for each collection that TraceEvent's GC analysis saw to its end.</summary>
sealed class Collections : Verb
{
    public override void Run(string file, string[] options)
    {
        using var source = new EventPipeEventSource(file);
        source.NeedLoadedDotNetRuntimes();
        source.Process();

        var collections = source.Processes()
            .SelectMany(process => process.LoadedDotNetRuntime()?.GC.GCs ?? []);
        foreach (TraceGC gc in collections.Where(gc => gc.IsComplete))
        {
            WriteRow(new
            {
                number = gc.Number,
                generation = gc.Generation,
                reason = gc.Reason.ToString(),
                type = gc.Type.ToString(),
                was_concurrent = gc.GlobalHeapHistory?.GlobalMechanisms
                    .HasFlag(GCGlobalMechanisms.Concurrent),
                has_history = gc.PerHeapHistories?.Count > 0,
                pause_ms = gc.PauseDurationMSec,
                duration_ms = gc.DurationMSec,
                before_bytes = gc.HeapSizeBeforeMB * 1e6,
                after_bytes = gc.HeapSizeAfterMB * 1e6,
                promoted_bytes = gc.PromotedMB * 1e6,
                allocated_bytes = gc.AllocedSinceLastGCMB * 1e6,
            });
        }
    }
}
