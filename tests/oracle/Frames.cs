using System.IO;
using Microsoft.Diagnostics.Tracing.Etlx;

namespace Oracle;

/// <summary>A row for each distinct address in the stacks: module, method.</summary>
sealed class Frames : Verb
{
    public override void Run(string file, string[] options)
    {
        string converted = TraceLog.CreateFromEventPipeDataFile(file, Path.GetTempFileName());
        using (var log = new TraceLog(converted))
        {
            foreach (TraceCodeAddress address in log.CodeAddresses)
                WriteRow(new { module = address.ModuleName, method = address.FullMethodName });
        }
        File.Delete(converted);
    }
}
