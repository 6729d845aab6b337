using System.Data.Common;
using Microsoft.AspNetCore.Mvc;
using Microsoft.EntityFrameworkCore;

namespace Orders;

/// <summary>Endpoints that handle secrets, write their own SQL, or hold up all others.</summary>
[ApiController]
public class AccountsController(Store store, Partners partners) : ControllerBase
{
    const int LedgerRows = 50;
    static readonly LinkedList<object> archive = [];

    /// <summary>The password goes into a parameter, a literal, a query string and a header.</summary>
    [HttpGet("sign-in")]
    public async Task<bool> SignIn(string password)
    {
        bool isKnown = await store.Orders.AnyAsync(order => order.Buyer == password);
        string careless = $"""DELETE FROM "Orders" WHERE "Buyer" = '{password}'""";
        await store.Database.ExecuteSqlRawAsync(careless);
        await partners.SignInAsync(password);
        return isKnown;
    }

    /// <summary>PostgreSQL refuses it, and quotes the password in its message.</summary>
    [HttpGet("pin")]
    public async Task<int> Pin(string password) =>
        await store.Database.ExecuteSqlAsync($"SELECT CAST({password} AS integer)");

    /// <summary>A command for each order, each with a text of its own, past EF Core.</summary>
    [HttpGet("ledger")]
    public async Task<int> Ledger()
    {
        for (int id = 1; id <= LedgerRows; id++)
            await AskDriverAsync($"""SELECT sum("Cents") FROM "Items" WHERE "OrderId" = {id}""");
        return LedgerRows;
    }

    /// <summary>A slow command, on PostgreSQL.</summary>
    [HttpGet("audit")]
    public async Task Audit()
    {
        await AskDriverAsync("SELECT pg_sleep(0.25)");
    }

    async Task AskDriverAsync(string sql)
    {
        await store.Database.OpenConnectionAsync();
        await using DbCommand command = store.Database.GetDbConnection().CreateCommand();
        command.CommandText = sql;
        await command.ExecuteScalarAsync();
    }

    /// <summary>Makes the heap slow to collect.</summary>
    [HttpGet("archive/fill")]
    public void FillArchive()
    {
        while (archive.Count < 6_000_000)
            archive.AddLast(new object());
    }

    /// <summary>Pauses every request that is under way.</summary>
    [HttpGet("archive/tidy")]
    public int TidyArchive()
    {
        GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
        return archive.Count;
    }
}
