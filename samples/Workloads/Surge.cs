using System;
using System.Linq;
using System.Runtime.InteropServices;
using System.Threading;

namespace Workloads;

sealed class HeldSinceSurge { }

/// <summary>
/// <c>surge</c>: threads allocate so hard that an adaptive server GC adds heaps, and leave handles on
/// them. Then it allocates so gently that the GC gives them up.
/// </summary>
sealed class Surge : Scenario
{
    const int Threads = 4, HandlesOfEach = 250;

    static byte[]? garbage;

    public override void Start(Arguments arguments)
    {
        foreach (Thread thread in Enumerable.Range(0, Threads).Select(_ => InBackground(Rush)).ToArray())
            thread.Join();
        for (int i = 0; i < arguments.Number("calm", 3000); i++)
        {
            for (int j = 0; j < 50; j++)
                garbage = new byte[10_000];
            Thread.Sleep(5);
        }
    }

    static void Rush()
    {
        var recent = new object[50_000];
        for (int handle = 0; handle < HandlesOfEach; handle++)
        {
            for (int i = 0; i < recent.Length / 2; i++)
                recent[(handle * 7919 + i * 2) % recent.Length] = new byte[40];
            GCHandle.Alloc(new HeldSinceSurge());
        }
    }
}
