using System.Runtime.InteropServices;
using System.Threading;

namespace Workloads;

/// <summary>
/// Two threads that each hold a lock from the start. <c>cross</c> has each wait for the other's, and
/// over a second later answers with the ids that the system has for them.
/// </summary>
sealed class Deadlock : Scenario
{
    [DllImport("libc")]
    static extern int gettid();

    readonly object[] locks = [new(), new()];
    readonly int[] ids = new int[2];
    readonly Barrier steps = new(3);

    public override void Start(Arguments arguments)
    {
        InBackground(() => Hold(0));
        InBackground(() => Hold(1));
        steps.SignalAndWait();
    }

    public override string Obey(string command, Arguments arguments)
    {
        if (command != "cross")
            return base.Obey(command, arguments);
        long contentions = Monitor.LockContentionCount;
        steps.SignalAndWait();
        while (Monitor.LockContentionCount < contentions + 2)
            Thread.Sleep(1);
        Thread.Sleep(1200);
        return string.Join(' ', ids);
    }

    void Hold(int own)
    {
        lock (locks[own])
        {
            ids[own] = gettid();
            steps.SignalAndWait();
            steps.SignalAndWait();
            Monitor.Enter(locks[1 - own]);
        }
    }
}
