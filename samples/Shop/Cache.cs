using System.Collections.Generic;

namespace Shop;

/// <summary>The leak: sessions are remembered, and nothing ever expires them.</summary>
static class Cache
{
    static readonly Dictionary<string, Session> sessions = [];

    public static void Remember(Session session)
    {
        lock (sessions)
            sessions[session.Token] = session;
    }

    public static int Count()
    {
        lock (sessions)
            return sessions.Count;
    }
}
