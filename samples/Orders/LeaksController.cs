using Microsoft.AspNetCore.Mvc;
using Microsoft.Extensions.Caching.Memory;

namespace Orders;

/// <summary>Managed leaks. Each call leaves an object with a buffer of its own size.</summary>
[ApiController, Route("leaks")]
public class LeaksController(IMemoryCache cache, ExchangeRates rates, Outbox outbox,
                             IHostApplicationLifetime lifetime) : ControllerBase
{
    [HttpGet("cache")]
    public void Cache() => cache.Set(Guid.NewGuid(), new Offer());

    [HttpGet("event")]
    public void Event() => rates.Updated += new Basket().Reprice;

    [HttpGet("timer")]
    public void Timer() => new Reminder().Schedule();

    [HttpGet("token")]
    public void Token()
    {
        var source = CancellationTokenSource.CreateLinkedTokenSource(lifetime.ApplicationStopping);
        source.Token.Register(new Download().Cancel);
    }

    [HttpGet("generic")]
    public void Generic() => Known<Customer>.Add(new Customer());

    [HttpGet("channel")]
    public void Channel() => outbox.Post(new Letter());
}
