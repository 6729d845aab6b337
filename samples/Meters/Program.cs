using System;
using System.Collections.Generic;
using System.Diagnostics.Metrics;
using System.Threading;
using Tag = System.Collections.Generic.KeyValuePair<string, object?>;

namespace Meters;

/// <summary>
/// A Meter with one instrument of each kind, whose values are known. It prints "ready", makes a
/// Meter for each line of its input, and exits when that ends. It is apart from Workloads because
/// Meters came with .NET 6.
/// </summary>
static class Program
{
    static void Main()
    {
        using var meter = new Meter("Bakery");
        long baked = 0;
        meter.CreateObservableCounter("loaves", () => baked += 7, "{loaf}");
        meter.CreateObservableGauge("oven", () => new[] {
            new Measurement<double>(220.5, new Tag("deck", "upper")),
            new Measurement<double>(-18, new Tag("deck", "freezer")),
        }, "Cel");
        meter.CreateObservableGauge("\x1b[2Jwiped", () => new Measurement<int>(
            1, new Tag("note", "\x1b]0;title\a日本語")));
        meter.CreateObservableGauge("yeast", () => double.NaN, description: "How fresh it is");
        Counter<int> orders = meter.CreateCounter<int>("orders");
        Histogram<double> waits = meter.CreateHistogram<double>("wait", "ms");
        if (Environment.Version.Major >= 8)
        {
            AddShelf(meter);
            AddBranches();
        }

        using var broken = new Meter("Broken");
        broken.CreateObservableGauge("fails", (Func<int>)(() => throw new KeyNotFoundException("no flour")));

        using var timer = new Timer(_ =>
        {
            orders.Add(2, new Tag("size", "large"));
            waits.Record(16, new Tag("till", 1));
        }, null, 0, 20);
        Console.WriteLine("ready");
        while (Console.ReadLine() is { } name)
            new Meter(name).CreateObservableGauge("late", () => 1);
    }

    /// <summary>Meters that differ only in their tags, which came with .NET 8 too.</summary>
    static void AddBranches()
    {
        var branches = new[] { ("Branch", "Ghent", 3), ("Branch", "Paris, TX", 5), ("Stall", "Lille", 1) };
        foreach (var (name, town, staff) in branches)
        {
            Tag[] tags = [new Tag("town", town)];
            var meter = (Meter)Activator.CreateInstance(typeof(Meter), name, "1", tags, null)!;
            meter.CreateObservableGauge("staff", () => new Measurement<int>(staff, new Tag("shift", "day")));
        }
    }

    /// <summary>By reflection, since the program is compiled for .NET 6, which lacks the kind.</summary>
    static void AddShelf(Meter meter)
    {
        var create = Array.Find(typeof(Meter).GetMethods(), method =>
            method.Name == "CreateObservableUpDownCounter" && method.GetParameters() is { Length: 4 } all &&
            all[1].ParameterType.GenericTypeArguments[0].IsGenericParameter)!;
        create.MakeGenericMethod(typeof(int)).Invoke(meter, ["shelf", () => 12, null, null]);
    }
}
