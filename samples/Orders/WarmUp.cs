using System.Text.RegularExpressions;

namespace Orders;

/// <summary>Three ways to start slowly: awaiting, computing and sleeping.</summary>
static class WarmUp
{
    public static async Task RunAsync(Partners partners)
    {
        await LoadSettingsAsync(partners);
        CompilePostcodes();
        WaitForVolume();
    }

    static async Task LoadSettingsAsync(Partners partners)
    {
        await partners.GetAsync("/settings");
    }

    static void CompilePostcodes()
    {
        for (int country = 0; country < 150; country++)
            new Regex($@"^(C{country}-)?\d{{3,{country + 4}}}( [A-Z]+)*$", RegexOptions.Compiled)
                .IsMatch("1234 AB");
    }

    static void WaitForVolume()
    {
        Thread.Sleep(1000);
    }
}
