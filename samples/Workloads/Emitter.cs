using System;
using System.Reflection.Emit;
using System.Threading;

namespace Workloads;

/// <summary>
/// Dynamic methods that come and go, each with a name of its own: <c>Emitted0</c> and so on. Each
/// allocates one array of 100,000 bytes. <c>emit count=N</c> makes that many, and as an argument
/// <c>rate=N</c> makes about that many in each second.
/// </summary>
sealed class Emitter : Scenario
{
    int made;

    public override void Start(Arguments arguments)
    {
        int rate = (int)arguments.Number("rate", 0);
        if (rate > 0)
            InBackground(() =>
            {
                for (; ; Thread.Sleep(100))
                    Emit(rate / 10);
            });
    }

    public override string Obey(string command, Arguments arguments)
    {
        if (command != "emit")
            return base.Obey(command, arguments);
        Emit((int)arguments.Number("count", 1));
        return Done;
    }

    /// <summary>Two collections free the methods' code, whose addresses are then used again.</summary>
    void Emit(int count)
    {
        for (int i = 0; i < count; i++)
        {
            var method = new DynamicMethod($"Emitted{made++}", typeof(object), Type.EmptyTypes);
            ILGenerator il = method.GetILGenerator();
            il.Emit(OpCodes.Ldc_I4, 100_000);
            il.Emit(OpCodes.Newarr, typeof(byte));
            il.Emit(OpCodes.Ret);
            ((Func<object>)method.CreateDelegate(typeof(Func<object>)))();
            if (made % 100 == 0)
            {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        }
    }
}
