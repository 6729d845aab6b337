using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Hangs;

/// <summary>Async methods that never go on, and hold no thread.</summary>
static class Awaits
{
    static readonly TaskCompletionSource reply = new();
    static readonly SemaphoreSlim gate = new(0);

    public static void Begin()
    {
        for (int i = 0; i < 5; i++)
            _ = Order();
        _ = Both();
        _ = Consume();
        var finished = new TaskCompletionSource();
        _ = Finish(finished.Task);
        finished.SetResult();
    }

    static async Task Order()
    {
        await Task.CompletedTask;
        await Confirm(); // second of three
        await Task.Delay(1);
    }

    static async ValueTask<int> Confirm()
    {
        try
        {
            await Task.CompletedTask;
        }
        finally
        {
            await reply.Task.ConfigureAwait(false); // for the reply
        }
        return 1;
    }

    static async Task Both()
    {
        await Task.WhenAll(Enter<string>(), Doze().AsTask()); // for both
    }

    static async Task Enter<T>()
    {
        await gate.WaitAsync(); // at the gate
    }

    [AsyncMethodBuilder(typeof(PoolingAsyncValueTaskMethodBuilder))]
    static async ValueTask Doze()
    {
        await Task.Delay(int.MaxValue); // dozing
    }

    static async Task Consume()
    {
        await foreach (int item in Produce()) // for an item
            await Task.CompletedTask;
    }

    static async IAsyncEnumerable<int> Produce()
    {
        yield return 1;
        await reply.Task; // between two items
        yield return 2;
    }

    static async Task Finish(Task task) => await task;
}
