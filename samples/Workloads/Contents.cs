using System;
using System.Collections;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;

namespace Workloads;

enum Shade : short { Dark = -1, Light = 2 }

[Flags]
enum Toppings { None = 0, Cheese = 1, Olives = 4 }

struct Corner
{
    public int X;
    public string Label;
}

class Stocked
{
    public string Name = "hidden";
    public long Serial = long.MinValue;
}

/// <summary>A field of each kind of value.</summary>
sealed class Specimen : Stocked
{
    public new string Name = "größe 😀\n";
    public bool IsOpen = true;
    public char Initial = 'é';
    public sbyte Small = -5;
    public ulong Large = ulong.MaxValue;
    public float Ratio = 0.1f;
    public double Weight = 2.5;
    public decimal Price = -19.99m;
    public decimal Debt = 1234567890123456789.0123m;
    public Shade Shade = Shade.Dark;
    public Shade Unnamed = (Shade)7;
    public Toppings Toppings = Toppings.Cheese | Toppings.Olives;
    public DateTime Made = new(2024, 2, 29, 13, 5, 9, 250, DateTimeKind.Utc);
    public DateTimeOffset Sold = new(2024, 3, 1, 0, 30, 0, TimeSpan.FromMinutes(-210));
    public TimeSpan Shelf = new(2, 3, 4, 5);
    public Guid Id = new("00112233-4455-6677-8899-aabbccddeeff");
    public int? Some = 3;
    public int? None = null;
    public Corner Corner = new() { X = 1, Label = "top" };
    public object Boxed = Shade.Light;
    public object? Nothing = null;
    public Specimen? Self;
    public Stocked Neighbour { get; } = new();
}

/// <summary>Each holds 2 and 3, where 1 has been and gone.</summary>
sealed class Containers
{
    public int[] Array = { 2, 3 };
    public List<int> List = new() { 2, 3 };
    public ArrayList ArrayList = new() { 2, 3 };
    public Queue<int> Queue = new(new[] { 1, 2 });
    public Stack<int> Stack = new(new[] { 3, 2, 1 });
    public HashSet<int> HashSet = new() { 1, 2, 3 };
    public LinkedList<int> LinkedList = new(new[] { 2, 3 });
    public SortedSet<int> SortedSet = new() { 3, 2 };
    public ConcurrentQueue<int> ConcurrentQueue = new(new[] { 1, 2, 3 });
    public Dictionary<int, string> Dictionary = new();
    public SortedList<int, string> SortedList = new();
    public SortedDictionary<int, string> SortedDictionary = new();
    public ConcurrentDictionary<int, string> ConcurrentDictionary = new();
    public Hashtable Hashtable = new();

    public Containers()
    {
        Queue.Dequeue();
        Queue.Enqueue(3);
        Stack.Pop();
        HashSet.Remove(1);
        ConcurrentQueue.TryDequeue(out _);
        foreach (var pairs in new IDictionary[]
                 { Dictionary, SortedList, SortedDictionary, ConcurrentDictionary, Hashtable })
        {
            for (int key = 1; key <= 3; key++)
                pairs.Add(key, $"#{key}");
            pairs.Remove(1);
        }
    }
}

sealed class Visit
{
    public readonly string Country;
    public byte[] Page = new byte[200];

    public Visit(int number) => Country = new string(number % 4 == 0 ? 'b' : 'a', 21);
}

static class PerType<T>
{
    public static string? Name;
    public static int Uses;
}

/// <summary>
/// <c>contents</c>: known values of every kind, statics, and a cache of 20,000 visits, whose
/// countries are copies of two strings.
/// </summary>
sealed class Contents : Scenario
{
    static Specimen? specimen;
    static Containers? containers;
    static ConcurrentDictionary<string, Visit>? visits;
    static object? plugin;
    static Corner corner;
    public static double Rate;
    [ThreadStatic]
    static string? perThread;

    public override void Start(Arguments arguments)
    {
        specimen = new Specimen();
        specimen.Self = specimen;
        containers = new Containers();
        visits = new(Enumerable.Range(0, 20_000).ToDictionary(i => $"/visit/{i}", i => new Visit(i)));
        corner = new Corner { X = 7, Label = "static" };
        Rate = 0.25;
        perThread = new string('t', 3);
        (PerType<int>.Name, PerType<int>.Uses) = ("of int", 1);
        (PerType<Visit>.Name, PerType<Visit>.Uses) = ("of Visit", 2);
    }

    public override string Obey(string command, Arguments arguments)
    {
        if (command == "plug")
            Plug();
        else if (command == "swell")
            visits!["/visit/77"].Page = new byte[4 << 20];
        else
            return base.Obey(command, arguments);
        return Done;
    }

    /// <summary>Keeps an object, an array and a list of a type that could be unloaded.</summary>
    static void Plug()
    {
        Type type = AssemblyBuilder
            .DefineDynamicAssembly(new AssemblyName("Plugins"), AssemblyBuilderAccess.RunAndCollect)
            .DefineDynamicModule("Plugins").DefineType("Plugin", TypeAttributes.Public).CreateType()!;
        plugin = new[] { Activator.CreateInstance(type), Array.CreateInstance(type, 2, 3),
                         Activator.CreateInstance(typeof(List<>).MakeGenericType(type)) };
    }
}
