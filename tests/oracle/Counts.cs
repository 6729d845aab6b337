using System.Collections.Generic;

namespace Oracle;

/// <summary>A row for each kind of event: provider, id, name, count.</summary>
sealed class Counts : Verb
{
    public override void Run(string file, string[] options)
    {
        var counts = new Dictionary<(string Provider, int Id, string Name), long>();
        Traces.ForEachEvent(file, data =>
        {
            var kind = (data.ProviderName, (int)data.ID, data.EventName);
            counts[kind] = counts.GetValueOrDefault(kind) + 1;
        });
        foreach (var ((provider, id, name), count) in counts)
            WriteRow(new { provider, id, name, count });
    }
}
