using System;
using System.Buffers;
using System.IO;
using System.Linq.Expressions;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;
using System.Threading;
using System.Threading.Tasks;

namespace Workloads;

/// <summary>
/// Never stands still: it compiles expressions, starts threads, throws, collects in the background,
/// and unless "plugins=0" loads, runs and unloads assemblies. "laps" tells that all of it goes on.
/// </summary>
sealed class Restless : Scenario
{
    static readonly object?[] kept = new object?[2000];
    static readonly long[] laps = new long[4];

    public override void Start(Arguments arguments)
    {
        byte[] image = File.ReadAllBytes(typeof(Restless).Assembly.Location);
        bool hasPlugins = arguments.Number("plugins", 1) != 0;

        // As every service has. See docs/production.md on Meters in a process that has not.
        if (arguments.Number("tasks", 1) != 0)
            Task.Run(() => ArrayPool<char>.Shared.Rent(1)).Wait();
        Repeat(0, 50, () => { if (hasPlugins) RunPlugin(image); });
        Repeat(1, 30, CompileExpression);
        Repeat(2, 20, () => InBackground(AllocateAndThrow).Join());
        Repeat(3, 200, () => GC.Collect(2, GCCollectionMode.Forced, blocking: false));
    }

    public override string Obey(string command, Arguments arguments) =>
        command == "laps" ? string.Join(' ', laps) : base.Obey(command, arguments);

    static void Repeat(int index, int milliseconds, Action step) => InBackground(() =>
    {
        for (; ; laps[index]++)
        {
            step();
            Thread.Sleep(milliseconds);
        }
    });

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void RunPlugin(byte[] image)
    {
        var context = new AssemblyLoadContext("Plugin", isCollectible: true);
        context.LoadFromStream(new MemoryStream(image)).GetType(typeof(Restless).FullName!)!
            .GetMethod(nameof(AllocateAndThrow))!.Invoke(null, null);
        context.Unload();
    }

    static void CompileExpression()
    {
        ParameterExpression length = Expression.Parameter(typeof(int));
        kept[0] = Expression.Lambda<Func<int, byte[]>>(
            Expression.NewArrayBounds(typeof(byte), length), length).Compile()(100_000);
    }

    public static void AllocateAndThrow()
    {
        for (int i = 0; i < 50; i++)
            kept[(laps[2] * 50 + i) % kept.Length] = new byte[1000];
        try
        {
            throw new InvalidOperationException("restless");
        }
        catch (InvalidOperationException) { }
    }
}
