using System;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;
using System.Threading;

namespace Workloads;

/// <summary>
/// Runs code in a collectible copy of this assembly. With "unload" it keeps dropping the copy and
/// loading another. "await" returns when some more have been loaded.
/// </summary>
sealed class Plugins : Scenario
{
    MethodInfo? plugin;
    long loads;

    public override void Start(Arguments arguments)
    {
        Load();
        if (arguments.Flag("unload"))
            InBackground(KeepUnloading);
    }

    public override string Obey(string command, Arguments arguments)
    {
        switch (command)
        {
            case "await":
                long wanted = Interlocked.Read(ref loads) + arguments.Number("loads", 10);
                SpinWait.SpinUntil(() => Interlocked.Read(ref loads) >= wanted);
                return Done;
            case "work":
                Work();
                return Done;
            default:
                return base.Obey(command, arguments);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Work()
    {
        try
        {
            throw new TimeoutException();
        }
        catch (TimeoutException)
        {
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void Load()
    {
        plugin = new AssemblyLoadContext("Plugin", isCollectible: true)
            .LoadFromAssemblyPath(typeof(Plugins).Assembly.Location)
            .GetType(typeof(Plugins).FullName!)!
            .GetMethod(nameof(Compute), BindingFlags.NonPublic | BindingFlags.Static)!;
        plugin.Invoke(null, null);
        Interlocked.Increment(ref loads);
    }

    static int Compute() => Environment.TickCount;

    void KeepUnloading()
    {
        while (true)
        {
            Load();
            GC.Collect();
            GC.WaitForPendingFinalizers();
            Thread.Sleep(1);
        }
    }
}
