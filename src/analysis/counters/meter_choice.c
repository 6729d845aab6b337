#include "analysis/counters/meter_choice.h"

#include <strings.h>

#include "clr/runtimes.h"

void meter_choice_deinit(struct meter_choice *choice)
{
    interner_deinit(&choice->discovered);
}

/* The session for Meters is not taken from other tools where it could bring nothing. */
static bool may_be_meter(const struct meter_choice *choice, const struct counter_selector *selector)
{
    return !selector->skips_meter && (runtime_has(choice->runtime_major, RUNTIME_HAS_OWN_METER) ||
                                      strcasecmp(selector->provider, RUNTIME_COUNTERS) != 0);
}

static bool needs_discovery(const struct meter_choice *choice,
                            const struct counter_selector *selector)
{
    const char *wildcard = strpbrk(selector->provider, "*?");
    bool is_prefix = wildcard && strcmp(wildcard, "*") == 0 && !selector->name;

    return may_be_meter(choice, selector) && wildcard &&
           !(is_prefix && runtime_has(choice->runtime_major, RUNTIME_TAKES_METER_PREFIXES));
}

/* A glob of instruments takes their whole Meter, and is applied to what comes. */
static void append_name(struct buffer *out, const char *meter,
                        const struct counter_selector *selector)
{
    buffer_puts(out, meter);
    if (selector->name && !is_glob(selector->name))
        buffer_printf(out, "\\%s", selector->name);
}

void meter_choice_append_known(const struct meter_choice *choice, struct buffer *names)
{
    vec_for_each (selector, &choice->counters->selectors.all) {
        if (!may_be_meter(choice, selector) || needs_discovery(choice, selector))
            continue;
        buffer_puts(names, names->size > 0 ? "," : "");
        append_name(names, selector->provider, selector);
    }
}

bool meter_choice_needs_discovery(const struct meter_choice *choice)
{
    vec_for_each (selector, &choice->counters->selectors.all) {
        if (needs_discovery(choice, selector))
            return true;
    }
    return false;
}

static struct error *try_instrument(struct meter_choice *choice,
                                    const struct instrument *instrument, struct buffer *names)
{
    const struct counter_selector *selector = counter_selectors_find(
        &choice->counters->selectors, instrument->provider, instrument->name, true);
    uint32_t known = interner_count(&choice->discovered), id;
    CLEANUP(buffer_deinit) struct buffer name = {0};

    /* These characters would end the name, or the argument by which it reaches the runtime. */
    if (!instrument->is_from_meter || !selector || !needs_discovery(choice, selector) ||
        strpbrk(instrument->provider, ",;=\"\\"))
        return NULL;
    append_name(&name, instrument->provider, selector);
    TRY(buffer_check(&name));
    TRY(intern_string(&choice->discovered, buffer_string(&name), &id));
    if (id == known)
        buffer_printf(names, "%s%s", names->size > 0 ? "," : "", buffer_string(&name));
    return buffer_check(names);
}

struct error *meter_choice_append_new(struct meter_choice *choice, struct buffer *names)
{
    const struct instruments *instruments = &choice->counters->instruments;

    while (choice->tried_instruments < instruments->all.count)
        TRY(try_instrument(choice, &instruments->all.items[choice->tried_instruments++], names));
    return NULL;
}
