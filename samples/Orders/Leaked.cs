using System.Threading.Channels;

namespace Orders;

public class Offer
{
    public byte[] Picture { get; } = new byte[10_000];
}

public class ExchangeRates
{
    public event Action? Updated;

    public void Update() => Updated?.Invoke();
}

public class Basket
{
    readonly byte[] contents = new byte[8000];

    public void Reprice() => Array.Clear(contents);
}

public class Reminder
{
    readonly byte[] text = new byte[6000];
    Timer? timer;

    public void Schedule() =>
        timer = new Timer(_ => Array.Clear(text), null, TimeSpan.FromDays(1), TimeSpan.FromDays(1));
}

public class Download
{
    readonly byte[] received = new byte[4000];

    public void Cancel() => Array.Clear(received);
}

public class Customer
{
    public byte[] History { get; } = new byte[3000];
}

public static class Known<T>
{
    static readonly List<T> all = [];

    public static void Add(T item)
    {
        lock (all)
            all.Add(item);
    }
}

public class Letter
{
    public byte[] Body { get; } = new byte[2000];
}

public class Outbox
{
    readonly Channel<Letter> letters = Channel.CreateUnbounded<Letter>();

    public ChannelReader<Letter> Reader => letters.Reader;

    public void Post(Letter letter) => letters.Writer.TryWrite(letter);
}

/// <summary>A consumer that falls behind.</summary>
public class Mailer(Outbox outbox) : BackgroundService
{
    protected override async Task ExecuteAsync(CancellationToken stopping)
    {
        await foreach (Letter _ in outbox.Reader.ReadAllAsync(stopping))
            await Task.Delay(TimeSpan.FromMinutes(1), stopping);
    }
}
