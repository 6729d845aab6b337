using System;
using System.Collections.Generic;
using System.IO;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

namespace Workloads;

/// <summary><c>variety</c>: makes the runtime send as many kinds of event as it can.</summary>
sealed class Variety : Scenario
{
    static readonly ConditionalWeakTable<object, object> attached = new();
    static readonly List<object> kept = new();

    sealed class Outer<T>
    {
        public sealed class Inner<U> { }
    }

    sealed class Finalizable
    {
        ~Finalizable() => Thread.Yield();
    }

    public override void Start(Arguments arguments)
    {
        Allocate();
        Collect();
        Contend();
        FailToLoad();
        GenerateCode();
        Task.Delay(1).Wait();
    }

    static void Allocate()
    {
        kept.Add(new Outer<string>.Inner<int[]>[1, 1]);
        kept.Add(new Outer<string>.Inner<int[]>());
        attached.Add(kept, new object());
        for (int i = 0; i < 20; i++)
            kept.Add(new object[20_000]);
        kept.RemoveRange(2, 10);
        GC.KeepAlive(new Finalizable());
    }

    static void Collect()
    {
        var pin = GCHandle.Alloc(new byte[10], GCHandleType.Pinned);
        GC.AddMemoryPressure(1000);
        GC.Collect(0);
        GC.Collect(1);
        GC.Collect(2, GCCollectionMode.Forced, blocking: false);
        GCSettings.LargeObjectHeapCompactionMode = GCLargeObjectHeapCompactionMode.CompactOnce;
        GC.Collect();
        GC.WaitForPendingFinalizers();
        GC.RemoveMemoryPressure(1000);
        pin.Free();
    }

    static void Contend()
    {
        Thread rival;
        lock (kept)
        {
            long before = Monitor.LockContentionCount;
            rival = InBackground(() => { lock (kept) { } });
            while (Monitor.LockContentionCount == before)
                rival.Join(1);
        }
        rival.Join();
    }

    static void FailToLoad()
    {
        AppDomain.CurrentDomain.AssemblyResolve += (_, _) => null;
        try
        {
            lock (kept)
                Assembly.Load("Missing");
        }
        catch (Exception exception) when (exception is FileNotFoundException) { }
    }

    static void GenerateCode()
    {
        var method = new DynamicMethod("Generated", null, null);
        method.GetILGenerator().Emit(OpCodes.Ret);
        method.Invoke(null, null);
    }
}
