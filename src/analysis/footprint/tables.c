#include "analysis/footprint/tables.h"

#include "base/buffer.h"
#include "base/units.h"

#define SMALLEST_SHOWN (100 * KB)

enum {
    PARTS_SHOWN = 5
};

static struct value growth(const struct footprint *footprint, uint64_t now, uint64_t earlier)
{
    return value_if(footprint->interval > 0, value_int((int64_t)(now - earlier)));
}

static struct value count_of(const struct footprint *footprint, enum memory_category category)
{
    const uint64_t counts[MEMORY_CATEGORY_COUNT] = {[MEMORY_MALLOC] = footprint->arenas,
                                                    [MEMORY_STACKS] = footprint->now.threads,
                                                    [MEMORY_RUNTIME] = footprint->now.assemblies};

    return value_if(counts[category] > 0, value_uint(counts[category]));
}

struct error *tabulate_categories(const struct footprint *footprint, struct table *table)
{
    static const struct column columns[] = {
        {"category"},
        {"bytes", COLUMN_BYTES, COLUMN_SUMMED},
        {"growth_bytes", COLUMN_BYTES_DELTA},
        {"count", COLUMN_COUNT},
        {"limit_bytes", COLUMN_BYTES},
        {"charged_bytes", COLUMN_BYTES},
    };
    static const struct table_spec spec = {"memory", "categories", TABLE_COLUMNS(columns)};
    const struct memory_charge *charge = &footprint->charge;

    TRY(table_begin(table, &spec));
    for (enum memory_category i = 0; i < MEMORY_CATEGORY_COUNT; i++) {
        uint64_t bytes = footprint->now.bytes[i];
        TRY(table_row(table, (struct value[]){
                                 value_text(memory_category_name(i)),
                                 value_uint(bytes),
                                 growth(footprint, bytes, footprint->earlier.bytes[i]),
                                 count_of(footprint, i),
                                 value_if(charge->limit > 0, value_uint(charge->limit)),
                                 value_if(charge->limit > 0, value_uint(charge->used)),
                             }));
    }
    return table_end(table);
}

static uint64_t weight_of(const struct footprint_part *part)
{
    return MAX(part->bytes, part->earlier_bytes);
}

static int compare_parts(const void *left, const void *right)
{
    const struct footprint_part *a = left, *b = right;

    return COMPARE(a->category, b->category)
               ?: COMPARE(weight_of(b), weight_of(a))
                  ?: strcmp(a->name, b->name);
}

struct error *tabulate_parts(struct footprint *footprint, struct table *table)
{
    static const struct column columns[] = {
        {"category"},
        {"part"},
        {"bytes", COLUMN_BYTES, COLUMN_SUMMED},
        {"growth_bytes", COLUMN_BYTES_DELTA},
    };
    static const struct table_spec spec = {"memory_parts", "parts", TABLE_COLUMNS(columns),
                                           .top = SIZE_MAX};

    vec_sort(&footprint->parts, compare_parts);
    TRY(table_begin(table, &spec));
    vec_for_each (part, &footprint->parts)
        TRY(table_row(table,
                      (struct value[]){value_text(memory_category_name(part->category)),
                                       value_text(part->name), value_uint(part->bytes),
                                       growth(footprint, part->bytes, part->earlier_bytes)}));
    return table_end(table);
}

static void append_meaning(struct buffer *text, const struct footprint *footprint,
                           enum memory_category category)
{
    const struct footprint_totals *now = &footprint->now;

    buffer_puts(text, memory_category_name(category));
    if (category == MEMORY_GC_USED)
        buffer_puts(text, ": objects, live or not yet collected");
    else if (category == MEMORY_GC_FREE)
        buffer_puts(text, ": kept by the GC for new objects");
    else if (category == MEMORY_MALLOC && footprint->arenas > 0)
        buffer_printf(text, ": %s in use and %s free, in %u arena%s",
                      human_bytes(now->bytes[category] - now->malloc_free).text,
                      human_bytes(now->malloc_free).text, footprint->arenas,
                      plural(footprint->arenas));
    else if (category == MEMORY_STACKS)
        buffer_printf(text, ": %s thread%s", human_count(now->threads).text, plural(now->threads));
    else if (category == MEMORY_RUNTIME && footprint->has_runtime)
        buffer_printf(text, ": %s assemblies, %s of them dynamic",
                      human_count(now->assemblies).text, human_count(now->dynamic_assemblies).text);
    else if (category == MEMORY_FILES && footprint->is_of_core)
        buffer_puts(text, ": not known from a core");
    else if (category == MEMORY_OTHER && footprint->allocator)
        buffer_printf(text, ": with the memory of %s's malloc", footprint->allocator);
}

static struct error *write_line(const struct footprint *footprint, unsigned depth,
                                struct footprint_part line, struct table *table)
{
    struct value share = value_percent(line.bytes, footprint_resident(&footprint->now));

    return table_row(table, (struct value[]){value_uint(depth), value_uint(line.bytes),
                                             footprint->interval
                                                 ? growth(footprint, line.bytes, line.earlier_bytes)
                                                 : value_if(depth == 0, share),
                                             value_text(line.name)});
}

static struct error *write_category(const struct footprint *footprint,
                                    enum memory_category category, struct table *table)
{
    CLEANUP(buffer_deinit) struct buffer meaning = {0};
    struct footprint_part rest = {category, "smaller parts", footprint->now.bytes[category],
                                  footprint->earlier.bytes[category]};
    size_t shown = 0;

    append_meaning(&meaning, footprint, category);
    TRY(buffer_check(&meaning));
    TRY(write_line(
        footprint, 0,
        (struct footprint_part){category, buffer_string(&meaning), rest.bytes, rest.earlier_bytes},
        table));
    vec_for_each (part, &footprint->parts) {
        if (part->category != category || category == MEMORY_STACKS || shown == PARTS_SHOWN ||
            weight_of(part) < SMALLEST_SHOWN)
            continue;
        TRY(write_line(footprint, 1, *part, table));
        rest.bytes -= part->bytes;
        rest.earlier_bytes -= part->earlier_bytes;
        shown++;
    }
    return shown > 0 && weight_of(&rest) >= SMALLEST_SHOWN ? write_line(footprint, 1, rest, table)
                                                           : NULL;
}

static struct error *remark_on_size(const struct footprint *footprint, struct table *table)
{
    uint64_t now = footprint_resident(&footprint->now);
    uint64_t earlier = footprint_resident(&footprint->earlier);

    if (footprint->is_of_core)
        return table_remark(table, "About %s was resident, without mapped files.\n",
                            human_bytes(now).text);
    if (!footprint->interval)
        return table_remark(table, "%s is resident.\n", human_bytes(now).text);
    return table_remark(table, "%s is resident, %s %s than %s before.\n", human_bytes(now).text,
                        human_bytes(MAX(now, earlier) - MIN(now, earlier)).text,
                        now < earlier ? "less" : "more", human_duration(footprint->interval).text);
}

static struct error *remark_on_limit(const struct footprint *footprint, struct table *table)
{
    const struct memory_charge *charge = &footprint->charge;

    if (footprint->swapped_bytes > 0)
        TRY(table_remark(table, "Another %s is swapped out.",
                         human_bytes(footprint->swapped_bytes).text));
    if (!charge->limit)
        return footprint->is_of_core ? NULL : table_remark(table, "No cgroup limits its memory.");
    return table_remark(
        table,
        "Its cgroup has a limit of %s, and %s counts against that: %s of this process's "
        "anonymous memory, %s of shared memory and tmpfs, %s of cached files that the kernel can "
        "drop, and %s of other processes and the kernel.",
        human_bytes(charge->limit).text, human_bytes(charge->used).text,
        human_bytes(charge->own).text, human_bytes(charge->shared).text,
        human_bytes(charge->cache).text,
        human_bytes(excess(charge->used, charge->own + charge->shared + charge->cache)).text);
}

struct error *describe_footprint(struct footprint *footprint, struct table *table)
{
    const struct column columns[] = {
        {"depth", COLUMN_DEPTH},
        {"bytes", COLUMN_BYTES},
        footprint->interval ? (struct column){"growth", COLUMN_BYTES_DELTA}
                            : (struct column){"share", COLUMN_PERCENT},
        {"category"},
    };
    const struct table_spec spec = {"memory", "rows", TABLE_COLUMNS(columns), .top = SIZE_MAX};

    vec_sort(&footprint->parts, compare_parts);
    TRY(remark_on_size(footprint, table));
    TRY(table_begin(table, &spec));
    for (enum memory_category category = 0; category < MEMORY_CATEGORY_COUNT; category++)
        TRY(write_category(footprint, category, table));
    TRY(table_end(table));
    TRY(table_remark(table, "%s", ""));
    return remark_on_limit(footprint, table);
}
