using System;
using System.Collections.Generic;
using System.Diagnostics.Metrics;
using System.Threading;
using Tag = System.Collections.Generic.KeyValuePair<string, object?>;

namespace Meters;

/// <summary>
/// A Meter with one instrument of each kind, whose values are known. It prints "ready", and exits
/// when its input ends. It is apart from Workloads because Meters came with .NET 6.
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
        Counter<int> orders = meter.CreateCounter<int>("orders");
        Histogram<double> waits = meter.CreateHistogram<double>("wait", "ms");
        if (Environment.Version.Major >= 8)
            AddShelf(meter);

        using var broken = new Meter("Broken");
        broken.CreateObservableGauge("fails", (Func<int>)(() => throw new KeyNotFoundException("no flour")));

        using var timer = new Timer(_ =>
        {
            orders.Add(2, new Tag("size", "large"));
            waits.Record(16, new Tag("till", 1));
        }, null, 0, 20);
        Console.WriteLine("ready");
        Console.In.ReadToEnd();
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
