#include "watch/metrics/names.h"

#include "base/match.h"
#include "watch/identity.h"

enum {
    MAX_TAGS = 24
};

static const struct {
    const char *unit;
    const char *amount;
    const char *divisor; /* if it differs */
} unit_words[] = {
    {"d", "days", "day"},         {"h", "hours", "hour"},
    {"min", "minutes", "minute"}, {"s", "seconds", "second"},
    {"ms", "milliseconds"},       {"us", "microseconds"},
    {"ns", "nanoseconds"},        {"By", "bytes"},
    {"KiBy", "kibibytes"},        {"MiBy", "mebibytes"},
    {"GiBy", "gibibytes"},        {"KBy", "kilobytes"},
    {"MBy", "megabytes"},         {"GBy", "gigabytes"},
    {"m", "meters", "minute"},    {"Hz", "hertz"},
    {"Cel", "celsius"},           {"%", "percent"},
};

/* Each run of other characters becomes one underscore, and none stands at either end. */
static void append_words(struct buffer *out, const char *text, size_t size)
{
    bool is_new_word = true;

    for (size_t i = 0; i < size; i++) {
        if (!isalnum((unsigned char)text[i])) {
            is_new_word = true;
            continue;
        }
        if (TAKE_AND_RESET(is_new_word, false) &&
            (out->size > 0 || isdigit((unsigned char)text[i])))
            buffer_putc(out, '_');
        buffer_putc(out, text[i]);
    }
}

/* What stands in braces, as in "{request}", is a remark and no unit. */
static void append_unit_word(struct buffer *out, const char *unit, size_t size, bool is_divisor)
{
    size = MIN(size, strcspn(unit, "{"));
    for (size_t i = 0; i < ARRAY_SIZE(unit_words); i++) {
        if (strlen(unit_words[i].unit) != size || strncmp(unit_words[i].unit, unit, size) != 0)
            continue;
        unit = (is_divisor ? unit_words[i].divisor : NULL) ?: unit_words[i].amount;
        size = strlen(unit);
        break;
    }
    if (is_divisor && size > 0)
        append_words(out, "per", strlen("per"));
    append_words(out, unit, size);
}

static void append_suffix(struct buffer *name, const char *suffix)
{
    const char *text = buffer_string(name);
    size_t size = strlen(suffix);

    if (!ends_with(text, suffix) || (name->size > size && text[name->size - size - 1] != '_'))
        append_words(name, suffix, size);
}

void append_metric_name(struct buffer *out, const char *instrument, const char *unit,
                        enum metric_type type)
{
    CLEANUP(buffer_deinit) struct buffer words = {0};
    size_t slash = strcspn(unit, "/");

    append_words(out, instrument, strlen(instrument));
    if (out->size == 0)
        buffer_puts(out, "unnamed");
    if (strcmp(unit, "1") == 0)
        buffer_puts(&words, type == METRIC_GAUGE ? "ratio" : "");
    else
        append_unit_word(&words, unit, slash, false);
    if (unit[slash])
        append_unit_word(&words, unit + slash + 1, strlen(unit + slash + 1), true);
    if (words.size > 0)
        append_suffix(out, buffer_string(&words));
    if (type == METRIC_COUNTER)
        append_suffix(out, "total");
}

/* The runtime escapes nothing, so a comma ends a value only if another key follows it. */
static size_t length_of_tag(const char *tag)
{
    const char *at = strchrnul(tag, '=');

    while (*(at = strchrnul(at, ',')) && at[1 + strcspn(at + 1, ",= ")] != '=')
        at++;
    return (size_t)(at - tag);
}

/* A quote within a value is escaped, so only a label can be followed by =". */
static bool has_label(const struct buffer *labels, const char *name)
{
    const char *text = buffer_string(labels);
    size_t size = strlen(name);

    for (const char *at = text; (at = strstr(at, name)); at++) {
        if ((at == text || at[-1] == ',') && starts_with(at + size, "=\""))
            return true;
    }
    return false;
}

static bool append_tag(struct buffer *labels, const char *tag, size_t size)
{
    CLEANUP(buffer_deinit) struct buffer name = {0}, value = {0};
    size_t key_size = strcspn(tag, "=");

    if (key_size + 1 >= size)
        return true; /* to Prometheus an empty label is none */
    if (key_size >= LABEL_SIZE || size - key_size > LABEL_SIZE)
        return false;
    append_words(&name, tag, key_size);
    if (name.size == 0 || is_identity_label(buffer_string(&name)) ||
        strcmp(buffer_string(&name), "quantile") == 0) {
        buffer_clear(&name);
        buffer_puts(&name, "exported");
        append_words(&name, tag, key_size);
    }
    buffer_append(&value, tag + key_size + 1, size - key_size - 1);
    if (!name.failed && !has_label(labels, buffer_string(&name)))
        labels_append(labels, buffer_string(&name), buffer_string(&value));
    return !name.failed && !value.failed;
}

bool append_tag_labels(struct buffer *labels, const char *tags)
{
    for (unsigned count = 0; *tags; count++) {
        size_t size = length_of_tag(tags);
        if (count == MAX_TAGS || !append_tag(labels, tags, size))
            return false;
        tags += size + (tags[size] == ',');
    }
    return true;
}
