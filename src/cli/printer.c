#include "cli/printer.h"

#include "cli/console.h"
#include "output/render.h"

static const char *const format_names[] = {"text", "jsonl", "csv", NULL};
static const char *const event_format_names[] = {"text", "jsonl", "csv", "xml", NULL};

const struct flag print_flags[] = {
    {"format", 0, "FORMAT", flag_choice, offsetof(struct print_settings, format),
     "text (the default), jsonl or csv; the last two give every row", format_names},
    {"top", 0, "N", flag_limit, offsetof(struct print_settings, top),
     "how many rows text shows; 0 for all"},
    {0},
};

const struct flag event_print_flags[] = {
    {"format", 0, "FORMAT", flag_choice, offsetof(struct print_settings, format),
     "text (the default), jsonl, csv or xml", event_format_names},
    {"top", 0, "N", flag_limit, offsetof(struct print_settings, top),
     "show only the first N events in text"},
    {0},
};

struct error *printer_init(struct printer *printer, const struct print_settings *settings)
{
    struct text_style style = {
        .width = terminal_width(STDOUT_FILENO),
        .top = settings->top,
        .has_color = terminal_has_color(STDOUT_FILENO),
    };

    *printer = (struct printer){0};
    pin_set(&printer->pin);
    TRY(outfile_init(&printer->file, "-"));
    if (settings->format == FORMAT_JSONL)
        return jsonl_table_create(&printer->file, &printer->table);
    if (settings->format == FORMAT_CSV)
        return csv_table_create(&printer->file, &printer->table);
    if (settings->format == FORMAT_XML)
        return xml_table_create(&printer->file, &printer->table);
    return text_table_create(&printer->file, style, &printer->table);
}

void printer_deinit(struct printer *printer)
{
    pin_check(&printer->pin);
    table_cleanup(&printer->table);
    outfile_deinit(&printer->file);
}
