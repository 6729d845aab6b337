using System;
using System.Collections.Generic;
using System.Linq;

namespace Revisions;

/// <summary>
/// A batch job in two revisions. The one with <c>REVISED</c> has a further member and a further
/// step, which renumber its lambdas, and one of its old steps allocates, throws and keeps more.
/// <c>dotnet Revisions.dll [EXIT-CODE]</c>
/// </summary>
static class Program
{
    const int Rounds = 2000;
    static readonly List<Receipt> receipts = new();
    static object? latest;

    sealed record Receipt(byte[] Scan);

#if REVISED
    const int ScanSize = 8000, Rejected = 300, Kept = 1500;

    static char[] Stamp() => new char[10];
#else
    const int ScanSize = 1000, Rejected = 100, Kept = 100;
#endif

    static void Main(string[] arguments)
    {
        Action<int>[] steps =
        {
#if REVISED
            round => latest = Stamp(),
#endif
            round => latest = new long[2000],
            round => latest = new string('x', 2000),
            round => File(new Receipt(new byte[ScanSize]), round), // the regression
            round => latest = new double[500],
        };

        for (int round = 0; round < Rounds; round++)
        {
            foreach (Action<int> step in steps)
                step(round);
        }
        if (arguments.Any())
            Environment.Exit(int.Parse(arguments[0]));
    }

    static void File(Receipt receipt, int round)
    {
        if (round < Kept)
            receipts.Add(receipt);
        try
        {
            if (round < Rejected)
                throw new InvalidOperationException("rejected");
        }
        catch (InvalidOperationException)
        {
        }
    }
}
