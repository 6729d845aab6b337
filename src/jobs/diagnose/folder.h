/* The folder that a diagnosis or an incident leaves: its captures, and what was found in them. */
#pragma once

#include "base/words.h"
#include "jobs/diagnose/diagnosis.h"

/* docs/diagnose.md and docs/incidents.md promise these names. */
#define FINDINGS_FILE "findings.jsonl"
#define CHECKS_FILE "checks.jsonl"
#define PAGE_FILE "page.html"
#define HEAP_FILE "heap.gcdump"
#define EARLIER_HEAP_FILE "earlier.gcdump"

/* Zero-initialised, it is none, and may be deinitialised. */
struct saved_folder {
    const char *path;
    struct words captures; /* their paths, by name */
    struct arena texts;
};

void saved_folder_deinit(struct saved_folder *folder);

/* Makes a new one, or takes an empty one. Without a path, it is named after the time. */
MUST_USE struct error *saved_folder_create(struct saved_folder *folder, const char *path);

/*
 * Opens the one that the paths stand for, if any: they are the folder itself, or its findings and
 * other files beside them, as a shell lists them.
 */
MUST_USE struct error *saved_folder_find(struct saved_folder *folder, const struct words *paths);

bool saved_folder_has(const struct saved_folder *folder, const char *name);

/* It lasts as long as the folder. NULL means no memory. */
const char *saved_folder_file(struct saved_folder *folder, const char *name);

/* The next steps name the folder's files without the folder, so that it can be moved. */
MUST_USE struct error *saved_folder_write(struct saved_folder *folder,
                                          const struct diagnosis *diagnosis);
MUST_USE struct error *saved_folder_read_findings(const struct saved_folder *folder,
                                                  struct findings *findings);
MUST_USE struct error *saved_folder_read_checks(const struct saved_folder *folder,
                                                struct checks *checks);
