using Microsoft.EntityFrameworkCore;

namespace Orders;

public record Order(int Id, string Buyer);

public record Item(int Id, int OrderId, string Article, int Cents);

public class Store(DbContextOptions<Store> options) : DbContext(options)
{
    const int OrderCount = 200;
    const int ItemsPerOrder = 10;

    public DbSet<Order> Orders => Set<Order>();
    public DbSet<Item> Items => Set<Item>();

    public static void Fill(IServiceProvider services)
    {
        using IServiceScope scope = services.CreateScope();
        var database = scope.ServiceProvider.GetRequiredService<Store>().Database;

        if (!database.EnsureCreated())
            return;
        database.ExecuteSql($"""
            WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < {OrderCount})
            INSERT INTO "Orders" ("Id", "Buyer") SELECT i, 'buyer ' || i FROM n;
            INSERT INTO "Items" ("OrderId", "Article", "Cents")
            SELECT o."Id", 'article ' || a."Id", 100 * a."Id" FROM "Orders" o, "Orders" a
            WHERE a."Id" <= {ItemsPerOrder};
            """);
    }
}
