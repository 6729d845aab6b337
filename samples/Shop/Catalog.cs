using System;
using System.Linq;
using System.Runtime.CompilerServices;

namespace Shop;

sealed record Product(int Id, string Name, decimal Price);

sealed record Listing(string Title, string Link, string Price);

static class Catalog
{
    static readonly string[] kinds = ["kettle", "lamp", "chair", "clock", "rug"];
    static readonly Product[] products = Enumerable.Range(0, 500)
        .Select(id => new Product(id, $"{kinds[id % kinds.Length]} no. {id}", 5 + id * 37 % 90))
        .ToArray();

    /// <summary>Makes ordinary short-lived garbage, and keeps none of it.</summary>
    public static Listing[] Search(string text = "lamp") => products
        .Where(product => product.Name.Contains(text))
        .OrderBy(product => product.Price)
        .Take(40)
        .Select(product => new Listing(
            product.Name.ToUpperInvariant(), $"/products/{product.Id}", $"{product.Price:F2}"))
        .ToArray();

    /// <summary>The slow endpoint: it compares every product with every other.</summary>
    public static Product Recommend() =>
        products.MaxBy(product => products.Sum(other => Similarity(product.Name, other.Name)))!;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Similarity(string first, string second)
    {
        int score = 0;
        for (int i = 0; i < first.Length; i++)
            for (int j = 0; j < second.Length; j++)
                score += first[i] == second[j] ? Math.Max(0, 4 - Math.Abs(i - j)) : 0;
        return score;
    }
}
