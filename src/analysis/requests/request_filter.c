#include "analysis/requests/request_filter.h"

#include "analysis/filter/filter.h"

static const struct field fields[] = {
    {"method", FIELD_STRING8},  {"path", FIELD_STRING8}, {"endpoint", FIELD_STRING8},
    {"duration_ms", FIELD_F64}, {"status", FIELD_U32},   {"calls", FIELD_U64},
};

static const struct event_type whole_request = {
    .provider = ASPNET_HOSTING,
    .name = "RequestStart",
    .id = 3,
    .layout = {fields, ARRAY_SIZE(fields)},
};

static void append_text(struct buffer *payload, const struct buffer *text)
{
    buffer_puts(payload, buffer_string(text));
    buffer_putc(payload, '\0');
}

struct error *request_filter_test(struct request_filter *filter, const struct request *request,
                                  bool *is_picked)
{
    double duration = (double)elapsed(request->start, request->end) / MILLISECOND;
    struct buffer *payload = &filter->payload;

    *is_picked = true;
    if (!filter->trace->filter)
        return NULL;
    if (!filter->type)
        TRY(catalog_add_type(filter->trace->catalog, &whole_request, &filter->type));
    buffer_clear(payload);
    append_text(payload, &request->method);
    append_text(payload, &request->path);
    append_text(payload, &request->endpoint);
    buffer_append(payload, &duration, sizeof(duration));
    buffer_u32(payload, request->status);
    buffer_u64(payload, request->calls.count);
    TRY(buffer_check(payload));

    const struct event event = {
        .type = filter->type,
        .time = request->start,
        .tid = request->tid,
        .process = request->process,
        .size = (uint32_t)payload->size,
        .payload = (const uint8_t *)payload->data,
        .activity = &request->activity,
    };
    return filter_test(filter->trace->filter, &event, is_picked);
}

void request_filter_deinit(struct request_filter *filter)
{
    buffer_deinit(&filter->payload);
}
