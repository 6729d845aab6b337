using System.Net;
using Microsoft.EntityFrameworkCore;
using Serilog;
using Serilog.Events;

namespace Orders;

/// <summary>
/// A web service on real packages, with an endpoint for each kind of incident. It listens on a free
/// loopback port, prints "ready URL", and keeps its database and its log in the current folder.
/// <code>
/// --partners=URL      the server that stands for other companies' services
/// --postgres=STRING   a connection string; without it the database is SQLite's
/// --slow-start=true   takes seconds to get ready
/// --regression=true   makes /export slow
/// --until-eof=true    exits when standard input ends
/// </code>
/// </summary>
static class Program
{
    static async Task Main(string[] args)
    {
        await using WebApplication app = Build(args);
        app.UseSerilogRequestLogging();
        app.UseMiddleware<CorrelationMiddleware>();
        app.MapControllers();
        app.MapGet("/health", () => "healthy");
        app.MapGet("/counts", async (Store store) =>
        {
            int items = 0;
            foreach (int id in await store.Orders.Select(order => order.Id).ToListAsync())
                items += await store.Items.CountAsync(item => item.OrderId == id);
            return items;
        });

        Store.Fill(app.Services);
        if (app.Configuration.GetValue("slow-start", false))
            await WarmUp.RunAsync(app.Services.GetRequiredService<Partners>());
        await app.StartAsync();
        Console.WriteLine($"ready {app.Urls.Single()}");

        if (app.Configuration.GetValue("until-eof", false))
            _ = Task.Factory.StartNew(() => StopAtEndOfInput(app), TaskCreationOptions.LongRunning);
        await app.WaitForShutdownAsync();
    }

    static WebApplication Build(string[] args)
    {
        WebApplicationBuilder builder = WebApplication.CreateBuilder(
            [.. args, "--hostBuilder:reloadConfigOnChange=false"]);
        var partners = new Uri(builder.Configuration["partners"] ?? "http://127.0.0.1:5001");

        builder.WebHost.ConfigureKestrel(server => server.Listen(IPAddress.Loopback, 0));
        builder.Host.UseSerilog((_, log) => log
            .MinimumLevel.Override("Microsoft", LogEventLevel.Warning)
            .MinimumLevel.Override("System", LogEventLevel.Warning)
            .Enrich.FromLogContext()
            .WriteTo.File("orders.log"));
        builder.Services.AddControllers();
        builder.Services.AddMemoryCache();
        builder.Services.AddDbContext<Store>(builder.Configuration["postgres"] is string connection
            ? store => store.UseNpgsql(connection)
            : store => store.UseSqlite("Data Source=orders.db"));
        builder.Services.AddHttpClient<Partners>(client => client.BaseAddress = partners)
            .ConfigurePrimaryHttpMessageHandler(() => new SocketsHttpHandler { UseProxy = false });
        builder.Services.AddSingleton<ExchangeRates>();
        builder.Services.AddSingleton<Outbox>();
        builder.Services.AddHostedService<Mailer>();
        return builder.Build();
    }

    static void StopAtEndOfInput(WebApplication app)
    {
        Console.In.ReadToEnd();
        app.Lifetime.StopApplication();
    }
}
