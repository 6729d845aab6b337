/* One firing of a rule on one process. */
#pragma once

#include "capture/process/exit_watch.h"
#include "jobs/diagnose/folder.h"
#include "watch/rules/rule.h"

/* The files that only its folder has. docs/incidents.md promises these names. */
#define MANIFEST_FILE "incident.json"
#define SUMMARY_FILE "summary.txt"
#define BEFORE_FILE "before.nettrace"
#define AFTER_FILE "after.nettrace"
#define MEMORY_FILE "memory.txt"
#define STACKS_FILE "stacks.txt"
#define CORE_FILE "process.core"

enum {
    INCIDENT_NAME_SIZE = 160
};

/* It owns nothing. */
struct incident {
    char name[INCIDENT_NAME_SIZE]; /* of its folder; names sort by time */
    int64_t time_utc;
    struct rule rule;
    struct identity identity;
    struct signals signals;
    char reason[512];       /* follows "it": "threw System.TimeoutException" */
    struct process_end end; /* if the condition is a death */
    bool expects_ring;      /* the flight recorder has been asked for BEFORE_FILE */
};
