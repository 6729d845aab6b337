using Serilog.Context;

namespace Orders;

/// <summary>It is on the stack of every request, and to blame for none.</summary>
public class CorrelationMiddleware(RequestDelegate next)
{
    public async Task InvokeAsync(HttpContext context)
    {
        context.Response.Headers["Correlation-Id"] = context.TraceIdentifier;
        using (LogContext.PushProperty("CorrelationId", context.TraceIdentifier))
            await next(context);
    }
}
