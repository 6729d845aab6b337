using System;
using System.IO;
using System.Linq;
using System.Text.Json;
using System.Text.Json.Serialization;

namespace Oracle;

/// <summary>One question about a trace, which TraceEvent answers in JSON Lines.</summary>
abstract class Verb
{
    public abstract void Run(string file, string[] options);

    protected static void WriteRow(object row)
    {
        JsonSerializer.Serialize(Program.Output, row, Program.Json);
        Program.Output.WriteByte((byte)'\n');
    }
}

/// <summary><c>dotnet Oracle.dll VERB FILE [OPTION...]</c>; a verb is a class's name.</summary>
static class Program
{
    public static readonly Stream Output = new BufferedStream(Console.OpenStandardOutput());
    public static readonly JsonSerializerOptions Json = new()
    {
        NumberHandling = JsonNumberHandling.AllowNamedFloatingPointLiterals,
    };

    static int Main(string[] words)
    {
        var verbs = typeof(Verb).Assembly.GetTypes().Where(type => type.IsSubclassOf(typeof(Verb)))
            .ToDictionary(type => type.Name.ToLowerInvariant());
        if (words.Length < 2 || !verbs.TryGetValue(words[0], out Type? verb))
        {
            Console.Error.WriteLine($"usage: Oracle.dll {string.Join('|', verbs.Keys)} FILE");
            return 2;
        }
        using (Output)
            ((Verb)Activator.CreateInstance(verb)!).Run(words[1], words[2..]);
        return 0;
    }
}
