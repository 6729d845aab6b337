using System.Text.RegularExpressions;
using Documents;
using Microsoft.AspNetCore.Mvc;
using Microsoft.EntityFrameworkCore;

namespace Orders;

/// <summary>Endpoints that are slow, each for another reason, and one that is not.</summary>
[ApiController]
public class SalesController(Store store, Partners partners, IConfiguration settings)
    : ControllerBase
{
    static readonly Regex streetName = new(@"^(\w+\s?)+\d$");
    static readonly string longStreet = new string('x', 19) + "?";
    static readonly Price[] prices =
        [.. Enumerable.Range(0, 20_000).Select(number => new Price($"article {number}", number))];
    static int productViews;

    /// <summary>Healthy.</summary>
    [HttpGet("orders/{id}")]
    public async Task<Order> Find(int id) =>
        await store.Orders.AsNoTracking().SingleAsync(order => order.Id == id);

    /// <summary>A query for each order.</summary>
    [HttpGet("revenue")]
    public async Task<int> Revenue()
    {
        int cents = 0;
        foreach (Order order in await store.Orders.AsNoTracking().ToListAsync())
            cents += await store.Items.Where(i => i.OrderId == order.Id).SumAsync(i => i.Cents);
        return cents;
    }

    /// <summary>One of three partners is slow.</summary>
    [HttpGet("checkout/{id}")]
    public async Task<int> Checkout(int id)
    {
        Task stock = partners.GetAsync("/stock");
        Task tax = partners.GetAsync("/tax");
        Task fraud = partners.GetAsync("/fraud");
        await Task.WhenAll(stock, tax, fraud);
        return id;
    }

    /// <summary>One request in a hundred is slow.</summary>
    [HttpGet("products/{id}")]
    public async Task<int> Product(int id)
    {
        if (Interlocked.Increment(ref productViews) % 100 == 0)
            await RenewTokenAsync();
        await partners.GetAsync("/stock");
        return id;
    }

    async Task RenewTokenAsync()
    {
        await partners.GetAsync("/token");
    }

    /// <summary>A regular expression that backtracks, in an action that the JIT inlines.</summary>
    [HttpGet("address")]
    public bool CheckAddress() => streetName.IsMatch(longStreet);

    [HttpGet("export")]
    public int Export() => settings.GetValue("regression", false)
        ? PriceList.Concatenate(prices.Take(2000)).Length
        : PriceList.Join(prices.Take(2000)).Length;

    /// <summary>Its time goes to serialising, after it has returned.</summary>
    [HttpGet("prices")]
    public Price[] Prices() => prices;

    /// <summary>Uses an exception where a test would do.</summary>
    [HttpGet("coupons/{code}")]
    public int Discount(string code)
    {
        try
        {
            return int.Parse(code);
        }
        catch (FormatException)
        {
            return 0;
        }
    }
}
