using System;
using System.Collections.Generic;

namespace Shop;

sealed class Session(string token, string user)
{
    public readonly string Token = token;
    public readonly string User = user;
    public readonly DateTime Started = DateTime.UtcNow;
    public readonly List<Product> Basket = [];
    public readonly byte[] State = new byte[2048];
}
