/*
 * Makes events of ETW's records, from a file or from a live session.
 *
 *     records in time order ──▶ types and owners ──▶ stack joiner ──▶ translator
 */
#pragma once

#include "formats/etl/manifest.h"
#include "formats/etl/stacks.h"
#include "formats/etl/translator.h"

struct etl_decoder;

/* Gives a record that is valid until the next call, or NULL at the end, or AGAIN. */
typedef struct error *record_supplier(struct etl_decoder *decoder, const struct etl_record **record,
                                      uint32_t *cpu);

/* Whoever supplies the records embeds it, and fills in the session and the three after that. */
struct etl_decoder {
    record_supplier *supply;
    struct source_options options;
    struct etl_session session;
    struct descriptions descriptions;
    struct embedded_manifests embedded;
    struct etl_machine machine;
    struct record_types types;
    struct stack_joiner joiner;
    struct translator translator;
    struct event event;
    int64_t latest;       /* of the events given */
    uint64_t late_events; /* came after later ones, and took their time */
    bool has_read_all;
};

void etl_decoder_init(struct etl_decoder *decoder, const struct source_options *options,
                      record_supplier *supply);
void etl_decoder_deinit(struct etl_decoder *decoder);

/* Before the first event. `manifests` may be NULL. */
MUST_USE struct error *etl_decoder_begin(struct etl_decoder *decoder,
                                         const struct manifests *manifests);

/* As source_next(). It passes AGAIN on, and may then be called again. */
MUST_USE struct error *etl_decoder_next(struct etl_decoder *decoder, const struct event **event);

/* After the last event. */
void etl_decoder_warn_of_stacks(const struct etl_decoder *decoder, struct observer *observer);
