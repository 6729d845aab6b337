#include "analysis/blame.h"

#include "support/test.h"

#define START "System.Runtime.CompilerServices.AsyncTaskMethodBuilder.Start"
#define WORKER "System.Threading.PortableThreadPool.WorkerThread.WorkerThreadStart"
#define DISPATCH "System.Threading.ThreadPoolWorkQueue.Dispatch"

struct sketch {
    struct frame_table frames;
    uint32_t ids[16];
    struct frame_stack stack;
};

static void sketch_deinit(struct sketch *sketch)
{
    frame_table_deinit(&sketch->frames);
}

/* Leaf first. The user's names begin with "My.". */
static void draw(struct sketch *sketch, const char *const *names)
{
    sketch->stack = (struct frame_stack){sketch->ids};
    for (; *names; names++) {
        struct frame frame = {*names, .kind = FRAME_MANAGED,
                              .owner = strncmp(*names, "My.", 3) ? OWNER_PACKAGE : OWNER_USER};
        assert_ok(frame_intern(&sketch->frames, frame, &sketch->ids[sketch->stack.depth++]));
    }
}

#define ASK(question, ...)                                                                         \
    (draw(&sketch, (const char *[]){__VA_ARGS__, NULL}), question(&sketch.frames, sketch.stack))

static const char *blamed(const struct frame_table *frames, struct frame_stack stack)
{
    size_t index = stack_blame(frames, stack);

    return index < stack.depth ? frame_get(frames, stack.frames[index])->name : "nobody";
}

TEST(the_innermost_frame_of_the_user_answers_for_its_libraries)
{
    CLEANUP(sketch_deinit) struct sketch sketch = {0};

    assert_string_equal(
        ASK(blamed, "Regex.Scan", "My.Check", "My.Action", "Log.RequestMiddleware.Invoke"),
        "My.Check");
    assert_string_equal(ASK(blamed, "Sha.Hash", "My.AuthMiddleware.Invoke"),
                        "My.AuthMiddleware.Invoke");
    assert_string_equal(ASK(blamed, "Regex.Scan", DISPATCH), "nobody");
}

TEST(what_only_wraps_is_not_blamed)
{
    CLEANUP(sketch_deinit) struct sketch sketch = {0};

    assert_string_equal(ASK(blamed, "Json.Write", "Log.RequestMiddleware.<Invoke>d__1.MoveNext",
                            "My.Program.<Main>b__0"),
                        "nobody");
    assert_string_equal(ASK(blamed, "Json.Write",
                            "Microsoft.AspNetCore.Mvc.Infrastructure.ResourceInvoker.Next",
                            "My.Filter.OnResult"),
                        "nobody");
    assert_string_equal(
        ASK(blamed, "Json.Write", "dynamicClass.lambda_method3", "My.TenantMiddleware.Invoke"),
        "nobody");
    assert_string_equal(ASK(blamed, "Microsoft.AspNetCore.Mvc.Routing.Factory.<>c.<Create>b__0",
                            "My.Inner.Invoke", "My.Outer.Invoke"),
                        "nobody");
    assert_string_equal(ASK(blamed, "System.Net.Http.SocketsHttpHandler.SendAsync",
                            "My.Retry.<SendAsync>d__1.MoveNext", START, "My.Retry.SendAsync",
                            "System.Net.Http.HttpClient.SendAsync", "My.Client.SendAsync"),
                        "My.Client.SendAsync");
}

TEST(a_middleware_is_known_by_its_caller)
{
    CLEANUP(sketch_deinit) struct sketch sketch = {0};
    const char *stub = "dynamicClass.lambda_method3", *lambda = "My.Program.<Main>b__0";
    const char *server = "Microsoft.AspNetCore.Server.Kestrel.HttpProtocol.ProcessRequests";

    assert_string_equal(ASK(blamed, "Json.Write", stub, "My.Use.MoveNext", START, lambda, server),
                        "nobody");
    assert_true(ASK(stack_may_hide_user, "Json.Write", stub, lambda, server));

    /* An endpoint may call a compiled expression too. */
    assert_string_equal(ASK(blamed, stub, lambda, "dynamicClass.lambda_method1", server), lambda);
    assert_string_equal(
        ASK(blamed, stub, lambda, "Microsoft.AspNetCore.Routing.EndpointMiddleware.Invoke"),
        lambda);
}

TEST(the_cost_of_the_recording_is_known)
{
    CLEANUP(sketch_deinit) struct sketch sketch = {0};

    assert_true(ASK(stack_writes_event,
                    "System.Diagnostics.Tracing.EventPipeEventProvider.EventWriteTransfer",
                    "System.Diagnostics.Tracing.EventSource.WriteEvent", "My.Job"));
    assert_false(ASK(stack_writes_event, "My.Listener.OnEventWritten",
                     "System.Diagnostics.Tracing.EventSource.WriteEvent", "My.Job"));
}

TEST(whoever_completes_a_task_does_not_answer_for_its_continuations)
{
    CLEANUP(sketch_deinit) struct sketch sketch = {0};

    assert_string_equal(
        ASK(blamed, "Json.Write", "System.Threading.Tasks.Task.RunContinuations", "My.Action"),
        "nobody");
}

TEST(a_worker_is_idle_until_it_runs_something)
{
    CLEANUP(sketch_deinit) struct sketch sketch = {0};

    assert_true(ASK(stack_is_idle_worker, "System.Threading.LowLevelSpinWaiter.Wait", WORKER));
    assert_false(ASK(stack_is_pool_work, "System.Threading.LowLevelSpinWaiter.Wait", WORKER));
    assert_true(
        ASK(stack_is_pool_work, "System.Threading.Thread.Sleep", "My.Job", DISPATCH, WORKER));
    assert_false(ASK(stack_is_idle_worker, "System.Threading.Thread.Sleep"));
}

TEST(a_wait_is_known_by_the_frames_inside_the_users)
{
    CLEANUP(sketch_deinit) struct sketch sketch = {0};

    assert_int_equal(ASK(stack_wait_kind, "System.Threading.WaitHandle.WaitOne",
                         "System.Threading.Lock.TryEnterSlow", "My.Job"),
                     WAIT_FOR_LOCK);
    assert_int_equal(ASK(stack_wait_kind, "System.Threading.Monitor.Wait",
                         "System.Threading.Tasks.Task.InternalWait", "My.Job"),
                     WAIT_FOR_TASK);
    assert_int_equal(ASK(stack_wait_kind, "System.Threading.Thread.Sleep", "My.Job",
                         "System.Threading.Tasks.Task.InternalWait"),
                     WAIT_OTHER);
    assert_int_equal(ASK(stack_wait_kind, "System.Threading.Thread.SpinWait", "My.Job"),
                     WAIT_UNKNOWN);
}

RUN_TESTS(cmocka_unit_test(the_innermost_frame_of_the_user_answers_for_its_libraries),
          cmocka_unit_test(what_only_wraps_is_not_blamed),
          cmocka_unit_test(a_middleware_is_known_by_its_caller),
          cmocka_unit_test(the_cost_of_the_recording_is_known),
          cmocka_unit_test(whoever_completes_a_task_does_not_answer_for_its_continuations),
          cmocka_unit_test(a_worker_is_idle_until_it_runs_something),
          cmocka_unit_test(a_wait_is_known_by_the_frames_inside_the_users))
