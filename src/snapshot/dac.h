/* Questions to the DAC, the runtime's own library for reading its memory. See dac_protocol.h. */
#pragma once

#include "base/observer.h"
#include "snapshot/dac_file.h"
#include "snapshot/dac_protocol.h"

/* The text is UTF-8, and is borrowed for the call. A visitor must ask no question. */
typedef struct error *dac_visitor(void *context, const struct dac_record *record, const char *text);

/* Whoever answers embeds it. After an error it may only be destroyed. */
struct dac {
    struct error *(*ask)(struct dac *dac, struct dac_question question, dac_visitor *visit,
                         void *context);
    void (*destroy)(struct dac *dac);
};

/*
 * Runs the file in a helper process, on the memory, which it borrows. An answer that makes no
 * progress for `timeout` is an error, and so is a crash.
 */
MUST_USE struct error *dac_start(const struct dac_file *file, struct memory *memory,
                                 int64_t timeout, struct observer *observer, struct dac **dac);

/* Gives the visitor each record of a DAC_SENDS_RECORDS. */
MUST_USE struct error *dac_visit_records(struct cursor records, dac_visitor *visit, void *context);
