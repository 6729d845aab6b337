using System;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Threading;

namespace Workloads;

/// <summary>
/// Allocates from places that are hard on a profiler. Each command does so once, with large arrays,
/// and "storm" keeps all of them going, with small objects and background collections too.
/// </summary>
sealed class Churn : Scenario
{
    delegate int Comparer(IntPtr left, IntPtr right);

    [DllImport("libc")]
    static extern void qsort(int[] items, IntPtr count, IntPtr size, Comparer compare);

    static readonly object?[] kept = new object?[20000];
    static int length = 200_000;
    static readonly object plugins = new();
    static long laps;
    static bool isCalm;
    static bool hasStatics; // a heap walk can crash on those of a dying assembly

    public override string Obey(string command, Arguments arguments)
    {
        hasStatics |= arguments.Number("statics", 0) != 0;
        switch (command)
        {
            case "dynamic":
                ThroughDynamicMethods();
                return Done;
            case "collectible":
                ThroughCollectibleAssembly();
                return Done;
            case "context":
                ThroughLoadContext(arguments.Number("unload", 0) != 0);
                return Done;
            case "relay":
                length = 1;
                _ = new Relay();
                return Done;
            case "finalize":
                CollectAndFinalize();
                return Done;
            case "recurse":
                Recurse((int)arguments.Number("depth", 1000));
                return Done;
            case "native":
                ThroughNativeCode();
                return Done;
            case "thread":
                OnShortThread();
                return Done;
            case "storm":
                Storm();
                return Done;
            case "calm":
                Calm();
                return Done;
            case "laps":
                return Interlocked.Read(ref laps).ToString();
            default:
                return base.Obey(command, arguments);
        }
    }

    static void Storm()
    {
        length = 5000;
        var random = new Random(1);
        void Replace()
        {
            for (int i = 0; i < 2000; i++)
                kept[random.Next(kept.Length)] = new byte[i == 0 ? 300_000 : random.Next(2000)];
            if (laps % 16 == 0)
                GC.Collect(2, GCCollectionMode.Forced, blocking: false);
        }
        InBackground(() => Repeat(ThroughDynamicMethods, UnlessCalm, InCatch));
        InBackground(() => Repeat(() => Recurse(700), ThroughNativeCode, OnShortThread, Replace));
    }

    /// <summary>Ends all unloading of assemblies, during which a rundown can crash.</summary>
    static void Calm()
    {
        lock (plugins)
            isCalm = true;
        Array.Clear(kept, 0, 3);
        for (int i = 0; i < 5; i++)
            CollectAndFinalize();
    }

    static void CollectAndFinalize()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
    }

    /// <summary>Drops another assembly after each collection, and only then.</summary>
    sealed class Relay
    {
        ~Relay()
        {
            ThroughCollectibleAssembly();
            GC.ReRegisterForFinalize(this);
        }
    }

    /// <summary>Drops a copy of this assembly, whose statics are in use.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ThroughLoadContext(bool unload)
    {
        var context = new AssemblyLoadContext("Plugin", isCollectible: true);
        context.LoadFromAssemblyPath(typeof(Churn).Assembly.Location)
            .GetType(typeof(Churn).FullName!)!
            .GetField(nameof(kept), BindingFlags.NonPublic | BindingFlags.Static)!.GetValue(null);
        if (unload)
            context.Unload();
    }

    static void UnlessCalm()
    {
        lock (plugins)
        {
            if (!isCalm)
                ThroughCollectibleAssembly();
        }
    }

    static void Repeat(params Action[] steps)
    {
        for (; ; Interlocked.Increment(ref laps))
        {
            Array.ForEach(steps, step => step());
            Thread.Sleep(1);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Allocate()
    {
        kept[0] = new short[length];
        return 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Recurse(int depth) => depth == 0 ? Allocate() + 1 : Recurse(depth - 1) * 3 % 7;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ThroughNativeCode() => qsort(new int[2], (IntPtr)2, (IntPtr)4, Compare);

    static int Compare(IntPtr left, IntPtr right) => Allocate() + 1;

    static void OnShortThread() => InBackground(() => Allocate()).Join();

    static void InCatch()
    {
        try
        {
            throw new InvalidOperationException();
        }
        catch (InvalidOperationException)
        {
            Allocate();
        }
    }

    /// <summary>The body of "object M(int length, Func&lt;int&gt; inner)".</summary>
    static void EmitBody(ILGenerator il, Type element)
    {
        il.BeginExceptionBlock();
        il.Emit(OpCodes.Ldarg_1);
        il.Emit(OpCodes.Callvirt, typeof(Func<int>).GetMethod("Invoke")!);
        il.Emit(OpCodes.Pop);
        il.BeginCatchBlock(typeof(InvalidOperationException));
        il.Emit(OpCodes.Pop);
        il.EndExceptionBlock();
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Newarr, element);
        il.Emit(OpCodes.Ret);
    }

    static readonly Type[] parameters = { typeof(int), typeof(Func<int>) };

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Call(MethodInfo method) =>
        kept[1] = ((Func<int, Func<int>, object>)method.CreateDelegate(
            typeof(Func<int, Func<int>, object>)))(length, Allocate);

    static void ThroughDynamicMethods()
    {
        var method = new DynamicMethod("Emitted", typeof(object), parameters);
        EmitBody(method.GetILGenerator(), typeof(long));
        Call(method);
    }

    static void ThroughCollectibleAssembly()
    {
        TypeBuilder type = AssemblyBuilder
            .DefineDynamicAssembly(new AssemblyName("Plugin"), AssemblyBuilderAccess.RunAndCollect)
            .DefineDynamicModule("Plugin")
            .DefineType("Plugin.Widget", TypeAttributes.Public);
        type.DefineField("part", typeof(object), FieldAttributes.Public);
        if (hasStatics)
            type.DefineField("all", typeof(object), FieldAttributes.Public | FieldAttributes.Static);
        EmitBody(type.DefineMethod("Build", MethodAttributes.Public | MethodAttributes.Static,
            typeof(object), parameters).GetILGenerator(), type);
        Type made = type.CreateType()!;
        Call(made.GetMethod("Build")!);
        object? widget = kept[2] = Activator.CreateInstance(made);
        made.GetField("part")!.SetValue(widget, kept[1]);
        made.GetField("all")?.SetValue(null, kept[1]);
    }
}
