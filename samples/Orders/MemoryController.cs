using System.Collections.Concurrent;
using System.IO.Compression;
using System.Runtime.InteropServices;
using System.Security.Cryptography;
using System.Xml.Serialization;
using Microsoft.AspNetCore.Mvc;

namespace Orders;

public class Invoice
{
    public int Number { get; set; }
}

/// <summary>Memory that the process keeps outside the live heap.</summary>
[ApiController, Route("memory")]
public class MemoryController : ControllerBase
{
    const int BlockBytes = 100_000;

    static readonly ConcurrentBag<GZipStream> archives = [];

    [HttpGet("native")]
    public unsafe void Native() =>
        NativeMemory.Fill((void*)Marshal.AllocHGlobal(BlockBytes), BlockBytes, 1);

    /// <summary>A small object that owns a large native one.</summary>
    [HttpGet("archive")]
    public void Archive()
    {
        var archive = new GZipStream(Stream.Null, CompressionLevel.Optimal);
        archive.Write(RandomNumberGenerator.GetBytes(BlockBytes / 2));
        archives.Add(archive);
    }

    [HttpGet("thread")]
    public void StartThread() => new Thread(Watch) { IsBackground = true, Name = "watcher" }.Start();

    static void Watch()
    {
        Span<byte> scratch = stackalloc byte[5 * BlockBytes];
        scratch.Fill(1);
        Thread.Sleep(Timeout.Infinite);
    }

    /// <summary>This constructor of XmlSerializer emits an assembly each time.</summary>
    [HttpGet("invoice")]
    public void WriteInvoice()
    {
        var serializer = new XmlSerializer(typeof(Invoice), new XmlRootAttribute("bill"));
        serializer.Serialize(Stream.Null, new Invoice());
    }

    /// <summary>It leaves nothing alive, but much committed.</summary>
    [HttpGet("spike")]
    public int Spike()
    {
        var blocks = new byte[3000][];
        for (int i = 0; i < blocks.Length; i++)
            Array.Fill(blocks[i] = new byte[BlockBytes], (byte)1);
        return blocks.Length;
    }
}
