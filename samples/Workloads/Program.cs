using System;
using System.Linq;

namespace Workloads;

/// <summary>
/// <c>dotnet Workloads.dll SCENARIO [NAME=VALUE...]</c> starts a scenario and prints "ready". It
/// then answers each command on standard input with one line, and exits when the input ends.
/// </summary>
static class Program
{
    static int Main(string[] words)
    {
        Type[] scenarios = typeof(Scenario).Assembly.GetTypes()
            .Where(type => type.IsSubclassOf(typeof(Scenario)) && !type.IsAbstract).ToArray();
        Type? chosen = scenarios.FirstOrDefault(type => NameOf(type) == words.FirstOrDefault());
        if (chosen == null)
        {
            Console.Error.WriteLine("usage: dotnet Workloads.dll SCENARIO [NAME=VALUE...]");
            Console.Error.WriteLine("scenarios: " + string.Join(' ', scenarios.Select(NameOf)));
            return 2;
        }

        var scenario = (Scenario)Activator.CreateInstance(chosen)!;
        var arguments = new Arguments(words[1..]);
        scenario.Start(arguments);
        arguments.RejectUnread();
        Console.WriteLine("ready");

        while (Console.ReadLine() is string line)
        {
            words = line.Split(' ');
            arguments = new Arguments(words[1..]);
            string answer = words[0] == "pid" ? OwnId() : scenario.Obey(words[0], arguments);
            arguments.RejectUnread();
            Console.WriteLine(answer);
        }
        GC.KeepAlive(scenario);
        return 0;
    }

    /// <summary>Under Wine, this is not the id that Linux gave.</summary>
    static string OwnId() => System.Diagnostics.Process.GetCurrentProcess().Id.ToString();

    /// <summary>The class <c>LargeArrays</c> is the scenario <c>large-arrays</c>.</summary>
    static string NameOf(Type type) => string.Concat(type.Name.Select(
        (letter, index) => (index > 0 && char.IsUpper(letter) ? "-" : "") + char.ToLower(letter)));
}
