/*
 * A child that waits for clrlens to leave, in whatever way, SIGKILL included, and then does what
 * must not be left undone in the target. It blocks all signals, and has its own process group.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Zero-initialised, there is none. */
struct deputy {
    pid_t pid;
    int lifeline; /* the duty falls due when this closes */
};

struct duty {
    const char *name; /* for ps(1) */
    int kept[2];      /* the only descriptors that stay open in the child; -1 for none */
    void (*perform)(const struct duty *duty);
    const void *context;
};

/* For any such child: it must not keep open a pipe whose reader waits for clrlens to end. */
void close_all_but(const int *kept, size_t count);

MUST_USE struct error *deputy_start(struct deputy *deputy, const struct duty *duty);

/* Each of these leaves none: it does its duty now, or ends without. */
void deputy_hand_over(struct deputy *deputy);
void deputy_dismiss(struct deputy *deputy);
