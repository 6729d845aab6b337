using Microsoft.Diagnostics.Tracing;

namespace Oracle;

/// <summary>The least that TraceEvent can do with a file. One row: events, lost_events.</summary>
sealed class Parse : Verb
{
    public override void Run(string file, string[] options)
    {
        long events = 0;
        using var source = new EventPipeEventSource(file);
        source.AllEvents += _ => events++;
        source.Process();
        WriteRow(new { events, lost_events = source.EventsLost });
    }
}
