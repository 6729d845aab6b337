#include "capture/record/session_pair.h"

#include "base/clock.h"

static struct error *refill(struct paired_session *session)
{
    if (session->head || session->has_ended)
        return NULL;
    struct error *error = session_reader_next(session->reader, &session->head);
    session->has_ended = !error && !session->head;
    if (error)
        session->head = NULL;
    return error == AGAIN ? NULL : error;
}

/* Both count on the runtime's clock. */
static int64_t head_time(const struct session_pair *pair, const struct paired_session *session)
{
    uint64_t lag = (uint64_t)session->reader->source->info.start_clock -
                   (uint64_t)pair->sessions[0].reader->source->info.start_clock;

    return session->head->time + MIN(MAX((int64_t)lag, -HOUR), HOUR);
}

static bool is_complete_until(const struct paired_session *session, int64_t time)
{
    int64_t now = clock_monotonic();

    return session->has_ended ||
           (now - session->reader->session.heard_at > QUIET_TIME && time <= now - GREATEST_DELAY);
}

struct error *session_pair_next(struct session_pair *pair, int64_t time_zero,
                                const struct event **event)
{
    struct paired_session *first = &pair->sessions[0], *second = &pair->sessions[1];

    *event = NULL;
    TRY(refill(first) ?: refill(second));
    if (!first->head && !second->head)
        return first->has_ended && second->has_ended ? NULL : AGAIN;

    bool is_first = !second->head || (first->head && first->head->time <= head_time(pair, second));
    struct paired_session *next = is_first ? first : second, *other = is_first ? second : first;
    int64_t time = head_time(pair, next);
    if (!other->head && !is_complete_until(other, time_zero + time))
        return AGAIN;
    pair->event = *TAKE(next->head);
    pair->event.time = time;
    *event = &pair->event;
    return NULL;
}
