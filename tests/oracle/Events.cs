using System;
using System.Collections.Generic;
using System.Linq;
using Microsoft.Diagnostics.Tracing;

namespace Oracle;

/// <summary>
/// A row for each event: time_ms, pid, tid, provider, id, version, name, fields. The options, if
/// any, are the providers to keep. Names are TraceEvent's, such as "GC/Start".
/// </summary>
sealed class Events : Verb
{
    public override void Run(string file, string[] options) => Traces.ForEachEvent(file, data =>
    {
        if (options.Length > 0 && !options.Contains(data.ProviderName))
            return;
        WriteRow(new
        {
            time_ms = data.TimeStampRelativeMSec,
            pid = data.ProcessID,
            tid = data.ThreadID,
            provider = data.ProviderName,
            id = (int)data.ID,
            version = data.Version,
            name = data.EventName,
            fields = Fields(data),
        });
    });

    static Dictionary<string, object?> Fields(TraceEvent data)
    {
        var fields = new Dictionary<string, object?>();
        for (int i = 0; i < data.PayloadNames.Length; i++)
            fields[data.PayloadNames[i]] = Plain(data.PayloadValue(i));
        return fields;
    }

    /// <summary>Enumerations become numbers, and bytes a string of hexadecimal digits.</summary>
    public static object? Plain(object? value) => value switch
    {
        Enum named => Convert.ChangeType(named, named.GetTypeCode()),
        IntPtr address => (ulong)address,
        byte[] bytes => Convert.ToHexString(bytes).ToLowerInvariant(),
        IDictionary<string, object> members =>
            members.ToDictionary(member => member.Key, member => Plain(member.Value)),
        Array items => items.Cast<object>().Select(Plain).ToArray(),
        Exception failure => $"TraceEvent failed: {failure.Message}",
        _ => value,
    };
}
