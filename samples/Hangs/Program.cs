using System;
using System.Linq;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

namespace Hangs;

/// <summary>
/// Says "ready" when all of its threads and async methods hang. The command <c>starve</c> then
/// exhausts the thread pool, <c>freeze</c> the runtime, and <c>crash</c> ends the process.
/// </summary>
static class Program
{
    [DllImport("libc"), SuppressGCTransition]
    static extern int sem_wait(nint semaphore);

    static void Main()
    {
        Awaits.Begin();
        Threads.Begin();
        Console.WriteLine("ready");
        while (Console.ReadLine() is string command)
        {
            if (command == "starve")
                Starve();
            else if (command == "freeze")
                Freeze();
            else if (command == "crash")
                Crash();
            else
                Console.WriteLine("pong");
        }
    }

    static void Starve()
    {
        ThreadPool.SetMinThreads(4, 4);
        ThreadPool.SetMaxThreads(4, 4);
        var workers = new Thread?[20];
        foreach (int i in Enumerable.Range(0, workers.Length))
            Task.Run(() => Fetch(out workers[i]));
        SpinWait.SpinUntil(() => workers.Count(Threads.Waits) == 4);
        Console.WriteLine("starved");
    }

    static int Fetch(out Thread worker)
    {
        worker = Thread.CurrentThread;
        return new TaskCompletionSource<int>().Task.Result; // sync over async
    }

    /// <summary>A collection waits for good for a thread that never lets itself be suspended.</summary>
    static void Freeze()
    {
        new Thread(Resist) { IsBackground = true, Name = "resister" }.Start();
        Console.WriteLine("freezing");
        for (; ; Thread.Sleep(10))
            GC.Collect();
    }

    static unsafe void Resist() => sem_wait((nint)NativeMemory.AllocZeroed(64));

    static void Crash()
    {
        try
        {
            int.Parse("ten"); // the cause
        }
        catch (FormatException cause)
        {
            throw new InvalidOperationException("no quantity", cause); // the crash
        }
    }
}
