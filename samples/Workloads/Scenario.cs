using System;
using System.Threading;

namespace Workloads;

/// <summary>A behaviour whose traces and heap are known beforehand.</summary>
abstract class Scenario
{
    protected const string Done = "done";

    /// <summary>Runs before the program says "ready".</summary>
    public virtual void Start(Arguments arguments) { }

    /// <summary>Carries out a command. An override passes those it does not know to here.</summary>
    /// <returns>The answer, which is one line.</returns>
    public virtual string Obey(string command, Arguments arguments)
    {
        switch (command)
        {
            case "ping":
                return "pong";
            case "collect":
                GC.Collect();
                return Done;
            case "collections":
                return GC.CollectionCount((int)arguments.Number("generation", 0)).ToString();
            case "exit":
                Environment.Exit((int)arguments.Number("code", 0));
                return Done;
            default:
                throw new ArgumentException($"unknown command '{command}'");
        }
    }

    /// <summary>Starts a thread that does not keep the process alive.</summary>
    protected static Thread InBackground(ThreadStart work)
    {
        var thread = new Thread(work) { IsBackground = true };
        thread.Start();
        return thread;
    }
}
