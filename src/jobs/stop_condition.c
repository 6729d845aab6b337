#include "jobs/stop_condition.h"

#include "base/buffer.h"
#include "base/wording.h"
#include "clr/task_names.h"

static struct error *add_event(struct filter *filter, const char *provider, const char *name)
{
    CLEANUP(buffer_deinit) struct buffer ours = {0};

    clr_append_task_name(&ours, provider, name);
    TRY(buffer_check(&ours));
    return filter_add_events(filter, buffer_string(&ours));
}

static void append_quoted(struct buffer *out, const char *text)
{
    buffer_putc(out, '"');
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            buffer_putc(out, '\\');
        buffer_putc(out, *text);
    }
    buffer_putc(out, '"');
}

static struct error *add_payload(struct filter *filter, const char *pairs)
{
    CLEANUP(free_pointer) char *copy = strdup(pairs);
    CLEANUP(buffer_deinit) struct buffer expression = {0};

    TRY_ALLOC(copy);
    for (char *rest = copy; rest;) {
        char *value = strsep(&rest, ",");
        const char *field = strsep(&value, ":");
        if (!value || !*field)
            return error_usage(reword("the stopping event's payload: '%s' is not FIELD:VALUE"),
                               field);
        append_quoted(&expression, field);
        buffer_puts(&expression, " == ");
        append_quoted(&expression, value);
        buffer_puts(&expression, rest ? " && " : "");
    }
    TRY(buffer_check(&expression));
    return filter_add_condition(filter, buffer_string(&expression));
}

struct error *stop_condition_create(const struct stop_settings *settings,
                                    const struct catalog *catalog, struct filter **filter)
{
    if (settings->payload && !settings->event)
        return error_usage(reword("the stopping event's payload needs its name"));
    if (settings->event && !settings->provider)
        return error_usage(reword("the stopping event's name needs its provider"));
    if (!settings->expression && !settings->provider)
        return NULL;

    TRY(filter_create(catalog, filter));
    if (settings->expression)
        TRY(error_context(filter_add_condition(*filter, settings->expression),
                          reword("the condition to stop")));
    if (settings->provider)
        TRY(filter_add_providers(*filter, settings->provider));
    if (settings->event)
        TRY(add_event(*filter, settings->provider, settings->event));
    return settings->payload ? add_payload(*filter, settings->payload) : NULL;
}
