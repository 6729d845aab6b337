using System;
using System.Diagnostics.Tracing;
using System.IO;
using System.Runtime.CompilerServices;

namespace Workloads;

/// <summary>
/// On "alternate count=N", logs an event and then causes one of the runtime's, N times, with
/// microseconds between them. It opens the file "path" before, if given, and collects after.
/// </summary>
sealed class Alternation : Scenario
{
    [EventSource(Name = "Workloads-Alternation")]
    sealed class Log : EventSource
    {
        [Event(1)]
        public void Round(long Number) => WriteEvent(1, Number);
    }

    readonly Log log = new();

    public override string Obey(string command, Arguments arguments)
    {
        if (command != "alternate")
            return base.Obey(command, arguments);
        if (arguments.Text("path", "") is { Length: > 0 } path)
            File.OpenRead(path).Dispose();
        Alternate(arguments.Number("count", 1));
        GC.Collect();
        return Done;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void Alternate(long count)
    {
        for (long i = 0; i < count; i++)
        {
            log.Round(i);
            try
            {
                throw new InvalidOperationException(i.ToString());
            }
            catch (InvalidOperationException)
            {
            }
        }
    }
}
