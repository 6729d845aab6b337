using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Workloads;

/// <summary>Each command causes one kind of trouble, <c>count</c> times.</summary>
sealed class Troubles : Scenario
{
    const MethodImplOptions Kept = MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization;

    sealed class Refusal(string message) : Exception(message);

    readonly object gate = new();
    object? latest;

    public override string Obey(string command, Arguments arguments)
    {
        Action<int>? trouble = command switch
        {
            "large" => AllocateLarge,
            "small" => AllocateSmall,
            "induce" => Induce,
            "background" => CollectInBackground,
            "throw" => CatchRefusals,
            "throw-bare" => CatchWithoutMessage,
            "wrap" => CatchWrapped,
            "contend" => Contend,
            "load" => LoadMissing,
            "threads" => StartThreads,
            "starve" => Starve,
            "spin" => Spin,
            _ => null,
        };
        if (trouble == null)
            return base.Obey(command, arguments);
        trouble((int)arguments.Number("count", 1));
        return Done;
    }

    [MethodImpl(Kept)]
    void AllocateLarge(int count)
    {
        for (int i = 0; i < count; i++)
            latest = new object[85000];
    }

    /// <summary>Each array takes 1,024 bytes.</summary>
    [MethodImpl(Kept)]
    void AllocateSmall(int count)
    {
        for (int i = 0; i < count; i++)
            latest = new short[500];
    }

    [MethodImpl(Kept)]
    static void Induce(int count)
    {
        for (int i = 0; i < count; i++)
            GC.Collect();
    }

    /// <summary>A long list keeps each collection busy while younger ones come and go.</summary>
    void CollectInBackground(int count)
    {
        var list = new LinkedList<int>(Enumerable.Range(0, 500_000));
        GC.Collect();
        for (int i = 0; i < count; i++)
        {
            GC.Collect(2, GCCollectionMode.Forced, blocking: false);
            GC.Collect(0);
            AllocateSmall(20_000);
            GC.Collect();
        }
        GC.KeepAlive(list);
    }

    [MethodImpl(Kept)]
    static void Refuse() => throw new Refusal("no <b>way</b>");

    [MethodImpl(Kept)]
    static void CatchRefusals(int count)
    {
        for (int i = 0; i < count; i++)
        {
            try { Refuse(); }
            catch (Refusal) { }
        }
    }

    static void CatchWithoutMessage(int count)
    {
        for (int i = 0; i < count; i++)
        {
            try { throw new Refusal(null!); }
            catch (Refusal) { }
        }
    }

    /// <summary>Another exception comes and goes while the first is on its way.</summary>
    [MethodImpl(Kept)]
    static void Wrap()
    {
        try { throw new TimeoutException("too slow"); }
        finally { CatchRefusals(1); }
    }

    [MethodImpl(Kept)]
    static void CatchWrapped(int count)
    {
        for (int i = 0; i < count; i++)
        {
            try { Wrap(); }
            catch (TimeoutException) { }
        }
    }

    [MethodImpl(Kept)]
    void WaitAtGate()
    {
        lock (gate)
            latest = gate;
    }

    /// <summary>Each wait takes at least 20 ms.</summary>
    void Contend(int count)
    {
        for (int i = 0; i < count; i++)
        {
            Thread waiter;
            lock (gate)
            {
                long before = Monitor.LockContentionCount;
                waiter = InBackground(WaitAtGate);
                while (Monitor.LockContentionCount == before ||
                       !waiter.ThreadState.HasFlag(System.Threading.ThreadState.WaitSleepJoin))
                    Thread.Sleep(1);
                Thread.Sleep(25);
            }
            waiter.Join();
        }
    }

    [MethodImpl(Kept)]
    static void LoadMissing(int count)
    {
        Assembly.Load("System.Web.HttpUtility");
        for (int i = 0; i < count; i++)
        {
            try { Assembly.Load($"Missing{i}"); }
            catch (FileNotFoundException) { }
        }
    }

    [MethodImpl(Kept)]
    static void StartThreads(int count)
    {
        for (int i = 0; i < count; i++)
            InBackground(() => { }).Join();
    }

    /// <summary>Blocks every worker, until the pool has added that many.</summary>
    static void Starve(int count)
    {
        int workers = Math.Max(Environment.ProcessorCount, ThreadPool.ThreadCount) + count;
        using var barrier = new Barrier(workers);
        Task.WaitAll(Enumerable.Range(0, workers)
            .Select(_ => Task.Run(() => barrier.SignalAndWait())).ToArray());
    }

    [MethodImpl(Kept)]
    static void Burn(Stopwatch watch, long until)
    {
        while (watch.ElapsedMilliseconds < until)
        {
            for (int i = 0; i < 2_000_000; i++) { }
        }
    }

    /// <summary>Runs for that many milliseconds.</summary>
    [MethodImpl(Kept)]
    static void Spin(int count) => Burn(Stopwatch.StartNew(), count);
}
