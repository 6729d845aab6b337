#include "watch/exposition.h"

#include <math.h>

#include "base/match.h"
#include "base/unicode.h"

struct exposed_family {
    enum metric_type type;
    bool is_reserved; /* the name is that of a part of a summary */
    struct buffer text;
};

static const char *const summary_suffixes[] = {"_count", "_sum"};

void exposition_deinit(struct exposition *exposition)
{
    vec_for_each (family, &exposition->families)
        buffer_deinit(&family->text);
    vec_deinit(&exposition->families);
    interner_deinit(&exposition->names);
}

/* One byte that is not UTF-8 would fail the whole scrape. */
static void append_escaped(struct buffer *out, const char *text, const char *specials)
{
    CLEANUP(buffer_deinit) struct buffer valid = {0};

    utf8_append_valid(&valid, text, strlen(text));
    out->failed |= valid.failed;
    text = buffer_string(&valid);
    for (size_t plain; text[plain = strcspn(text, specials)]; text += plain + 1) {
        buffer_append(out, text, plain);
        buffer_putc(out, '\\');
        buffer_append(out, text[plain] == '\n' ? "n" : &text[plain], 1);
    }
    buffer_puts(out, text);
}

void labels_append(struct buffer *labels, const char *name, const char *value)
{
    buffer_printf(labels, "%s%s=\"", labels->size > 0 ? "," : "", name);
    append_escaped(labels, value, "\\\n\"");
    buffer_putc(labels, '"');
}

/* OpenTelemetry has gauges such as dotnet_timer_count, whose suffix Prometheus keeps for others. */
static const char *type_name(const struct metric_family *family)
{
    if (family->type != METRIC_GAUGE)
        return family->type == METRIC_COUNTER ? "counter" : "summary";
    return ends_with(family->name, "_count") || ends_with(family->name, "_sum") ||
                   ends_with(family->name, "_bucket") || ends_with(family->name, "_total")
               ? "untyped"
               : "gauge";
}

static struct error *find_name(struct exposition *exposition, const char *name,
                               struct exposed_family **exposed)
{
    uint32_t id;

    TRY(intern_string(&exposition->names, name, &id));
    TRY(vec_extend_to(&exposition->families, id + 1));
    *exposed = &exposition->families.items[id];
    return NULL;
}

static struct error *reserve_parts(struct exposition *exposition, const char *name, bool *is_free)
{
    CLEANUP(buffer_deinit) struct buffer part = {0};
    struct exposed_family *exposed;

    for (size_t i = 0; i < ARRAY_SIZE(summary_suffixes); i++) {
        buffer_clear(&part);
        buffer_printf(&part, "%s%s", name, summary_suffixes[i]);
        TRY(buffer_check(&part) ?: find_name(exposition, buffer_string(&part), &exposed));
        *is_free &= exposed->text.size == 0;
        exposed->is_reserved = exposed->text.size == 0;
    }
    return NULL;
}

/* Leaves `*text` NULL if the family clashes. */
static struct error *find_family(struct exposition *exposition, const struct metric_family *family,
                                 struct buffer **text)
{
    struct exposed_family *exposed;
    bool is_free = true;

    TRY(find_name(exposition, family->name, &exposed));
    if (exposed->text.size == 0 && family->type == METRIC_SUMMARY)
        TRY(reserve_parts(exposition, family->name, &is_free)
                ?: find_name(exposition, family->name, &exposed));
    if (exposed->text.size == 0 && is_free && !exposed->is_reserved) {
        exposed->type = family->type;
        buffer_printf(&exposed->text, "# HELP %s ", family->name);
        append_escaped(&exposed->text, family->help, "\\\n");
        buffer_printf(&exposed->text, "\n# TYPE %s %s\n", family->name, type_name(family));
    }
    *text = exposed->text.size > 0 && exposed->type == family->type ? &exposed->text : NULL;
    return NULL;
}

static void append_number(struct buffer *out, double value)
{
    if (isnan(value))
        buffer_puts(out, "NaN");
    else if (isinf(value))
        buffer_puts(out, value > 0 ? "+Inf" : "-Inf");
    else if (value >= 0 && value < 0x1p63 && value == floor(value))
        buffer_decimal(out, (uint64_t)value);
    else
        buffer_printf(out, "%.15g", value);
}

void exposition_add_part(struct exposition *exposition, const struct metric_family *family,
                         const char *suffix, const char *labels, double value)
{
    struct buffer *text = NULL;
    CLEANUP(error_cleanup) struct error *error = find_family(exposition, family, &text);

    exposition->has_failed |= error != NULL;
    if (!text)
        return;
    buffer_printf(text, "%s%s%s%s%s ", family->name, suffix, *labels ? "{" : "", labels,
                  *labels ? "}" : "");
    append_number(text, value);
    buffer_putc(text, '\n');
}

void exposition_add(struct exposition *exposition, const struct metric_family *family,
                    const char *labels, double value)
{
    exposition_add_part(exposition, family, "", labels, value);
}

struct error *exposition_write(const struct exposition *exposition, struct buffer *out)
{
    vec_for_each (family, &exposition->families) {
        TRY(buffer_check(&family->text));
        buffer_append(out, family->text.data, family->text.size);
    }
    return exposition->has_failed ? error_no_memory() : buffer_check(out);
}
