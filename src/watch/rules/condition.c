#include "watch/rules/condition.h"

#include <assert.h>
#include <stdio.h>
#include <strings.h>

#include "base/match.h"
#include "base/suggest.h"
#include "base/units.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define OPERATORS "<>=!~"

#define EXAMPLES "Write it like 'rss > 2GB', 'cpu > 90 for 30s', 'exception *Sql*' or 'crash'."

static const struct signal_description {
    const char *name;
    const char *unit; /* which may be left out; NULL for a size */
    const char *meaning;
    bool is_share; /* so it never passes 100 */
} signals[SIGNAL_COUNT] = {
    [SIGNAL_RSS] = {"rss"},
    [SIGNAL_GC_HEAP] = {"gc_heap"},
    [SIGNAL_CPU] = {"cpu", "%", "a percentage of one core"},
    [SIGNAL_EXCEPTIONS] = {"exceptions", "/s", "the number thrown in a second"},
    [SIGNAL_GC_PAUSE] = {"gc_pause", "%", "a percentage of the time", true},
    [SIGNAL_POOL_QUEUE] = {"pool_queue", "", "a number of work items"},
    [SIGNAL_MEMORY_LIMIT_PERCENT] = {"memory_limit_percent", "%", "a percentage of the limit",
                                     true},
};

static const char *const kind_names[] = {
    [CONDITION_EXCEPTION] = "exception",
    [CONDITION_CRASH] = "crash",
    [CONDITION_OOM_KILL] = "oom_kill",
};

static const struct comparison {
    const char *symbol;
    int sign; /* of the value less the threshold */
    bool takes_equal;
} comparisons[] = {{">=", 1, true}, {"<=", -1, true}, {">", 1}, {"<", -1}};

const char *signal_name(enum target_signal signal)
{
    return signals[signal].name;
}

void append_signal_value(struct buffer *out, enum target_signal signal, double value)
{
    if (signals[signal].unit)
        buffer_printf(out, "%.0f%s", value, signals[signal].unit);
    else
        buffer_puts(out, human_bytes(value > 0 && value < 0x1p63 ? (uint64_t)value : 0).text);
}

const char *condition_subject(const struct condition *condition)
{
    return kind_names[condition->kind] ?: signal_name(condition->signal);
}

static struct error *parse_subject(const char *word, struct condition *condition)
{
    CLEANUP(buffer_deinit) struct buffer known = {0};
    struct suggestions nearest = {.typed = word};

    for (condition->signal = 0; condition->signal < SIGNAL_COUNT; condition->signal++) {
        const char *name = signal_name(condition->signal);
        if (strcasecmp(name, word) == 0)
            return NULL;
        suggestions_offer(&nearest, name);
        buffer_printf(&known, "%s%s", known.size > 0 ? ", " : "", name);
    }
    for (size_t kind = CONDITION_EXCEPTION; kind < ARRAY_SIZE(kind_names); kind++) {
        condition->kind = kind;
        if (strcasecmp(kind_names[kind], word) == 0)
            return NULL;
        suggestions_offer(&nearest, kind_names[kind]);
    }
    return error_suggest(error_hint(error_usage("there is no signal '%s'", word),
                                    "The signals are %s. " EXAMPLES, buffer_string(&known)),
                         &nearest);
}

static struct error *parse_threshold(const char *text, struct condition *condition)
{
    const struct signal_description *signal = &signals[condition->signal];
    const char *unit = text + strspn(text, DIGITS ".");
    uint64_t bytes;
    char *end;

    if (!signal->unit) {
        TRY(parse_size(text, 1, &bytes));
        condition->threshold = (double)bytes;
        return NULL;
    }
    condition->threshold = strtod(text, &end);
    bool is_number = end > text && end == unit;
    unit += strspn(unit, BLANKS);
    if (!is_number || (*unit && strcmp(unit, signal->unit) != 0))
        return error_usage("'%s' is not a value of %s, which is %s", text, signal->name,
                           signal->meaning);
    if (signal->is_share && condition->threshold > 100)
        return error_usage("%s is %s, and never above 100", signal->name, signal->meaning);
    return NULL;
}

/* `rest` lies in the condition's text, which loses its duration. */
static struct error *parse_comparison(char *rest, struct condition *condition)
{
    char *duration = strcasestr(rest, " for ");

    if (duration) {
        *duration = '\0';
        TRY(parse_duration(trim(duration + strlen(" for ")), &condition->duration));
    }
    for (size_t i = 0; i < ARRAY_SIZE(comparisons); i++) {
        if (!starts_with(rest, comparisons[i].symbol))
            continue;
        condition->comparison = &comparisons[i];
        return parse_threshold(trim(rest + strlen(comparisons[i].symbol)), condition);
    }
    return error_hint(
        error_usage("%s must be followed by >, >=, < or <=", signal_name(condition->signal)),
        EXAMPLES);
}

static struct error *parse_exception(const char *rest, struct condition *condition)
{
    rest += strspn(rest, "=~");
    rest += strspn(rest, BLANKS);
    if (!*rest || strpbrk(rest, BLANKS OPERATORS "'\""))
        return error_hint(error_usage("'exception' must be followed by one type or glob"),
                          "Write it like 'exception System.TimeoutException' or 'exception *Sql*'. "
                          "For their rate, write 'exceptions > 100'.");
    condition->glob_offset = (size_t)(rest - condition->text);
    return NULL;
}

struct error *condition_parse(const char *text, struct condition *condition)
{
    char subject[sizeof(condition->text)];

    *condition = (struct condition){0};
    text += strspn(text, BLANKS);
    if (strlen(text) >= sizeof(condition->text))
        return error_usage("a condition may take %zu bytes at most", sizeof(condition->text) - 1);
    char *rest = trim(strcpy(condition->text, text)); /* NOLINT(*insecureAPI*): it fits */
    size_t length = strcspn(rest, BLANKS OPERATORS);
    if (length == 0)
        return error_hint(error_usage("the condition names no signal"), EXAMPLES);
    snprintf(subject, sizeof(subject), "%.*s", (int)length, rest);
    TRY(parse_subject(subject, condition));

    rest += length + strspn(rest + length, BLANKS);
    if (condition->kind == CONDITION_THRESHOLD)
        return parse_comparison(rest, condition);
    if (condition->kind == CONDITION_EXCEPTION)
        return parse_exception(rest, condition);
    return *rest ? error_usage("nothing may follow '%s'", subject) : NULL;
}

bool condition_is_passed_by(const struct condition *condition, double value)
{
    const struct comparison *comparison = condition->comparison;

    assert(condition->kind == CONDITION_THRESHOLD);
    return COMPARE(value, condition->threshold) == comparison->sign ||
           (comparison->takes_equal && value == condition->threshold);
}

bool condition_matches_exception(const struct condition *condition, const char *type)
{
    const char *glob = condition->text + condition->glob_offset;
    const char *last_part = type;

    for (const char *at = type; *at && *at != '['; at++)
        last_part = *at == '.' || *at == '+' ? at + 1 : last_part;
    return condition->kind == CONDITION_EXCEPTION &&
           (glob_match(glob, type) || glob_match(glob, last_part));
}
