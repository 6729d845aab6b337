using System.Runtime.CompilerServices;
using System.Threading;

namespace Workloads;

/// <summary>
/// <c>long-loop</c>: a thread named "grinder" enters one loop and stays in it, so the runtime has to
/// replace its code on the stack. The command <c>start</c> begins that, and <c>laps</c> counts.
/// </summary>
sealed class LongLoop : Scenario
{
    static long laps;

    public override string Obey(string command, Arguments arguments)
    {
        if (command == "start")
            new Thread(Outer) { IsBackground = true, Name = "grinder" }.Start();
        return command is "start" or "laps" ? Volatile.Read(ref laps).ToString()
                                            : base.Obey(command, arguments);
    }

    static void Outer() => Caller();

    static void Caller() => Loop();

    static void Loop()
    {
        for (uint seed = 1; ; Interlocked.Increment(ref laps))
        {
            for (int i = 0; i < 1_000_000; i++)
                seed = seed * 1664525 + 1013904223;
            Step(seed);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Step(uint seed) => Thread.SpinWait(1000 + (int)(seed % 2));
}
