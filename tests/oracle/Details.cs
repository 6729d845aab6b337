using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using Microsoft.Diagnostics.Tracing;

namespace Oracle;

/// <summary>
/// Like <c>events</c>, with all that TraceEvent can tell: also the properties and arrays that an
/// event's class has beside its listed fields, and enumerations as {number, names}.
/// </summary>
sealed class Details : Verb
{
    const BindingFlags Declared =
        BindingFlags.Public | BindingFlags.Instance | BindingFlags.DeclaredOnly;

    public override void Run(string file, string[] options) => Traces.ForEachEvent(file, data =>
        WriteRow(new
        {
            time_ms = data.TimeStampRelativeMSec,
            pid = data.ProcessID,
            tid = data.ThreadID,
            provider = data.ProviderName,
            id = (int)data.ID,
            fields = data.PayloadNames.Distinct()
                .ToDictionary(name => name, name => Plain(data.PayloadByName(name))),
            unlisted = Unlisted(data),
        }));

    static Dictionary<string, object?> Unlisted(TraceEvent data)
    {
        Dictionary<string, object?> members = Properties(data, data.PayloadNames);
        if ((members.GetValueOrDefault("CountOfMapEntries") ?? data.PayloadByName("CountOfMapEntries")
             ?? data.PayloadByName("Count") ?? members.GetValueOrDefault("Count")) is not int count)
            return members;
        foreach (MethodInfo item in data.GetType().GetMethods(Declared))
        {
            if (item.Name is "Values" or "GenData" or "ILOffset" or "NativeOffset")
                members[item.Name] = Enumerable.Range(0, count)
                    .Select(i => Plain(item.Invoke(data, [i]))).ToArray();
        }
        return members;
    }

    static Dictionary<string, object?> Properties(object owner, string[] except) => owner.GetType()
        .GetProperties(Declared).Where(property => !except.Contains(property.Name))
        .ToDictionary(property => property.Name, property => Plain(property.GetValue(owner)));

    static object? Plain(object? value) => value switch
    {
        Enum named => new { number = Events.Plain(named), names = named.ToString() },
        not (null or IDictionary<string, object> or Array)
            when value.GetType().Assembly == typeof(TraceEvent).Assembly => Properties(value, []),
        _ => Events.Plain(value),
    };
}
