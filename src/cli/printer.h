/* The table on standard output, as --format and --top ask for it. */
#pragma once

#include "base/outfile.h"
#include "base/pin.h"
#include "cli/flags.h"
#include "model/table.h"

enum table_format {
    FORMAT_TEXT,
    FORMAT_JSONL,
    FORMAT_CSV,
    FORMAT_XML
};

struct print_settings {
    enum table_format format;
    size_t top; /* 0 if not given */
};

extern const struct flag print_flags[];

/* The same for a table of events, which may also be XML. */
extern const struct flag event_print_flags[];

/* Zero-initialised, it may be deinitialised. */
struct printer {
    struct outfile file;
    struct table *table;
    struct pin pin;
};

MUST_USE struct error *printer_init(struct printer *printer, const struct print_settings *settings);
void printer_deinit(struct printer *printer);
