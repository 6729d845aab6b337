#include "cli/heap_answers.h"

#include <inttypes.h>

#include "analysis/heap/suspects.h"
#include "base/outfile.h"
#include "base/units.h"
#include "output/escape.h"

struct error *flag_address(const struct flag *flag, const char *text, void *setting)
{
    const char *digits = text + (strncasecmp(text, "0x", 2) == 0 ? 2 : 0);
    size_t length = strspn(digits, "0123456789abcdefABCDEF");
    uint64_t address = strtoull(digits, NULL, 16);

    (void)flag;
    if (digits[length] || length > 16 || address == 0)
        return error_usage("'%s' is not an address, such as 0x7f3a5c012340", text);
    *(uint64_t *)setting = address;
    return NULL;
}

/* A remark in which no name from the heap can start a line of its own. It empties the buffer. */
static struct error *remark_line(struct table *table, const char *indent, struct buffer *text)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};

    TRY(buffer_check(text));
    escape_controls(&line, buffer_string(text), text->size, "");
    buffer_clear(text);
    TRY(buffer_check(&line));
    return table_remark(table, "%s%s", indent, buffer_string(&line));
}

struct error *remark_path(struct table *table, const struct value *path)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    for (size_t i = 0; i < path->count; i++) {
        buffer_puts(&text, path->items[i].text);
        TRY(remark_line(table, i > 0 ? "     → " : "     ", &text));
    }
    return NULL;
}

static struct error *remark_suspect(const struct suspects *suspects, const struct suspect *suspect,
                                    struct table *table)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    double share = (double)suspect->retained_bytes / (double)suspects->graph->bytes;

    TRY(table_remark(table, "\n%td. %s, %s of the heap", suspect - suspects->found.items + 1,
                     human_bytes(suspect->retained_bytes).text, human_percent(share).text));
    suspect_append_summary(suspect, &text);
    TRY(remark_line(table, "   ", &text));
    TRY(remark_path(table, &suspect->path));
    if (suspect->other_path.count > 0) {
        TRY(table_remark(table, "   This refers to them too, and must also let go:"));
        TRY(remark_path(table, &suspect->other_path));
    }
    return table_remark(table, "   %s", suspect_advice(suspect));
}

const char *file_to_paste(const char *path)
{
    return is_standard_stream(path) || strpbrk(path, " \t\n\"#$&'()*;<>?[\\`{|") ? "FILE" : path;
}

static struct error *remark_next_steps(const struct suspects *suspects, const char *file,
                                       struct table *table)
{
    const struct suspect *first = suspects->found.items;

    TRY(table_remark(table,
                     "\nBig is not always leaking: a leak grows from one dump to the next."));
    if (!file)
        return NULL;
    const char *word = file_to_paste(file);
    TRY(table_remark(table, "  clrlens heap diff %s LATER.gcdump", word));
    if (suspects->found.count == 0 || !first->holder.type)
        return table_remark(table, "  clrlens heap dominators %s", word);
    return table_remark(table, "  clrlens heap dominators %s --address 0x%" PRIx64, word,
                        heap_object_address(suspects->graph, first->object));
}

struct error *print_suspects(const struct root_set *roots, const char *file, size_t top,
                             struct table *table)
{
    CLEANUP(suspects_deinit) struct suspects suspects = {0};

    TRY(suspects_init(&suspects, roots));
    if (!table_is_for_people(table))
        return suspects_tabulate(&suspects, table);

    size_t count = suspects.found.count;
    struct human bytes = human_bytes(roots->graph->bytes);
    if (count == 0)
        TRY(table_remark(table, "No one place holds as much as 5%% of this heap of %s.",
                         bytes.text));
    else
        TRY(table_remark(table, "Memory piles up in %zu place%s in this heap of %s.", count,
                         plural(count), bytes.text));
    size_t shown = MIN(top ?: count, count);
    for (size_t i = 0; i < shown; i++)
        TRY(remark_suspect(&suspects, &suspects.found.items[i], table));
    if (shown < count)
        TRY(table_remark(table, "\n... and %zu more; 'clrlens heap suspects' shows all",
                         count - shown));
    return remark_next_steps(&suspects, file, table);
}
