using System;
using System.Reflection;
using System.Reflection.Emit;

namespace Workloads;

/// <summary>
/// <c>markup</c>: a type, a method and an exception's message that are all HTML. The type's array
/// fills the heap, and <c>throw</c> throws from under the method.
/// </summary>
sealed class Markup : Scenario
{
    const string Html = "</script><img src=x onerror=alert(1)><!--";

    static Array? kept;
    Action<Action> call = null!;

    public override void Start(Arguments arguments)
    {
        TypeBuilder builder = AssemblyBuilder
            .DefineDynamicAssembly(new AssemblyName("Markup"), AssemblyBuilderAccess.Run)
            .DefineDynamicModule("Markup").DefineType(Html, TypeAttributes.Public);
        MethodBuilder method = builder.DefineMethod(
            Html, MethodAttributes.Public | MethodAttributes.Static, null, [typeof(Action)]);
        method.SetImplementationFlags(MethodImplAttributes.NoInlining |
                                      MethodImplAttributes.NoOptimization);
        ILGenerator code = method.GetILGenerator();
        code.Emit(OpCodes.Ldarg_0);
        code.Emit(OpCodes.Callvirt, typeof(Action).GetMethod(nameof(Action.Invoke))!);
        code.Emit(OpCodes.Ret);

        Type type = builder.CreateType()!;
        call = (Action<Action>)type.GetMethod(Html)!.CreateDelegate(typeof(Action<Action>));
        kept = Array.CreateInstance(type, 1_000_000);
    }

    public override string Obey(string command, Arguments arguments)
    {
        if (command != "throw")
            return base.Obey(command, arguments);
        try { call(() => throw new InvalidOperationException(Html)); }
        catch (InvalidOperationException) { }
        GC.KeepAlive(kept);
        return Done;
    }
}
