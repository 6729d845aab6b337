using System;
using System.Runtime.CompilerServices;
using Microsoft.AspNetCore.Http;

namespace Shop;

sealed class PaymentDeclinedException(string message) : Exception(message);

static class Checkout
{
    /// <summary>Throws and catches one exception, and answers 402, unless given a card.</summary>
    public static IResult Pay(string card = "")
    {
        try
        {
            Charge(card);
            return Results.Text("paid");
        }
        catch (PaymentDeclinedException declined)
        {
            return Results.Text(declined.Message, statusCode: StatusCodes.Status402PaymentRequired);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Charge(string card)
    {
        if (card.Length == 0)
            throw new PaymentDeclinedException("no card was given");
    }
}
