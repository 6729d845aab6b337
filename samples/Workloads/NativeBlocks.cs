using System;
using System.IO;
using System.IO.Compression;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Workloads;

/// <summary>
/// "leak blocks=N" leaves N blocks of 1,000 bytes, and frees ten times as many; "churn rounds=N"
/// only does the latter. "compress" leaves streams open. "call path=P name=F" loads a native
/// library, and answers what its function does.
/// </summary>
sealed class NativeBlocks : Scenario
{
    const int BlockBytes = 1000;

    static readonly Stream?[] streams = new Stream?[200];

    delegate int NativeFunction();

    public override string Obey(string command, Arguments arguments)
    {
        switch (command)
        {
            case "leak":
                for (long i = arguments.Number("blocks", 1); i > 0; i--)
                    LeakOne();
                return Done;
            case "churn":
                for (long i = arguments.Number("rounds", 1); i > 0; i--)
                    Churn();
                return Done;
            case "compress":
                Compress();
                return Done;
            case "call":
                IntPtr library = NativeLibrary.Load(arguments.Text("path", ""));
                return Marshal.GetDelegateForFunctionPointer<NativeFunction>(
                    NativeLibrary.GetExport(library, arguments.Text("name", "")))().ToString();
            default:
                return base.Obey(command, arguments);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void LeakOne()
    {
        Marshal.AllocHGlobal(BlockBytes); // is never freed
        Churn();
    }

    static void Churn()
    {
        for (int i = 0; i < 10; i++)
            Marshal.FreeHGlobal(Marshal.AllocHGlobal(BlockBytes));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Compress()
    {
        for (int i = 0; i < streams.Length; i++)
            streams[i] = new GZipStream(Stream.Null, CompressionLevel.Optimal);
    }
}
