using System;
using System.Runtime.CompilerServices;

namespace Shop;

static class Accounts
{
    // Not inlined, so that it has a frame of its own in every profile.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static string LogIn(string user = "guest")
    {
        var session = new Session(Guid.NewGuid().ToString("N"), user);
        Cache.Remember(session);
        return session.Token;
    }
}
