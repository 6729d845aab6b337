#include "capture/record/session_reader.h"

enum {
    TRACE_HEADER_SIZE = 102 /* opening a trace cannot be taken up again, so it waits for this */
};

void session_reader_begin(struct session_reader *reader, struct ipc_client *client,
                          const struct eventpipe_request *request,
                          const struct source_options *options, struct continuation then)
{
    *reader = (struct session_reader){.options = *options, .input = {&reader->session.stream}};
    eventpipe_begin(&reader->session, client, request, then);
    reader->session.never_waits = true;
}

void session_reader_deinit(struct session_reader *reader)
{
    source_destroy(TAKE(reader->source));
    input_deinit(&reader->input);
    eventpipe_session_deinit(&reader->session);
    *reader = (struct session_reader){0};
}

struct error *session_reader_open(struct session_reader *reader)
{
    if (backlog_size(&reader->session.backlog) >= TRACE_HEADER_SIZE)
        return nettrace_open_tapped(&reader->input, &reader->options, reader->tap, &reader->source);
    return reader->session.has_ended ? TAKE(reader->session.failure) : AGAIN;
}
