#include "model/event.h"

struct error *event_detach(struct event *event)
{
    const uint8_t *borrowed = event->payload;
    uint8_t *payload;

    event->activity = event->related_activity = NULL;
    event->lent_stack = NULL;
    TRY_ALLOC(event->payload = payload = malloc((size_t)event->size + 1));
    if (event->size > 0)
        memcpy(payload, borrowed, event->size);
    return NULL;
}
