using System;
using System.Collections.Generic;
using System.IO;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Runtime.Loader;

namespace Footprint;

/// <summary>Takes memory in the way that each line of its input names, and answers with a size.</summary>
static unsafe class Program
{
    const int Megabyte = 1 << 20;

    static readonly List<object> kept = [];

    [StructLayout(LayoutKind.Sequential)]
    struct MallocInfo
    {
        public nuint Arenas, FreeChunks, FastChunks, MappedChunks, Mapped, Unused, Fast, Used, Free, Top;
    }

    [DllImport("libc")]
    static extern MallocInfo mallinfo2();

    [DllImport("libc")]
    static extern void* mmap(void* address, nuint size, int access, int flags, int file, nint offset);

    static void Main()
    {
        Console.WriteLine("ready");
        while (Console.ReadLine() is { } command)
        {
            Console.WriteLine(command switch
            {
                "malloc-holes" => LeaveHolesInMalloc(),
                "large-blocks" => TakeLargeBlocks(),
                "small-holes" => LeaveHolesInHeap(GCHandleType.Pinned, 8_000),
                "large-holes" => LeaveHolesInHeap(GCHandleType.Normal, 400_000),
                "map" => Map(),
                "plugins" => LoadPlugins(),
                "collections" => GC.CollectionCount(0),
                _ => throw new ArgumentException(command),
            });
        }
    }

    static void* Filled(void* block, int size)
    {
        NativeMemory.Fill(block, (nuint)size, 1);
        return block;
    }

    /// <summary>Gives how much malloc itself says is free.</summary>
    static long LeaveHolesInMalloc()
    {
        var blocks = new nint[2000];
        for (int i = 0; i < blocks.Length; i++)
            blocks[i] = (nint)Filled(NativeMemory.Alloc(50_000), 50_000);
        for (int i = 0; i < blocks.Length; i++)
        {
            if (i % 10 != 9)
                NativeMemory.Free((void*)blocks[i]);
        }
        return (long)mallinfo2().Free;
    }

    /// <summary>Only the half that is written to becomes resident.</summary>
    static long TakeLargeBlocks()
    {
        for (int i = 0; i < 2; i++)
            Filled(NativeMemory.AlignedAlloc(40 * Megabyte, 4096), 20 * Megabyte);
        return 40 * Megabyte;
    }

    /// <summary>Gives how much the GC itself says lies free between objects.</summary>
    static long LeaveHolesInHeap(GCHandleType hold, int size)
    {
        var blocks = new byte[80 * Megabyte / size][];
        for (int i = 0; i < blocks.Length; i++)
            Array.Fill(blocks[i] = new byte[size], (byte)1);
        for (int i = 3; i < blocks.Length; i += 4)
            GCHandle.Alloc(blocks[i], hold);
        Array.Clear(blocks);
        GC.Collect();
        return GC.GetGCMemoryInfo().FragmentedBytes;
    }

    static long Map()
    {
        const int Size = 150 * Megabyte, ReadAndWrite = 3, PrivateAndAnonymous = 0x22;

        Filled(mmap(null, Size, ReadAndWrite, PrivateAndAnonymous, -1, 0), Size);
        return Size;
    }

    static long LoadPlugins()
    {
        var image = File.ReadAllBytes(Assembly.GetExecutingAssembly().Location);
        for (int i = 0; i < 120; i++)
            kept.Add(new AssemblyLoadContext(null, i % 2 == 0).LoadFromStream(new MemoryStream(image)));
        return kept.Count;
    }
}
