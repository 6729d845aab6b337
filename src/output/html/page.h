/*
 * One self-contained web page: the viewer that web/ builds, with tables as its data. The viewer
 * knows the tables by their names, which analysis/viewer gives them.
 */
#pragma once

#include "base/outfile.h"
#include "model/table.h"

/* Each table that it is given goes into the page. It borrows the file. */
MUST_USE struct error *page_create(struct outfile *file, struct table **table);

/* Ends the page, after its last table. */
MUST_USE struct error *page_finish(struct table *table);
