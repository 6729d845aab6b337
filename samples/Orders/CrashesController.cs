using Microsoft.AspNetCore.Mvc;

namespace Orders;

/// <summary>Each ends the process, from a thread on which nothing catches exceptions.</summary>
[ApiController, Route("crashes")]
public class CrashesController : ControllerBase
{
    static readonly List<byte[]> statements = [];

    /// <summary>Give the process a limit first, such as DOTNET_GCHeapHardLimit=0x8000000.</summary>
    [HttpGet("memory")]
    public void Memory() => AfterAnswering(PrintStatements);

    [HttpGet("unhandled")]
    public void Unhandled() => AfterAnswering(CloseBooks);

    void AfterAnswering(ThreadStart job) => Response.OnCompleted(() =>
    {
        new Thread(job).Start();
        return Task.CompletedTask;
    });

    static void PrintStatements()
    {
        while (true)
        {
            for (int i = 0; i < 20; i++)
                statements.Add(new byte[50_000]);
            Thread.Sleep(10);
        }
    }

    static void CloseBooks() => throw new InvalidOperationException("the books do not balance");
}
