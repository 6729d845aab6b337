namespace Documents;

public record Price(string Article, decimal Amount);

/// <summary>The user's own code too, though it is in another project than the service.</summary>
public static class PriceList
{
    public static string Join(IEnumerable<Price> prices) =>
        string.Join('\n', prices.Select(price => $"{price.Article};{price.Amount}"));

    /// <summary>The same text, in quadratic time.</summary>
    public static string Concatenate(IEnumerable<Price> prices)
    {
        string text = "";
        foreach (Price price in prices)
            text += $"{price.Article};{price.Amount}\n";
        return text.TrimEnd('\n');
    }
}
