#include "cli/printer.h"

#include "analysis/reports/report.h"
#include "cli/console.h"
#include "output/render.h"

static const char *const format_names[] = {"text", "jsonl", "csv", NULL};
static const char *const event_format_names[] = {"text", "jsonl", "csv", "xml", NULL};

const struct flag print_flags[] = {
    {"format", 0, "FORMAT", flag_choice, offsetof(struct print_settings, format),
     "text (the default), jsonl or csv; the last two give every row", format_names},
    {"top", 0, "N", flag_limit, offsetof(struct print_settings, top),
     "how many rows text shows; 0 for all"},
    {.group = gate_flags, .offset = offsetof(struct print_settings, fail_if)},
    {0},
};

const struct flag event_print_flags[] = {
    {"format", 0, "FORMAT", flag_choice, offsetof(struct print_settings, format),
     "text (the default), jsonl, csv or xml", event_format_names},
    {"top", 0, "N", flag_limit, offsetof(struct print_settings, top),
     "show only the first N events in text"},
    {.group = gate_flags, .offset = offsetof(struct print_settings, fail_if)},
    {0},
};

static struct error *create_renderer(struct printer *printer, const struct print_settings *settings)
{
    struct text_style style = {
        .width = terminal_width(STDOUT_FILENO),
        .top = settings->top,
        .has_color = terminal_has_color(STDOUT_FILENO),
    };

    if (settings->format == FORMAT_JSONL)
        return jsonl_table_create(&printer->file, &printer->renderer);
    if (settings->format == FORMAT_CSV)
        return csv_table_create(&printer->file, &printer->renderer);
    if (settings->format == FORMAT_XML)
        return xml_table_create(&printer->file, &printer->renderer);
    return text_table_create(&printer->file, style, &printer->renderer);
}

struct error *printer_init(struct printer *printer, const struct print_settings *settings)
{
    *printer = (struct printer){0};
    pin_set(&printer->pin);
    TRY(outfile_init(&printer->file, "-"));
    TRY(create_renderer(printer, settings));
    if (settings->fail_if.count > 0)
        TRY(gate_create(&settings->fail_if, printer->renderer, &printer->gate));
    printer->table = printer->gate ?: printer->renderer;
    return NULL;
}

void printer_deinit(struct printer *printer)
{
    pin_check(&printer->pin);
    table_cleanup(&printer->gate);
    table_cleanup(&printer->renderer);
    outfile_deinit(&printer->file);
}

struct error *printer_write(const struct print_settings *settings, table_writer *writer,
                            void *context)
{
    CLEANUP(printer_deinit) struct printer printer = {0};
    CLEANUP(table_cleanup) struct table *gate = NULL;

    TRY(printer_init(&printer, settings));
    if (!printer.gate || !table_is_for_people(printer.renderer))
        return writer(context, printer.table);
    TRY(gate_create(&settings->fail_if, NULL, &gate));
    return writer(context, printer.renderer) ?: writer(context, gate);
}

static struct error *write_report(void *report, struct table *table)
{
    return report_write(report, table);
}

struct error *print_report(struct report *report, const struct print_settings *settings)
{
    /* A gate that passes for want of events would never be noticed. */
    if (settings->fail_if.count > 0 && report_is_empty(report) &&
        report_coverage(report) == COVERAGE_OFF)
        return error_new("--fail-if has nothing to test, since the events were not recorded");
    return printer_write(settings, write_report, report);
}
