using System;
using System.Collections.Generic;
using System.Diagnostics.Tracing;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;

namespace Workloads;

/// <summary>
/// <c>stacks [rounds=N]</c>: logs an event from each kind of method, with the name that its frame
/// should have. N collectible assemblies come and go, and N dynamic methods at one address.
/// </summary>
sealed class Stacks : Scenario
{
    const MethodImplOptions OwnFrame =
        MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization;

    [EventSource(Name = "Workloads-Stacks")]
    sealed class Source : EventSource
    {
        [Event(1)]
        public void Called(string frame) => WriteEvent(1, frame);
    }

    sealed class Box<T>
    {
        [MethodImpl(OwnFrame)]
        public static void Open(string frame) => Log(frame);
    }

    static readonly Source source = new();

    public override void Start(Arguments arguments)
    {
        Log("Workloads.Stacks.Start");
        Box<int>.Open("Workloads.Stacks.Box<System.Int32>.Open");
        Box<string>.Open("Workloads.Stacks.Box<System.__Canon>.Open");
        Generic<long>();
        new List<string> { "System.Collections.Generic.List<System.__Canon>.ForEach" }.ForEach(Log);
        Recurse(80, "shallow");
        Recurse(200, "deep");
        // Without a survivor, the runtime gives up the whole code heap and starts another.
        DynamicMethod survivor = RunDynamicMethod("Survivor");
        foreach (int round in Enumerable.Range(0, (int)arguments.Number("rounds", 10)))
        {
            RunAndForget(round);
            // Code is freed by a chain of finalizers, each of which needs a collection.
            for (int i = 0; i < 4; i++)
            {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        }
        GC.KeepAlive(survivor);
    }

    [MethodImpl(OwnFrame)]
    static void RunAndForget(int round)
    {
        RunDynamicMethod($"Dynamic{round}");
        RunCollectibleAssembly($"Collectible{round}");
    }

    [MethodImpl(OwnFrame)]
    static void Log(string frame) => source.Called(frame);

    [MethodImpl(OwnFrame)]
    static void Generic<T>() => Log("Workloads.Stacks.Generic");

    [MethodImpl(OwnFrame)]
    static void Recurse(int depth, string label)
    {
        if (depth > 1)
            Recurse(depth - 1, label);
        else
            Log(label);
    }

    /// <summary>Emits the body of <c>int Run(Action&lt;string&gt; log)</c>.</summary>
    static void EmitCall(ILGenerator code, string frame)
    {
        code.Emit(OpCodes.Ldarg_0);
        code.Emit(OpCodes.Ldstr, frame);
        code.Emit(OpCodes.Callvirt, typeof(Action<string>).GetMethod("Invoke")!);
        code.Emit(OpCodes.Ldc_I4_0);
        code.Emit(OpCodes.Ret);
    }

    static void Run(MethodInfo method) =>
        ((Func<Action<string>, int>)method.CreateDelegate(typeof(Func<Action<string>, int>)))(Log);

    [MethodImpl(OwnFrame)]
    static DynamicMethod RunDynamicMethod(string name)
    {
        var method = new DynamicMethod(name, typeof(int), [typeof(Action<string>)]);
        EmitCall(method.GetILGenerator(), $"dynamicClass.{name}");
        Run(method);
        return method;
    }

    [MethodImpl(OwnFrame)]
    static void RunCollectibleAssembly(string name)
    {
        TypeBuilder type = AssemblyBuilder
            .DefineDynamicAssembly(new AssemblyName(name), AssemblyBuilderAccess.RunAndCollect)
            .DefineDynamicModule(name).DefineType(name, TypeAttributes.Public);
        MethodBuilder method = type.DefineMethod(
            "Run", MethodAttributes.Public | MethodAttributes.Static, typeof(int),
            [typeof(Action<string>)]);
        EmitCall(method.GetILGenerator(), $"{name}.Run");
        Run(type.CreateType()!.GetMethod("Run")!);
    }
}
