using System;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.EventPipe;
using Microsoft.Diagnostics.Tracing.Parsers;
using Microsoft.Diagnostics.Tracing.Parsers.Clr;

namespace Oracle;

static class Traces
{
    /// <summary>Visits every event once, decoded if any of TraceEvent's parsers knows it.</summary>
    public static void ForEachEvent(string file, Action<TraceEvent> visit)
    {
        using var source = new EventPipeEventSource(file);
        TraceEventParser[] parsers =
        [
            source.Clr,
            new ClrRundownTraceEventParser(source),
            new ClrPrivateTraceEventParser(source),
            new SampleProfilerTraceEventParser(source),
            source.Dynamic,
        ];
        // A parser decodes only the events that have a subscriber.
        foreach (TraceEventParser parser in parsers)
            parser.All += _ => { };
        source.AllEvents += visit;
        source.Process();
    }
}
