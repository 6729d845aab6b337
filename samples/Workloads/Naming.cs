using System;
using System.Collections.Generic;
using System.Diagnostics.Tracing;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

namespace Workloads;

/// <summary>
/// <c>naming</c>: logs events with the file and line that call the logger, and keeps objects of
/// nested types that differ only in their outer ones.
/// </summary>
sealed class Naming : Scenario
{
    [EventSource(Name = "Workloads-Naming")]
    sealed class Source : EventSource
    {
        [Event(1)]
        public void Called(string file, int line) => WriteEvent(1, file, line);
    }

    static class Left
    {
        public sealed class Twin { }
        public static object? onlyLeftHasThis;
        public static object? bothHaveThis;
    }

    static class Right
    {
        public sealed class Twin { }
        public static object? bothHaveThis;
    }

    static class Outer<T>
    {
        public sealed class Inner<U> { }
    }

    delegate void Spin();

    static readonly Source source = new();
    static int calls;
    static IntPtr library;

    public override void Start(Arguments arguments)
    {
        Left.onlyLeftHasThis = new[] { new Left.Twin(), new Left.Twin() };
        Left.bothHaveThis = new Dictionary<string, Left.Twin> { ["one"] = new() };
        Right.bothHaveThis = new object[]
        {
            new List<Right.Twin> { new() }, new Right.Twin[1, 1], new Outer<Left.Twin>.Inner<int>(),
        };
    }

    /// <summary>
    /// <c>log</c> logs eleven events. <c>load library=PATH</c> loads native code, and <c>spin</c>
    /// calls its function of that name.
    /// </summary>
    public override string Obey(string command, Arguments arguments)
    {
        if (command == "log")
            LogFromEverywhere();
        else if (command == "load")
            library = NativeLibrary.Load(arguments.Text("library", ""));
        else if (command == "spin")
            Marshal.GetDelegateForFunctionPointer<Spin>(NativeLibrary.GetExport(library, "spin"))();
        else
            return base.Obey(command, arguments);
        return Done;
    }

    /// <summary>The last two events come from <c>Hot</c> when it has been compiled again.</summary>
    static void LogFromEverywhere()
    {
        Branches(true);
        Branches(false);
        Optimized(true);
        Awaits().Wait();
        InTwoFiles();
        for (int round = 0; round < 20; round++, Thread.Sleep(20))
        {
            for (int i = 0; i < 100; i++)
                Hot(round == 0 && i == 0);
        }
        Hot(true);
        Hot(true);
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    static void Log([CallerFilePath] string file = "", [CallerLineNumber] int line = 0) =>
        source.Called(file, line);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Branches(bool isFirst)
    {
        if (isFirst)
            Log();
        else
            Log();
        calls++;
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static void Optimized(bool logsTwice)
    {
        Log();
        if (logsTwice)
            Log();
        calls++;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Hot(bool logs)
    {
        calls += calls % 7;
        if (logs)
            Log();
        calls++;
    }

    static async Task Awaits()
    {
        Log();
        await Task.Yield();
        Log();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void InTwoFiles()
    {
#line 70000 "Template.txt"
        Log();
#line default
#line hidden
        calls++;
#line default
        Log();
        calls++;
    }
}
