using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

namespace Workloads;

/// <summary>24 bytes, and an array of 10,024, in a 64-bit process.</summary>
abstract class Ballast
{
    public readonly byte[] Bytes = new byte[10_000];
}

sealed class CachedItem : Ballast { }

sealed class Listener : Ballast
{
    public void OnChanged(object? sender, EventArgs arguments) => Bytes[0]++;
}

sealed class Poller : Ballast
{
    public void Poll(object? timer) => Bytes[0]++;
}

sealed class Captured : Ballast { }

sealed class Registered : Ballast { }

sealed class Awaiting : Ballast { }

sealed class InConcurrentCache : Ballast { }

sealed class SharedItem : Ballast { }

sealed class TableKey { }

sealed class TableValue : Ballast { }

sealed class WeaklyWatched : Ballast { }

sealed class InGenericStatic : Ballast { }

/// <summary>24 bytes in a 64-bit process.</summary>
sealed class ChainLink
{
    public ChainLink? Next;
}

/// <summary>The runtime does not name the statics of a generic class.</summary>
static class Pool<T>
{
    public static readonly List<T> Items = [];
}

/// <summary>
/// <c>holders [count=N] [links=N] [large=N]</c>: objects leaked in each of the usual ways, each way
/// with a type of its own; one linked list; and empty arrays in the large-object heap.
/// </summary>
sealed class Holders : Scenario
{
    static readonly Dictionary<int, CachedItem> cache = [];
    static readonly List<Func<int>> callbacks = [];
    static readonly ConcurrentDictionary<long, InConcurrentCache> concurrentCache = [];
    static readonly CancellationTokenSource shutdown = new();
    static readonly TaskCompletionSource<bool> never = new();
    static readonly List<SharedItem> firstOwner = [];
    static readonly Queue<SharedItem> secondOwner = [];
    static readonly List<TableKey> keys = [];
    static readonly ConditionalWeakTable<TableKey, TableValue> table = new();
    static readonly List<WeaklyWatched> watched = [];
    static readonly List<Ballast[]> largeArrays = [];
    static ChainLink? chain;

    static event EventHandler? Changed;

    public override void Start(Arguments arguments)
    {
        long count = arguments.Number("count", 500);
        long links = arguments.Number("links", 200_000);
        for (long i = arguments.Number("large", 0); i > 0; i--)
            largeArrays.Add(new Ballast[20_000]);
        // On a thread that ends, so that no stack is left pointing at any of it.
        InBackground(() => Leak(count, links)).Join();
    }

    /// <summary><c>subscribe count=N</c> leaks more listeners.</summary>
    public override string Obey(string command, Arguments arguments)
    {
        if (command != "subscribe")
            return base.Obey(command, arguments);
        for (long i = arguments.Number("count", 0); i > 0; i--)
            Changed += new Listener().OnChanged;
        return Done;
    }

    static void Leak(long count, long links)
    {
        for (int i = 0; i < count; i++)
        {
            cache[i] = new CachedItem();
            Changed += new Listener().OnChanged;
            // This constructor makes the timer its own state, so it is never collected.
            new Timer(new Poller().Poll).Change(TimeSpan.FromDays(1), TimeSpan.FromDays(1));
            callbacks.Add(Capture(new Captured()));
            concurrentCache[(long)i * i] = new InConcurrentCache();
            shutdown.Token.Register(GC.KeepAlive, new Registered());
            _ = AwaitForever(new Awaiting());
            firstOwner.Add(new SharedItem());
            secondOwner.Enqueue(firstOwner[i]);
            keys.Add(new TableKey());
            table.Add(keys[i], new TableValue());
            watched.Add(new WeaklyWatched());
            GCHandle.Alloc(watched[i], GCHandleType.Weak);
            Pool<InGenericStatic>.Items.Add(new InGenericStatic());
        }
        for (long i = 0; i < links; i++)
            chain = new ChainLink { Next = chain };
        Changed?.Invoke(null, EventArgs.Empty);
    }

    static async Task AwaitForever(Awaiting awaiting)
    {
        await never.Task;
        GC.KeepAlive(awaiting);
    }

    static Func<int> Capture(Captured captured) => () => captured.Bytes.Length;
}
