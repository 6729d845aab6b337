#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "probe.h"

/* As the command does, but a real is {"bits": N}, since our locale would write a comma. */
static void print_value(const struct clrlens_value *value)
{
    size_t count = clrlens_value_count(value);
    bool is_struct = clrlens_value_kind(value) == CLRLENS_VALUE_STRUCT;
    union {
        double real;
        uint64_t bits;
    } number = {clrlens_value_real(value)};

    switch (clrlens_value_kind(value)) {
    case CLRLENS_VALUE_NONE:
        fputs("null", stdout);
        break;
    case CLRLENS_VALUE_BOOL:
        fputs(clrlens_value_uint(value) ? "true" : "false", stdout);
        break;
    case CLRLENS_VALUE_INT:
        printf("%" PRId64, clrlens_value_int(value));
        break;
    case CLRLENS_VALUE_UINT:
        printf("%" PRIu64, clrlens_value_uint(value));
        break;
    case CLRLENS_VALUE_REAL:
        printf("{\"bits\":%" PRIu64 "}", number.bits);
        break;
    case CLRLENS_VALUE_ENUM:
    case CLRLENS_VALUE_TEXT:
        print_text(clrlens_value_text(value), count);
        break;
    case CLRLENS_VALUE_BYTES:
        putchar('"');
        for (size_t i = 0; i < count; i++)
            printf("%02x", clrlens_value_bytes(value)[i]);
        putchar('"');
        break;
    case CLRLENS_VALUE_ARRAY:
    case CLRLENS_VALUE_STRUCT:
        putchar(is_struct ? '{' : '[');
        for (size_t i = 0; i < count; i++) {
            const struct clrlens_value *item = clrlens_value_at(value, i);
            const char *name = clrlens_value_name(item);
            fputs(i > 0 ? "," : "", stdout);
            if (is_struct) {
                print_text(name, strlen(name));
                putchar(':');
            }
            print_value(is_struct ? clrlens_value_find(value, name) : item);
        }
        assert(!clrlens_value_at(value, count));
        putchar(is_struct ? '}' : ']');
    }
}

static bool print_event(const struct clrlens_event *event)
{
    const struct clrlens_frame *const *frames = NULL;
    const struct clrlens_value *fields;

    if (has_failed(clrlens_event_fields(event, &fields)) ||
        (number("stacks") && has_failed(clrlens_event_stack(event, &frames))))
        return false;
    begin_line("event");
    printf(",\"time_ns\":%" PRId64, event->time_ns);
    number_member("pid", (uint64_t)event->pid);
    number_member("tid", event->tid);
    text_member("provider", event->provider);
    text_member("event", event->name);
    number_member("id", event->id);
    number_member("level", event->level);
    number_member("lost", event->lost);
    fputs(",\"fields\":", stdout);
    print_value(fields);
    frames_member(frames);
    end_line();
    return true;
}

static void print_info(const struct clrlens_trace_info *info)
{
    begin_line("info");
    text_member("format", info->format);
    number_member("start_utc_ns", (uint64_t)info->start_utc_ns);
    number_member("has_ended", info->has_ended);
    number_member("is_cut", info->is_cut);
    number_member("lost_events", info->lost_events);
    number_member("damaged_parts", info->damaged_parts);
    end_line();
}

static struct clrlens_error *start(const char *source, struct clrlens_observer *observer,
                                   struct clrlens_trace **trace)
{
    uint64_t flags = argument("flags")  ? (uint64_t)number("flags")
                     : number("stacks") ? CLRLENS_TRACE_STACKS
                                        : 0;
    struct clrlens_open_options file = {
        .size = sizeof(file),
        .flags = flags,
        .event = argument("event"),
        .provider = argument("provider"),
        .where = argument("where"),
        .symbols = argument("symbols"),
        .manifest = argument("manifest"),
    };
    struct clrlens_attach_options live = {
        .size = sizeof(live),
        .flags = flags,
        .event = argument("event"),
        .providers = argument("providers"),
        .profile = argument("profile"),
        .where = argument("where"),
        .symbols = argument("symbols"),
        .buffersize = (uint64_t)number("buffersize"),
        .timeout_ms = (uint64_t)number("timeout_ms"),
    };

    return pid_of(source) ? clrlens_trace_attach(pid_of(source), &live, observer, trace)
                          : clrlens_trace_open(source, &file, observer, trace);
}

static void say(const char *what)
{
    begin_line(what);
    end_line();
    fflush(stdout);
}

/* `wait` is the timeout of each call, and `most` how many events to take before it closes. */
void probe_events(const char *source, struct clrlens_observer *observer)
{
    int timeout_ms = argument("wait") ? (int)number("wait") : -1;
    int64_t left = number("most") ?: INT64_MAX;
    const struct clrlens_event *event;
    struct clrlens_trace *trace;
    bool is_quiet = false;

    if (has_failed(start(source, observer, &trace))) {
        assert(!trace);
        return;
    }
    offer_to_stop(trace);
    say("started");
    while (left > 0 && !has_failed(clrlens_trace_next(trace, timeout_ms, &event))) {
        if (event ? !print_event(event) : clrlens_trace_get_info(trace)->has_ended)
            break;
        if (!event && !is_quiet)
            say("quiet");
        is_quiet = !event;
        left -= event != NULL;
    }
    print_info(clrlens_trace_get_info(trace));
    if (clrlens_trace_get_info(trace)->has_ended)
        assert(!clrlens_trace_next(trace, -1, &event) && !event);
    offer_to_stop(NULL);
    clrlens_trace_close(trace);
}
