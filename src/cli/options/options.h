/* Flags that several commands share. Each table fills in the settings of one part of a job. */
#pragma once

#include "cli/flags.h"

extern const struct flag target_flags[];   /* struct target_settings */
extern const struct flag live_flags[];     /* struct live_settings, with its target */
extern const struct flag recorder_flags[]; /* struct recorder_settings, but for these two: */
extern const struct flag kernel_flags[];   /* struct kernel_settings */
extern const struct flag lttng_flags[];    /* struct lttng_settings */
extern const struct flag heap_flags[];     /* struct heap_settings */
extern const struct flag contents_flags[]; /* the same, for a core or snapshot only */
extern const struct flag incident_flags[]; /* struct incident_settings */
extern const struct flag trace_flags[];    /* struct trace_settings, with these: */
extern const struct flag file_flags[];     /* struct file_settings */

/* struct words; the directory must exist. */
extern const struct flag symbol_flags[]; /* struct symbol_settings, with these for a heap too: */
extern const struct flag assembly_flags[];
extern const struct flag dac_flags[]; /* among the latter, and not the former */

/* enum grouping. Its choices are those of "type", "method" and "stack" that the report has. */
flag_parser flag_grouping;

flag_parser flag_pid;          /* struct pid_list: the flag may be repeated */
flag_parser flag_interval;     /* int64_t: how often counters are given */
flag_parser flag_series_limit; /* uint64_t */
