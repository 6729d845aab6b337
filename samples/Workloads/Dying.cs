using System;
using System.Collections.Generic;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Workloads;

/// <summary>
/// "die how=..." ends the process with an exception that nothing catches; so does the scenario's own
/// "how". "survive" throws only exceptions that are caught, in the ways that look most like the others.
/// </summary>
sealed class Dying : Scenario
{
    static readonly List<byte[]> hoard = new();
    static Timer? timer;

    public override void Start(Arguments arguments)
    {
        if (arguments.Text("how", "") is { Length: > 0 } how)
            Die(how);
    }

    public override string Obey(string command, Arguments arguments)
    {
        switch (command)
        {
            case "die":
                Die(arguments.Text("how", "main"));
                return Done;
            case "survive":
                foreach (ThreadStart way in new ThreadStart[]
                    { CatchOutermost, CatchRethrown, Recurse, ThroughNativeCode, EscapeFilter })
                    InBackground(way).Join();
                return Done;
            default:
                return base.Obey(command, arguments);
        }
    }

    static void Die(string how)
    {
        switch (how)
        {
            case "main":
                Fail();
                break;
            case "thread":
                InBackground(Fail);
                break;
            case "rethrow":
                InBackground(Rethrow);
                break;
            case "filter":
                InBackground(PassFilter);
                break;
            case "handler":
                AppDomain.CurrentDomain.UnhandledException += (_, _) => CatchAnother();
                Fail();
                break;
            case "timer":
                timer = new Timer(_ => Fail(), null, 0, Timeout.Infinite);
                break;
            case "async":
                FailLater();
                break;
            case "finalizer":
                InBackground(() => _ = new Doomed()).Join();
                GC.Collect();
                break;
            case "memory":
                InBackground(Hoard);
                break;
            default:
                Environment.FailFast(how);
                break;
        }
        Thread.Sleep(Timeout.Infinite);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Fail() => throw new FormatException("no rates for today");

    static async void FailLater()
    {
        await Task.Yield();
        Fail();
    }

    sealed class Doomed
    {
        ~Doomed() => Fail();
    }

    static void Hoard()
    {
        while (true)
            hoard.Add(new byte[50_000]);
    }

    static void Rethrow()
    {
        try
        {
            Fail();
        }
        catch (FormatException)
        {
            throw;
        }
    }

    static void PassFilter()
    {
        try
        {
            Fail();
        }
        catch (FormatException) when (CatchAnother())
        {
        }
    }

    static bool CatchAnother()
    {
        try
        {
            throw new TimeoutException();
        }
        catch (TimeoutException)
        {
            return false;
        }
    }

    static void CatchOutermost() => CatchAnother();

    static void CatchRethrown()
    {
        try
        {
            try
            {
                Fail();
            }
            catch (FormatException)
            {
                throw;
            }
        }
        catch (FormatException)
        {
        }
    }

    static int depth;

    /// <summary>Only its outermost call catches.</summary>
    static void Recurse()
    {
        if (++depth == 3)
            Fail();
        bool isOutermost = depth == 1;
        try
        {
            Recurse();
        }
        catch (FormatException) when (isOutermost)
        {
            depth = 0;
        }
    }

    /// <summary>The runtime catches for itself, and throws another.</summary>
    static void ThroughNativeCode()
    {
        try
        {
            RuntimeHelpers.RunClassConstructor(typeof(Unusable).TypeHandle);
        }
        catch (TypeInitializationException)
        {
        }
        try
        {
            new Action(Fail).DynamicInvoke();
        }
        catch (TargetInvocationException)
        {
        }
    }

    static class Unusable
    {
        static Unusable() => Fail();
    }

    /// <summary>An exception that leaves a filter counts as "false".</summary>
    static void EscapeFilter()
    {
        try
        {
            Fail();
        }
        catch (FormatException) when (FailToDecide())
        {
        }
        catch (FormatException)
        {
        }
    }

    static bool FailToDecide() => throw new TimeoutException();
}
