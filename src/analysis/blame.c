#include "analysis/blame.h"

#include "base/match.h"
#include "model/process_state.h"
#include "symbols/stubs/targets.h"

static const struct frame *frame_at(const struct frame_table *frames, struct frame_stack stack,
                                    size_t index)
{
    return frame_get(frames, stack.frames[index]);
}

bool frame_is_pipeline(const struct frame *frame)
{
    static const char *const dispatchers[] = {
        "Microsoft.AspNetCore.Mvc.Infrastructure.*Invoker.*",
        "Microsoft.AspNetCore.Mvc.Infrastructure.ActionMethodExecutor.*",
        "Microsoft.AspNetCore.Http.RequestDelegateFactory.*Execute*",
        "Microsoft.AspNetCore.Http.RequestDelegateFactory.*HandleRequest*",
        NULL,
    };
    const char *name = frame->runtime_name;

    if (frame->owner == OWNER_USER || frame->kind != FRAME_MANAGED)
        return false;
    for (const char *at = name; (at = strchr(at, 'M')); at++) {
        if (at[1] == 'i' &&
            (starts_with(at, "Middleware.Invoke") || starts_with(at, "Middleware.<Invoke")))
            return true;
    }
    return starts_with(name, "Microsoft.AspNetCore.") && glob_match_any(dispatchers, name);
}

/* A continuation runs on the stack of whoever completed its task. */
static bool runs_continuations(const struct frame *frame)
{
    static const char *const runners[] = {
        "System.Threading.Tasks.Task.RunContinuations",
        "System.Threading.Tasks.*AwaitTaskContinuation.Run*",
        "System.Threading.Tasks.Sources.ManualResetValueTaskSourceCore*.SignalCompletion",
        NULL,
    };

    return starts_with(frame->runtime_name, "System.Threading.Tasks.") &&
           glob_match_any(runners, frame->runtime_name);
}

static bool is_stub(const struct frame *frame)
{
    return starts_with(frame->runtime_name, DYNAMIC_TYPE "." STUB_NAME);
}

/* Whatever its name, it is one if ASP.NET Core calls it on the way to an endpoint. */
static bool is_middleware(const struct frame_table *frames, struct frame_stack stack, size_t index)
{
    static const char *const endpoints[] = {"*.EndpointMiddleware.*",
                                            "*.RequestDelegateFactory.*",
                                            "*.Mvc.*",
                                            "*.SignalR.*",
                                            "*.Components.*",
                                            NULL};

    if (strstr(frame_at(frames, stack, index)->runtime_name, "Middleware."))
        return true;
    while (++index < stack.depth) {
        const struct frame *caller = frame_at(frames, stack, index);
        if (caller->owner != OWNER_USER &&
            !starts_with(caller->runtime_name, "System.Runtime.CompilerServices."))
            return starts_with(caller->runtime_name, "Microsoft.AspNetCore.") &&
                   !glob_match_any(endpoints, caller->runtime_name);
    }
    return false;
}

bool stack_is_in_middleware(const struct frame_table *frames, struct frame_stack stack)
{
    return stack.depth > 0 && is_middleware(frames, stack, 0);
}

/*
 * With the pipeline inlined into it, a middleware calls an endpoint's delegate itself. And a core
 * may lack the names of the pipeline's methods.
 */
static bool calls_endpoint(const struct frame_table *frames, struct frame_stack stack, size_t index)
{
    const struct frame *callee = frame_at(frames, stack, index - 1);

    if (is_stub(callee) ||
        (callee->kind == FRAME_LABEL && strcmp(callee->runtime_name, UNKNOWN_ASYNC_LABEL) == 0))
        return is_middleware(frames, stack, index);
    return callee->owner != OWNER_USER &&
           glob_match("Microsoft.AspNetCore.*>b__*", callee->runtime_name);
}

/* A handler of HttpClient that calls the next. */
static bool only_forwards(const struct frame *frame, const struct frame *callee)
{
    return strstr(callee->runtime_name, "Handler.Send") && strstr(frame->runtime_name, "Send");
}

/* The compiler's stub, which starts an async method that is on the stack already. */
static bool only_starts(const struct frame *callee)
{
    return glob_match("System.Runtime.CompilerServices.Async*MethodBuilder*.Start",
                      callee->runtime_name);
}

static size_t blame_from(const struct frame_table *frames, struct frame_stack stack, size_t first)
{
    bool has_passed_user = first > 0;

    for (size_t i = first; i < stack.depth; i++) {
        const struct frame *frame = frame_at(frames, stack, i);
        const struct frame *callee = i > 0 ? frame_at(frames, stack, i - 1) : NULL;
        if (frame->owner != OWNER_USER || frame->kind != FRAME_MANAGED) {
            if (frame_is_pipeline(frame) || runs_continuations(frame))
                break;
        } else if (callee && calls_endpoint(frames, stack, i)) {
            break;
        } else if (callee &&
                   (only_forwards(frame, callee) || (has_passed_user && only_starts(callee)))) {
            has_passed_user = true;
        } else {
            return i;
        }
    }
    return stack.depth;
}

size_t stack_blame(const struct frame_table *frames, struct frame_stack stack)
{
    return blame_from(frames, stack, 0);
}

size_t stack_blame_beyond(const struct frame_table *frames, struct frame_stack stack, size_t index)
{
    return blame_from(frames, stack, index + 1);
}

bool stack_may_hide_user(const struct frame_table *frames, struct frame_stack stack)
{
    for (size_t i = 0; i < stack.depth; i++) {
        const struct frame *frame = frame_at(frames, stack, i);
        bool calls_stub = i > 0 && is_stub(frame_at(frames, stack, i - 1));
        if (frame_is_pipeline(frame) || (frame->owner == OWNER_USER && calls_stub))
            return calls_stub;
        if (frame->kind == FRAME_UNNAMED ||
            (frame->kind == FRAME_MANAGED && frame->owner == OWNER_UNKNOWN))
            return true;
    }
    return false;
}

size_t stack_find(const struct frame_table *frames, struct frame_stack stack,
                  const char *const *globs)
{
    size_t index = 0;

    while (index < stack.depth &&
           !glob_match_any(globs, frame_at(frames, stack, index)->runtime_name))
        index++;
    return index;
}

static bool is_worker(const struct frame_table *frames, struct frame_stack stack)
{
    static const char *const starts[] = {"System.Threading.PortableThreadPool.WorkerThread.*",
                                         "System.Threading.ThreadPoolWorkQueue.Dispatch*", NULL};

    return stack_find(frames, stack, starts) < stack.depth;
}

bool stack_is_idle_worker(const struct frame_table *frames, struct frame_stack stack)
{
    for (size_t i = 0; i < stack.depth; i++) {
        const struct frame *frame = frame_at(frames, stack, i);
        if (frame->kind == FRAME_MANAGED && !starts_with(frame->runtime_name, "Interop.") &&
            !starts_with(frame->runtime_name, "System.Threading."))
            return false;
    }
    return is_worker(frames, stack);
}

bool stack_writes_event(const struct frame_table *frames, struct frame_stack stack)
{
    static const char *const writers[] = {"System.Diagnostics.Tracing.EventPipe*", NULL};

    return stack_find(frames, stack, writers) < stack.depth;
}

bool stack_is_connection(const struct frame_table *frames, struct frame_stack stack)
{
    static const char *const transports[] = {"System.Net.WebSockets.*",
                                             "Microsoft.AspNetCore.Http.Connections.*", NULL};

    return stack_find(frames, stack, transports) < stack.depth;
}

bool stack_is_pool_work(const struct frame_table *frames, struct frame_stack stack)
{
    if (stack.depth > 0 && frame_at(frames, stack, stack.depth - 1)->kind == FRAME_LABEL)
        return true;
    return is_worker(frames, stack) && !stack_is_idle_worker(frames, stack);
}

enum wait_kind stack_wait_kind(const struct frame_table *frames, struct frame_stack stack)
{
    static const char *const locks[] = {"System.Threading.Monitor.*Enter*",
                                        "System.Threading.Lock.*Enter*",
                                        "System.Threading.ReaderWriterLockSlim.*Enter*", NULL};
    static const char *const tasks[] = {"System.Threading.Tasks.Task.SpinThenBlockingWait",
                                        "System.Threading.Tasks.Task.InternalWait*",
                                        "System.Threading.Tasks.Task.WaitA??Core", NULL};
    static const char *const others[] = {
        "System.Threading.*.*Wait*",     "System.Threading.*.Sleep*",
        "System.Threading.Thread.Join*", "System.Net.Sockets.SocketAsyncEngine.EventLoop",
        "Interop.Sys.WaitFor*",          NULL};

    stack.depth = stack_blame(frames, stack);
    if (stack_find(frames, stack, locks) < stack.depth)
        return WAIT_FOR_LOCK;
    if (stack_find(frames, stack, tasks) < stack.depth)
        return WAIT_FOR_TASK;

    /* Further out, these would match the callers of a continuation. */
    size_t leaf = 0;
    while (leaf < stack.depth && frame_at(frames, stack, leaf)->kind != FRAME_MANAGED)
        leaf++;
    if (leaf == stack.depth || strstr(frame_at(frames, stack, leaf)->runtime_name, ".SpinWait"))
        return WAIT_UNKNOWN;
    return stack_find(frames, stack, others) == leaf ? WAIT_OTHER : WAIT_UNKNOWN;
}
