/* The table on standard output, as --format, --top and --fail-if ask for it. */
#pragma once

#include "base/outfile.h"
#include "base/pin.h"
#include "cli/gate.h"

enum table_format {
    FORMAT_TEXT,
    FORMAT_JSONL,
    FORMAT_CSV,
    FORMAT_XML
};

struct print_settings {
    enum table_format format;
    size_t top; /* 0 if not given */
    struct gate_conditions fail_if;
};

extern const struct flag print_flags[];

/* The same for a table of events, which may also be XML. */
extern const struct flag event_print_flags[];

/* Zero-initialised, it may be deinitialised. */
struct printer {
    struct outfile file;
    struct table *table; /* the renderer, or a gate in front of it */
    struct table *renderer;
    struct table *gate;
    struct pin pin;
};

MUST_USE struct error *printer_init(struct printer *printer, const struct print_settings *settings);
void printer_deinit(struct printer *printer);

typedef struct error *table_writer(void *context, struct table *table);

/*
 * For an answer that can be written twice. With a gate, people still get their sentences, which
 * they do not from a printer's own table.
 */
MUST_USE struct error *printer_write(const struct print_settings *settings, table_writer *writer,
                                     void *context);

struct report;
MUST_USE struct error *print_report(struct report *report, const struct print_settings *settings);
