/* The captures of a live diagnosis. examine_linux.c says which are taken, and when. */
#pragma once

#include "analysis/throttling.h"
#include "jobs/diagnose/examine.h"
#include "jobs/heap_capture.h"
#include "jobs/recorder.h"
#include "model/footprint.h"
#include "model/process_state.h"

struct examination {
    const struct examination_settings *settings;
    struct diagnosis *diagnosis;
    struct saved_folder *folder;
    struct observer *outer;
    struct observer observer; /* makes a gap of each warning, and is quiet about the rest */
    struct caller caller;
    struct heap_capture_settings capture;
    struct pause_budget pauses;
    enum topic topic; /* of the step that is under way */
    int64_t deadline;
    bool is_interrupted;

    struct process process; /* its pid is 0 if we cannot see it */
    char input[32];         /* how a command names it */
    struct supply supply;   /* the last reading, and then the interval since */
    double allocation_rate; /* bytes a second, or 0 if it is not known */
    struct footprint footprint;
    struct process_state state;
    bool has_footprint;
    bool has_state;
    const char *trace;  /* the path of the one that tells most */
    struct words heaps; /* at most two, the earlier first */
    int64_t reserve;    /* the time that a snapshot at the end is expected to take */
    int64_t heap_time;  /* that the last one took */
};

/* It stays where it is. */
void examination_init(struct examination *exam, const struct examination_settings *settings,
                      struct caller *caller, struct diagnosis *diagnosis,
                      struct saved_folder *folder);
void examination_deinit(struct examination *exam);

int64_t examination_time_left(const struct examination *exam);

/* Whether more may be asked of the process: it lives, and nobody has interrupted us. */
bool examination_goes_on(struct examination *exam);

/* Takes over the outcome of a step, and makes a gap of a failure. */
MUST_USE struct error *examination_survive(struct examination *exam, struct error *outcome);

struct step {
    enum topic topic;
    const char *doing; /* NULL if it is over too soon to be shown */
    struct error *(*take)(struct examination *exam, struct live *live);
};

/* The second reading of memory shows what grew since the first. The heap may be taken again too. */
extern const struct step memory_step, stacks_step, heap_step, stacks_and_heap_step;

/* `live` is NULL for a connection of its own. */
MUST_USE struct error *examination_take(struct examination *exam, const struct step *step,
                                        struct live *live);

/* Records into the folder's file of that name. `path` stays NULL if nothing was saved. */
MUST_USE struct error *examination_record(struct examination *exam, const char *name,
                                          struct recorder_settings *recorder, const char **path);

/* Each judges what has been captured of one kind. */
MUST_USE struct error *examination_judge_files(struct examination *exam, const struct words *paths,
                                               struct findings *findings);
MUST_USE struct error *examination_judge_memory(struct examination *exam);

/* It has the captures for which there is time. */
MUST_USE struct error *examination_write_page(struct examination *exam);
