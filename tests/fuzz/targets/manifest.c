/* An instrumentation manifest. Whatever follows a form feed is a payload for its events. */
#include "formats/etl/manifest.h"

#include "support/fuzz.h"

void fuzz(struct cursor input)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(descriptions_deinit) struct descriptions descriptions = {&arena};
    CLEANUP(buffer_deinit) struct buffer json = {0};

    if (!succeeds(manifest_read(take_until(&input, "\f"), BY_USER, &descriptions)))
        return;
    vec_for_each (description, &descriptions.items) {
        struct event_type type = {.layout = description->layout};
        struct event event = {&type, .payload = input.at, .size = (uint32_t)cursor_left(&input),
                              .pointer_size = 8};

        require(strlen(description->provider) > 0);
        require(!description->name || strlen(description->name) > 0);
        render_fields(&event, &json);
        type.is_built_in = true; /* which keeps the fields that fit, though the rest does not */
        render_fields(&event, &json);
    }
}
