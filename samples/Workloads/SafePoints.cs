using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;

namespace Workloads;

/// <summary>
/// Misleads the runtime's sampler. Nearly all of "work ms=N" goes to a loop without a safe point,
/// and the short method after it polls for the GC.
/// </summary>
sealed class SafePoints : Scenario
{
    readonly string[] names = new string[64], copies = new string[64];
    double root = 2;

    public override string Obey(string command, Arguments arguments)
    {
        if (command != "work")
            return base.Obey(command, arguments);
        long milliseconds = arguments.Number("ms", 1000);
        for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < milliseconds;)
        {
            Iterate();
            CopyNames();
        }
        return Done;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void Iterate()
    {
        double guess = root;
        for (int i = 0; i < 500; i++)
            guess = (guess + 2 / guess) / 2;
        root = guess;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void CopyNames() => Array.Copy(names, copies, names.Length);
}
