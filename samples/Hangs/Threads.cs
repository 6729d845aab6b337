using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Hangs;

sealed class Ledger
{
    readonly object entries = new();

    public void Hold(Action work)
    {
        lock (entries) // waits for the ledger
            work();
    }
}

sealed class Handle
{
    public static volatile Thread? Finalizer;

    ~Handle()
    {
        Finalizer = Thread.CurrentThread;
        Threads.Permits.Wait(); // in the finalizer
    }
}

/// <summary>Threads that never go on. Tests find each wait by the comment on its line.</summary>
static class Threads
{
    public static readonly SemaphoreSlim Permits = new(0);

    static readonly object left = new(), right = new(), first = new(), forgotten = new(), parent = new();
    static readonly ReaderWriterLockSlim index = new();
#if HAS_LOCK
    static readonly Lock third = new();
#else
    static readonly object third = new();
#endif
    static readonly List<Thread> all = [];
    static volatile int holders;

    public static bool Waits(Thread? thread) => thread?.ThreadState.HasFlag(ThreadState.WaitSleepJoin) ?? false;

    public static void Begin()
    {
        var ledger = new Ledger();
        Start("forgetter", () => Monitor.Enter(forgotten)).Join();
        all.Clear();
        Start("left", Left);
        Start("right", Right);
        Start("one", One);
        Start("two", Two);
        Start("three", Three);
        Start("parent", Parent);
        Start("keeper", () => ledger.Hold(() => Descend(300)));
        Settle();
        Start("behind", Behind);
        Start("clerk", () => ledger.Hold(() => { }));
        Start("orphan", Orphan);
        Start("joiner", all[0].Join);
        for (int i = 0; i < 3; i++)
            Start("applicant", Apply);
        Start("litterer", Litter).Join();
        all.RemoveAt(all.Count - 1);
        GC.Collect();
        SpinWait.SpinUntil(() => Waits(Handle.Finalizer));
        SpinWait.SpinUntil(() => BlockedOn(Permits) == 4);
        Settle();
    }

    static Thread Start(string name, ThreadStart work)
    {
        all.Add(new Thread(work) { IsBackground = true, Name = name });
        all[^1].Start();
        return all[^1];
    }

    static void Settle() => SpinWait.SpinUntil(() => holders == 6 && all.All(Waits));

    /// <summary>A thread that still spins in Wait() already has the state of one that blocks.</summary>
    static int BlockedOn(SemaphoreSlim semaphore) => (int)typeof(SemaphoreSlim)
        .GetField("m_waitCount", BindingFlags.NonPublic | BindingFlags.Instance)!.GetValue(semaphore)!;

    /// <summary>It spins, so that a thread that waits is one that has come to its end.</summary>
    static void MeetOthers()
    {
        Interlocked.Increment(ref holders);
        while (holders < 6)
            Thread.Yield();
    }

    static void Left()
    {
        lock (left)
        {
            MeetOthers();
            lock (right) // left wants right
                holders++;
        }
    }

    static void Right()
    {
        lock (right)
        {
            MeetOthers();
            lock (left) // right wants left
                holders++;
        }
    }

    static void Behind()
    {
        lock (left) // behind the deadlock
            holders++;
    }

    static void One()
    {
        lock (first)
        {
            MeetOthers();
            index.EnterReadLock(); // one wants the index
            holders++;
        }
    }

    static void Two()
    {
        index.EnterWriteLock();
        MeetOthers();
#if HAS_LOCK
        third.Enter(); // two wants the third (Lock)
#else
        Monitor.Enter(third); // two wants the third (Monitor)
#endif
        holders++;
    }

    static void Three()
    {
        lock (third)
        {
            MeetOthers();
            lock (first) // three wants the first
                holders++;
        }
    }

    static void Parent()
    {
        lock (parent)
        {
            Task child = Task.Factory.StartNew(Child, TaskCreationOptions.LongRunning);
            SpinWait.SpinUntil(() => child.Status == TaskStatus.Running);
            MeetOthers();
            child.Wait(); // for the child
            holders++;
        }
    }

    static void Child()
    {
        Thread.CurrentThread.Name = "child";
        lock (parent) // the child wants its parent's
            holders++;
    }

    static void Orphan()
    {
        lock (forgotten) // never released
            holders++;
    }

    static void Apply()
    {
        Permits.Wait(); // for a permit
        holders++;
    }

    static void Litter()
    {
        for (int i = 0; i < 200; i++)
            _ = new Handle();
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    static void Descend(int levels)
    {
        if (levels > 1)
            Descend(levels - 1);
        else
            Thread.Sleep(Timeout.Infinite); // at the bottom
    }
}
