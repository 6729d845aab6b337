/*
 * A program that embeds the library, and prints what it is told as JSON Lines:
 *
 *     probe events|heap|profile|findings|stacks|core PID|PATH [NAME=VALUE...]
 */
#pragma once

#include <clrlens/clrlens.h>

/* NULL or 0 if it is not given. */
const char *argument(const char *name);
int64_t number(const char *name);

/* 0 if the source is a path. */
pid_t pid_of(const char *source);

void probe_events(const char *source, struct clrlens_observer *observer);
void probe_heap(const char *source, struct clrlens_observer *observer);
void probe_profile(const char *source, struct clrlens_observer *observer);
void probe_findings(const char *source, struct clrlens_observer *observer);
void probe_stacks(const char *source, struct clrlens_observer *observer);
void probe_core(const char *source, struct clrlens_observer *observer);

/* Has the timer's signal handler cancel it on this thread's nth interruption; NULL calls that off.
 */
void cancel_at_tick(struct clrlens_observer *doomed, int tick);

/* Makes it the trace that SIGUSR1 stops, from another thread. */
void offer_to_stop(struct clrlens_trace *trace);

/* A line is {"is": WHAT, ...}, and no other thread's comes between its parts. */
void begin_line(const char *what);
void end_line(void);
void print_text(const char *text, size_t size);
void text_member(const char *name, const char *text);
void number_member(const char *name, uint64_t value);
void steps_member(const char *name, const char *const *steps);
void frames_member(const struct clrlens_frame *const *frames);
void print_finding(const struct clrlens_finding *finding);

/* Prints and frees the error, if there is one. */
bool has_failed(struct clrlens_error *error);
