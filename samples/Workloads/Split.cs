using System;
using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.IO;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Workloads;

/// <summary>
/// <c>split sleepers=N</c>: threads that sleep, beside work that the kernel can tell apart.
/// <c>burn ms=N</c> takes that much CPU on a new thread, three quarters of it in <c>Heavy</c> and the
/// rest in <c>Light</c>. <c>work turns=N</c> does a fixed amount of the same. <c>nap ms=N</c> sleeps.
/// <c>open path=P</c> opens a file, logs an event and collects.
/// <c>run program=P</c> runs a child. <c>churn</c> starts short threads from then on.
/// As an argument, <c>burn=N</c> burns at the start.
/// </summary>
sealed class Split : Scenario
{
    [EventSource(Name = "Workloads-Split")]
    sealed class Log : EventSource
    {
        [Event(1)]
        public void Opened(bool Found) => WriteEvent(1, Found ? 1 : 0);

        [Event(2)]
        public void Burning(int Milliseconds) => WriteEvent(2, Milliseconds);
    }

    // Compiled once, and never inlined.
    const MethodImplOptions Leaf = MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization;
    const int Steps = 20_000;

    readonly Log log = new();

    public override void Start(Arguments arguments)
    {
        for (long sleepers = arguments.Number("sleepers", 4); sleepers > 0; sleepers--)
            InBackground(Doze);
        InBackground(Hang);
        Burn((int)arguments.Number("burn", 0));
    }

    public override string Obey(string command, Arguments arguments)
    {
        switch (command)
        {
            case "burn":
                int milliseconds = (int)arguments.Number("ms", 1000);
                InBackground(() => Burn(milliseconds)).Join();
                return Done;
            case "work":
                for (long turns = arguments.Number("turns", 1); turns > 0; turns--)
                    Alternate();
                return Done;
            case "nap":
                Nap((int)arguments.Number("ms", 300));
                return Done;
            case "open":
                log.Opened(Open(arguments.Text("path", "")));
                GC.Collect();
                return Done;
            case "run":
                using (Process child = Process.Start(arguments.Text("program", "true")))
                {
                    child.WaitForExit();
                    return child.Id.ToString();
                }
            case "churn":
                InBackground(Churn);
                return Done;
            default:
                return base.Obey(command, arguments);
        }
    }

    static void Doze()
    {
        while (true)
            Thread.Sleep(200);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Hang() => Thread.Sleep(Timeout.Infinite);

    static void Churn()
    {
        while (true)
            InBackground(() => Thread.Sleep(1)).Join();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Nap(int milliseconds) => Thread.Sleep(milliseconds);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool Open(string path)
    {
        try
        {
            File.OpenRead(path).Dispose();
            return true;
        }
        catch (FileNotFoundException)
        {
            return false;
        }
    }

    void Burn(int milliseconds)
    {
        using Process self = Process.GetCurrentProcess();
        TimeSpan end = self.TotalProcessorTime + TimeSpan.FromMilliseconds(milliseconds);
        log.Burning(milliseconds);
        for (; milliseconds > 0 && self.TotalProcessorTime < end; self.Refresh())
            Alternate();
    }

    /// <summary>The length of a turn varies, so that no sampler can fall in step with it.</summary>
    [MethodImpl(Leaf)]
    void Alternate()
    {
        ulong value = 1;
        for (int turn = 0; turn < 100; turn++)
        {
            int steps = Steps + (int)(value >> 48);
            value = Light(Heavy(value, 3 * steps), steps);
        }
    }

    [MethodImpl(Leaf)]
    static ulong Heavy(ulong value, int steps)
    {
        while (steps-- > 0)
            value = value * 6364136223846793005 + 1;
        return value;
    }

    [MethodImpl(Leaf)]
    static ulong Light(ulong value, int steps)
    {
        while (steps-- > 0)
            value = value * 6364136223846793005 + 3;
        return value;
    }
}
