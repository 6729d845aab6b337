using System;
using System.Collections.Generic;
using System.Linq;

namespace Workloads;

/// <summary>The NAME=VALUE words after a scenario or a command. A bare NAME is a flag.</summary>
sealed class Arguments(string[] words)
{
    readonly Dictionary<string, string> values = words.Select(word => word.Split('=', 2))
        .ToDictionary(parts => parts[0], parts => parts.Length > 1 ? parts[1] : "");
    readonly HashSet<string> read = [];

    public string Text(string name, string fallback) => Find(name) ?? fallback;

    public long Number(string name, long fallback) =>
        Find(name) is string value ? long.Parse(value) : fallback;

    public bool Flag(string name) => Find(name) != null;

    /// <summary>Keeps a mistyped name from silently leaving a test with the default.</summary>
    public void RejectUnread()
    {
        if (values.Keys.Except(read).FirstOrDefault() is string name)
            throw new ArgumentException($"unknown argument '{name}'");
    }

    string? Find(string name)
    {
        read.Add(name);
        return values.GetValueOrDefault(name);
    }
}
