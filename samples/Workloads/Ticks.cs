using System;
using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.Runtime.CompilerServices;

namespace Workloads;

/// <summary>
/// Logs numbered events as fast as it can: "tick count=N". It also throws and catches on
/// "throw count=N [text=T]", and on "spawn count=N" runs a second process that logs N events
/// and exits.
/// </summary>
sealed class Ticks : Scenario
{
    [EventSource(Name = "Workloads-Ticks")]
    sealed class Log : EventSource
    {
        public static class Keywords
        {
            public const EventKeywords Special = (EventKeywords)4;
        }

        [Event(1)]
        public void Tick(long Number) => WriteEvent(1, Number);

        [Event(2, Level = EventLevel.Verbose, Keywords = Keywords.Special)]
        public void Configured(string Key, string Value) => WriteEvent(2, Key, Value);
    }

    readonly Log log = new();
    long next;

    public override void Start(Arguments arguments)
    {
        log.EventCommandExecuted += (_, command) =>
        {
            if (command.Command == EventCommand.Enable && command.Arguments != null)
            {
                foreach (var (key, value) in command.Arguments)
                    log.Configured(key, value ?? "");
            }
        };
        Tick(arguments.Number("count", 0));
    }

    public override string Obey(string command, Arguments arguments)
    {
        switch (command)
        {
            case "tick":
                Tick(arguments.Number("count", 1));
                return Done;
            case "throw":
                Throw(arguments.Number("count", 1), arguments.Text("text", "number"));
                return Done;
            case "spawn":
                Spawn(arguments.Number("count", 1));
                return Done;
            case "enabled":
                return log.IsEnabled().ToString();
            default:
                return base.Obey(command, arguments);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void Tick(long count)
    {
        for (long i = 0; i < count; i++)
            log.Tick(next++);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Throw(long count, string text)
    {
        for (long i = 0; i < count; i++)
        {
            try
            {
                int.Parse($"{text} {i}");
            }
            catch (FormatException)
            {
            }
        }
    }

    static void Spawn(long count)
    {
        using Process child = Process.Start(
            new ProcessStartInfo(Process.GetCurrentProcess().MainModule!.FileName!)
            {
                ArgumentList = { typeof(Ticks).Assembly.Location, "ticks", $"count={count}" },
                RedirectStandardInput = true,
                RedirectStandardOutput = true,
            })!;
        child.StandardInput.Close();
        child.WaitForExit();
    }
}
