/* An observer that passes everything on, and keeps the warnings and notes for a page as well. */
#pragma once

#include "base/arena.h"
#include "base/observer.h"
#include "base/vec.h"
#include "model/table.h"

/* It must not be moved. */
struct notebook {
    struct observer observer;
    struct observer *console;
    VEC(struct note) notes;
    struct arena texts;
    bool has_failed;
};

void notebook_init(struct notebook *notebook, struct observer *console);
void notebook_deinit(struct notebook *notebook);

/* The table `notes`. */
MUST_USE struct error *notebook_write(const struct notebook *notebook, struct table *table);
