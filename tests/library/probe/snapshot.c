#include <assert.h>

#include "probe.h"

void probe_core(const char *source, struct clrlens_observer *observer)
{
    struct clrlens_core_options options = {sizeof(options), (uint64_t)number("flags"), 0};

    has_failed(clrlens_core_write(pid_of(source), argument("save"), &options, observer));
}

static void print_thread(const struct clrlens_thread *thread)
{
    begin_line("thread");
    number_member("tid", thread->tid);
    number_member("managed_id", thread->managed_id);
    text_member("name", thread->name);
    text_member("state", thread->state);
    text_member("waits_for", thread->waits_for);
    number_member("waits_for_tid", thread->waits_for_tid);
    number_member("deadlocked", thread->is_deadlocked);
    number_member("crashed", thread->has_crashed);
    frames_member(thread->frames);
    end_line();
}

static void print_await(const struct clrlens_await *await)
{
    begin_line("await");
    number_member("count", await->count);
    text_member("waits_for", await->waits_for);
    frames_member(await->frames);
    end_line();
}

static void print_request(const struct clrlens_request *request)
{
    begin_line("request");
    text_member("endpoint", request->endpoint);
    text_member("path", request->path);
    number_member("age_ns", (uint64_t)request->age_ns);
    frames_member(request->frames);
    end_line();
}

void probe_stacks(const char *source, struct clrlens_observer *observer)
{
    struct clrlens_stacks_options options = {
        .size = sizeof(options),
        .flags = (uint64_t)number("flags"),
        .timeout_ms = (uint64_t)number("timeout_ms"),
        .dac = argument("dac"),
    };
    pid_t pid = pid_of(source);
    struct clrlens_stacks *stacks;

    if (has_failed(pid ? clrlens_stacks_collect(pid, &options, observer, &stacks)
                       : clrlens_stacks_load(source, &options, observer, &stacks))) {
        assert(!stacks);
        return;
    }
    for (size_t i = 0; stacks->threads[i]; i++)
        print_thread(stacks->threads[i]);
    for (size_t i = 0; stacks->awaits[i]; i++)
        print_await(stacks->awaits[i]);
    for (size_t i = 0; stacks->requests[i]; i++)
        print_request(stacks->requests[i]);
    for (size_t i = 0; stacks->findings[i]; i++)
        print_finding(stacks->findings[i]);
    clrlens_stacks_free(stacks);
}
