using System;
using System.Linq;
using System.Net;
using System.Threading.Tasks;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Hosting;
using Microsoft.Extensions.Configuration;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Logging;

namespace Shop;

/// <summary>
/// A web service that leaks. It listens on a free loopback port, and prints "ready URL".
/// <code>
/// --visitors=N      sends itself N visitors before it says "ready"
/// --rate=N          and afterwards N a second, for ten minutes
/// --until-eof=true  exits when standard input ends
/// </code>
/// </summary>
static class Program
{
    static async Task Main(string[] args)
    {
        WebApplicationBuilder builder = WebApplication.CreateSlimBuilder(
            [.. args, "--hostBuilder:reloadConfigOnChange=false"]);
        builder.Logging.ClearProviders();
        builder.WebHost.ConfigureKestrel(server => server.Listen(IPAddress.Loopback, 0));

        await using WebApplication app = builder.Build();
        app.MapGet("/login", Accounts.LogIn);
        app.MapGet("/sessions", Cache.Count);
        app.MapGet("/products", Catalog.Search);
        app.MapGet("/recommendations", Catalog.Recommend);
        app.MapGet("/checkout", Checkout.Pay);
        app.MapGet("/stock/{product}", Warehouse.Stock);
        app.MapGet("/reserve", Warehouse.Reserve);
        app.MapGet("/deliver", Warehouse.Deliver);
        app.MapGet("/return", Warehouse.Return);
        app.MapGet("/wait", Warehouse.Wait);
        await app.StartAsync();

        string url = app.Urls.Single();
        using var visitors = new Visitors(url);
        await visitors.Send(app.Configuration.GetValue("visitors", 0));
        Console.WriteLine($"ready {url}");

        if (app.Configuration.GetValue("rate", 0) is > 0 and int rate)
            _ = visitors.KeepSending(rate, TimeSpan.FromMinutes(10));
        if (app.Configuration.GetValue("until-eof", false))
            _ = Task.Factory.StartNew(() => StopAtEndOfInput(app), TaskCreationOptions.LongRunning);
        await app.WaitForShutdownAsync();
    }

    static void StopAtEndOfInput(WebApplication app)
    {
        Console.In.ReadToEnd();
        app.Lifetime.StopApplication();
    }
}
