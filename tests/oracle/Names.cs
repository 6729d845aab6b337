using System;
using System.Reflection;
using Microsoft.Diagnostics.Tracing;

namespace Oracle;

/// <summary>A row for each runtime event that TraceEvent knows: id, name. Any trace will do.</summary>
sealed class Names : Verb
{
    public override void Run(string file, string[] options)
    {
        using var source = new EventPipeEventSource(file);
        Action<TraceEvent> write =
            template => WriteRow(new { id = (int)template.ID, name = template.EventName });
        typeof(TraceEventParser)
            .GetMethod("EnumerateTemplates", BindingFlags.NonPublic | BindingFlags.Instance)!
            .Invoke(source.Clr, [null, write]);
    }
}
