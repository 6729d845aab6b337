using System;
using System.Diagnostics.Tracing;
using System.Linq;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Workloads;

/// <summary>
/// <c>phases</c>: marks its work with pairs of events, nested and overlapping, and causes something
/// for every metric, partly under a name that is awkward in any format.
/// </summary>
sealed class Phases : Scenario
{
    const string Awkward = "a;b \"c\"\n'); DROP TABLE events; -- é";

    [EventSource(Name = "Workloads-Phases")]
    sealed class Log : EventSource
    {
        [Event(1)]
        public void OrderStart(int Number, string Note) => WriteEvent(1, Number, Note);

        [Event(2)]
        public void OrderStop() => WriteEvent(2);

        [Event(3)]
        public void PaymentStart() => WriteEvent(3);

        [Event(4)]
        public void PaymentStop() => WriteEvent(4);

        [Event(5)]
        public void DeliveryStart(int Milliseconds) => WriteEvent(5, Milliseconds);

        [Event(6)]
        public void DeliveryStop(int Milliseconds) => WriteEvent(6, Milliseconds);

        [Event(7)]
        public void ShiftStart() => WriteEvent(7);
    }

    readonly Log log = new();
    readonly Troubles troubles = new();

    public override void Start(Arguments arguments)
    {
        Action refuse = AwkwardThrower();
        for (int number = 0; number < 5; number++)
        {
            log.OrderStart(number, Awkward);
            log.PaymentStart();
            Catch(refuse);
            log.PaymentStop();
            foreach (string trouble in new[] { "large", "induce", "contend" })
                troubles.Obey(trouble, arguments);
            log.OrderStop();
        }
        Task.WaitAll(new[] { 10, 60, 30 }.Select(Deliver).ToArray());
        for (long until = Environment.TickCount64 + 300; Environment.TickCount64 < until;)
            troubles.Obey("spin", arguments);
        log.ShiftStart();
        GC.KeepAlive(refuse);
    }

    /// <summary>It starts on the caller's thread, and stops on one of the pool.</summary>
    async Task Deliver(int milliseconds)
    {
        log.DeliveryStart(milliseconds);
        await Task.Yield();
        Thread.Sleep(milliseconds);
        log.DeliveryStop(milliseconds);
    }

    static Action AwkwardThrower()
    {
        var method = new DynamicMethod(Awkward, null, null, typeof(Phases).Module);
        method.GetILGenerator().ThrowException(typeof(TimeoutException));
        return (Action)method.CreateDelegate(typeof(Action));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Catch(Action action)
    {
        try { action(); }
        catch (TimeoutException) { }
    }
}
