using System;
using System.Diagnostics;
using System.Net.Http;
using System.Threading;
using System.Threading.Tasks;

namespace Shop;

/// <summary>Plays the shop's customers, so that the demo needs no load generator.</summary>
sealed class Visitors(string url) : IDisposable
{
    const int RoundsASecond = 10;

    readonly HttpClient client = new(new SocketsHttpHandler { UseProxy = false })
    {
        BaseAddress = new Uri(url),
    };
    int visited;

    public void Dispose() => client.Dispose();

    public Task Send(int count) => Parallel.ForAsync(0, count, (_, _) => Visit());

    public async Task KeepSending(int rate, TimeSpan duration)
    {
        using var timer = new PeriodicTimer(TimeSpan.FromSeconds(1.0 / RoundsASecond));
        var clock = Stopwatch.StartNew();
        while (clock.Elapsed < duration && await timer.WaitForNextTickAsync())
            await Send(Math.Max(1, rate / RoundsASecond));
    }

    async ValueTask Visit()
    {
        int number = Interlocked.Increment(ref visited);
        await Get($"/login?user=visitor{number}");
        await Get("/products");
        if (number % 50 == 0)
            await Get("/checkout");
        if (number % 1000 == 0)
            await Get("/recommendations");
    }

    async Task Get(string path) => (await client.GetAsync(path)).Dispose();
}
