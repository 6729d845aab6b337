using System;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Shop;

/// <summary>Endpoints that are slow without using the CPU, each in its own way.</summary>
static class Warehouse
{
    const int Milliseconds = 120;

    static readonly object Gate = new();

    public static async Task<int> Stock(string product)
    {
        await Task.Delay(Milliseconds); // the await
        return product.Length;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Reserve()
    {
        lock (Gate)
        {
            Thread.Sleep(Milliseconds);
            return 1;
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Deliver() => Stock("parcel").Result + 1;

    /// <summary>Throws once, and the await throws that again. Nothing here catches it.</summary>
    public static async Task<int> Return() => await Refuse();

    static async Task<int> Refuse()
    {
        await Task.Yield();
        throw new InvalidOperationException("no returns");
    }

    public static Task Wait(CancellationToken aborted) => Task.Delay(Timeout.Infinite, aborted);
}
