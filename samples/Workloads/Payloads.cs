using System;
using System.Diagnostics.Tracing;

namespace Workloads;

/// <summary><c>payloads</c>: one event for each kind of payload that an EventSource can write.</summary>
sealed class Payloads : Scenario
{
    static readonly Guid Key = new("01234567-89ab-cdef-0123-456789abcdef");
    static readonly DateTime Moment = new(2024, 2, 29, 12, 34, 56, 789, DateTimeKind.Utc);

    enum Color { Red = 1, Blue = 7 }

    [EventData]
    sealed class Point
    {
        public int X { get; set; }
        public string? Label { get; set; }
    }

    [EventSource(Name = "Workloads-Manifest")]
    sealed class ManifestSource : EventSource
    {
        [Event(1)]
        public void Integers(sbyte i8, byte u8, short i16, ushort u16, int i32, uint u32, long i64,
                             ulong u64) => WriteEvent(1, i8, u8, i16, u16, i32, u32, i64, u64);

        [Event(2)]
        public void Reals(float single, double wide) => WriteEvent(2, single, wide);

        [Event(3)]
        public void Texts(string text, string empty, char letter) =>
            WriteEvent(3, text, empty, letter);

        [Event(4)]
        public void Truths(bool yes, bool no, int after) => WriteEvent(4, yes, no, after);

        [Event(5)]
        public void Identity(Guid key, DateTime moment, Color color) =>
            WriteEvent(5, key, moment, color);

        [Event(6)]
        public void Bytes(long before, byte[] data) => WriteEvent(6, before, data);

        [Event(7)]
        public void Clashing(int id, string xmlns, int größe) => WriteEvent(7, id, xmlns, größe);
    }

    /// <summary>Its events have ids, like a manifest's, but are encoded like those of Write.</summary>
    [EventSource(Name = "Workloads-Declared")]
    sealed class DeclaredSource() : EventSource(EventSourceSettings.EtwSelfDescribingEventFormat)
    {
        [Event(1)]
        public void Truths(bool yes, bool no, int after) => WriteEvent(1, yes, no, after);

        [Event(2)]
        public void Arrays(int[] numbers, int after) => WriteEvent(2, numbers, after);

        [Event(3)]
        public void Nested(Point point, int after) => WriteEvent(3, point, after);

        [Event(4)]
        public void Structs(Point[] points) => WriteEvent(4, new object[] { points });

        [Event(5)]
        public void Money(decimal amount, int after) => WriteEvent(5, amount, after);
    }

    public override void Start(Arguments arguments)
    {
        var point = new Point { X = 3, Label = "three" };

        using var manifest = new ManifestSource();
        manifest.Integers(-8, 200, -1600, 60000, int.MinValue, uint.MaxValue, long.MinValue,
                          ulong.MaxValue);
        manifest.Reals(0.1f, -2.5e300);
        manifest.Texts("<größe> & \"𝄞\"\n\u001b[31m", "", 'é');
        manifest.Truths(true, false, 42);
        manifest.Identity(Key, Moment, Color.Blue);
        manifest.Bytes(1, [0xde, 0xad, 0x00, 0xef]);
        manifest.Clashing(99, "urn:x", 5);

        using var declared = new DeclaredSource();
        declared.Truths(true, false, 42);
        declared.Arrays([1, -2, 3], 42);
        declared.Nested(point, 42);
        declared.Structs([point, point]);
        declared.Money(12.5m, 42);

        using var source = new EventSource("Workloads-Written");
        source.Write("Plain", new { number = -5, text = "five", real = 0.25 });
        source.Write("Truths", new { yes = true, no = false, after = 42 });
        source.Write("FourTruths", new { a = true, b = false, c = true, d = true });
        source.Write("Identity", new { key = Key, moment = Moment, color = Color.Blue });
        source.Write("Letter", new { letter = 'é', after = 42 });
        source.Write("Money", new { amount = 12.5m, after = 42 });
        source.Write("TruthsAndMoney", new { a = true, b = true, amount = 12.5m });
        source.Write("Nested", new { point, after = 42 });
        source.Write("Arrays", new { numbers = new[] { 1, -2, 3 }, after = 42 });
        source.Write("Structs", new { points = new[] { point, point } });
        source.Write("Bytes", new { data = new byte[] { 0xde, 0xad }, after = 42 });
        source.Write("Span", new { span = TimeSpan.FromSeconds(1.5), after = 42 });
        source.Write("Offset", new { moment = new DateTimeOffset(Moment), after = 42 });
        source.Write("Nullables", new { some = (int?)7, none = (int?)null, after = 42 });
        source.Write("Pointer", new { pointer = new IntPtr(0x1234), after = 42 });
        source.Write("Empty");
    }
}
