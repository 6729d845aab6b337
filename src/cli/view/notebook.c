#include "cli/view/notebook.h"

struct note {
    bool is_warning;
    const char *text;
};

static struct error *keep(struct notebook *notebook, enum notice_kind kind, const char *text)
{
    struct note note = {kind == NOTICE_WARNING};

    TRY_ALLOC(note.text = arena_string(&notebook->texts, text));
    return vec_push(&notebook->notes, note);
}

static void on_notice(struct observer *observer, enum notice_kind kind, const char *text)
{
    struct notebook *notebook = CONTAINER_OF(observer, struct notebook, observer);

    /* A file that is read twice warns twice. */
    vec_for_each (note, &notebook->notes) {
        if (strcmp(note->text, text) == 0)
            return;
    }
    notify(notebook->console, kind, "%s", text);
    if (kind == NOTICE_WARNING || kind == NOTICE_INFO) {
        CLEANUP(error_cleanup) struct error *error = keep(notebook, kind, text);
        notebook->has_failed |= error != NULL;
    }
}

void notebook_init(struct notebook *notebook, struct observer *console)
{
    *notebook = (struct notebook){observer_follow(console, on_notice), console};
}

void notebook_deinit(struct notebook *notebook)
{
    vec_deinit(&notebook->notes);
    arena_deinit(&notebook->texts);
}

struct error *notebook_write(const struct notebook *notebook, struct table *table)
{
    static const struct column columns[] = {{"is_warning", COLUMN_TEXT}, {"text", COLUMN_TEXT}};
    static const struct table_spec spec = {"notes", "notes", TABLE_COLUMNS(columns)};

    if (notebook->has_failed)
        return error_no_memory();
    TRY(table_begin(table, &spec));
    vec_for_each (note, &notebook->notes) {
        struct value cells[] = {value_bool(note->is_warning), value_text(note->text)};
        TRY(table_row(table, cells));
    }
    return table_end(table);
}
