using System;
using System.Diagnostics.Tracing;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Workloads;

/// <summary>
/// <c>busy events=N threads=N</c>: logs that many events from a few thousand different stacks, while
/// it allocates, throws and contends for a lock, as a service under load does.
/// </summary>
sealed class Busy : Scenario
{
    [EventSource(Name = "Workloads-Busy")]
    sealed class Log : EventSource
    {
        [Event(1)]
        public void RequestReceived(int Number, string Path) => WriteEvent(1, Number, Path);

        [Event(2)]
        public void RequestServed(int Number, int Bytes) => WriteEvent(2, Number, Bytes);
    }

    static readonly string[] Paths = ["/", "/products", "/login", "/checkout/confirm"];

    readonly Log log = new();
    readonly object?[] recent = new object?[4096];

    public override void Start(Arguments arguments)
    {
        int threads = (int)arguments.Number("threads", 4);
        long requests = arguments.Number("events", 100_000) / 2 / threads;
        foreach (Thread thread in Enumerable.Range(0, threads)
                     .Select(_ => InBackground(() => Work(requests))).ToArray())
            thread.Join();
    }

    void Work(long requests)
    {
        for (int number = 0; number < requests; number++)
            Route(number, 1024 + number % 1024);
    }

    /// <summary>Each bit of the route picks a frame. Adding to a result prevents a tail call.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    int Route(int number, int route) =>
        1 + (route == 1 ? Serve(number) : route % 2 == 0 ? Route(number, route / 2)
                                                         : Forward(number, route / 2));

    [MethodImpl(MethodImplOptions.NoInlining)]
    int Forward(int number, int route) => 1 + Route(number, route);

    [MethodImpl(MethodImplOptions.NoInlining)]
    int Serve(int number)
    {
        log.RequestReceived(number, Paths[number % Paths.Length]);
        object response = number % 3 == 0 ? new string('x', number % 500) : new byte[number % 4000];
        lock (recent)
            recent[number % recent.Length] = response;
        if (number % 997 == 0)
            Fail();
        log.RequestServed(number, number % 4000);
        return 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Fail()
    {
        try
        {
            throw new TimeoutException("the warehouse did not answer");
        }
        catch (TimeoutException)
        {
        }
    }
}
