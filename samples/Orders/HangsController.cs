using Microsoft.AspNetCore.Mvc;

namespace Orders;

/// <summary>Requests that never finish, or that hold a thread while they wait.</summary>
[ApiController, Route("hangs")]
public class HangsController(Partners partners) : ControllerBase
{
    static readonly object shelves = new(), accounts = new();
    static readonly Barrier bothHoldOne = new(2);
    static readonly SemaphoreSlim approvals = new(0);
    static readonly TaskCompletionSource receipt = new();

    /// <summary>It deadlocks with <see cref="Return"/>.</summary>
    [HttpGet("ship")]
    public void Ship()
    {
        lock (shelves)
        {
            bothHoldOne.SignalAndWait();
            lock (accounts) // held by Return
                Response.StatusCode = 200;
        }
    }

    [HttpGet("return")]
    public void Return()
    {
        lock (accounts)
        {
            bothHoldOne.SignalAndWait();
            lock (shelves) // held by Ship
                Response.StatusCode = 200;
        }
    }

    /// <summary>Enough of these at once starve the thread pool.</summary>
    [HttpGet("credit")]
    public string CheckCredit() => partners.GetAsync("/credit").Result;

    [HttpGet("approve")]
    public async Task Approve()
    {
        await approvals.WaitAsync();
    }

    [HttpGet("pay")]
    public async Task Pay()
    {
        await ReceiveReceiptAsync();
    }

    /// <summary>It never finishes either, but is meant not to.</summary>
    [HttpGet("events")]
    public async Task SendEvents()
    {
        await Response.WriteAsync("data: hello\n\n");
        await Task.Delay(TimeSpan.FromHours(1), HttpContext.RequestAborted);
    }

    static async Task ReceiveReceiptAsync()
    {
        await Task.Yield();
        await receipt.Task;
    }
}
