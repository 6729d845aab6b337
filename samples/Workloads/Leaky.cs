using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Workloads;

/// <summary>
/// On "leak count=N", keeps N parcels in each of several ways that only field names tell apart, and
/// throws away twenty times as many.
/// </summary>
sealed class Leaky : Scenario
{
    sealed class Parcel
    {
        public Weight Weight;
    }

    [StructLayout(LayoutKind.Sequential, Size = 1008)]
    struct Weight { }

    class Depot
    {
        public object? Unused;
        public readonly List<Parcel> Inherited = new();
    }

    sealed class Branch : Depot
    {
        public List<Parcel> Own { get; } = new();
    }

    struct Shelf
    {
        public object? Label;
        public Parcel Load;
    }

    sealed class Link
    {
        public Link? Next;
        public Parcel? Item;
    }

    static class Post
    {
        public static readonly Dictionary<int, Parcel> kept = new();
    }

    static class Freight
    {
        public static readonly Branch kept = new() { Unused = null };
    }

    static class WithoutMethods
    {
        public static Link? onlyChain;
    }

    static readonly List<Shelf> shelves = new();
    static Parcel? latest;

    public override string Obey(string command, Arguments arguments)
    {
        if (command != "leak")
            return base.Obey(command, arguments);
        var random = new Random(1);
        for (long i = arguments.Number("count", 1000); i > 0; i--)
        {
            for (int j = random.Next(1, 8); j > 0; j--)
            {
                Keep();
                for (int k = random.Next(10, 31); k > 0; k--)
                    Waste();
            }
            Freight.kept.Inherited.Add(Make());
            Freight.kept.Own.Add(Make());
            shelves.Add(new Shelf { Label = null, Load = Make() });
            WithoutMethods.onlyChain = new Link { Next = WithoutMethods.onlyChain, Item = Make() };
        }
        latest = null;
        return Post.kept.Count.ToString();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Keep()
    {
        int key = Post.kept.Count;
        var parcel = new Parcel(); // the leak
        Post.kept[key] = parcel;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Waste() => latest = new Parcel();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static Parcel Make() => new() { Weight = latest?.Weight ?? default };
}
