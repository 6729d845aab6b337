/* Who a watched process is, in the words by which people look for it. */
#pragma once

#include "capture/process/process.h"

enum {
    LABEL_SIZE = 256
};

/* It owns nothing. The texts are valid UTF-8 but untrusted, and "" if they do not apply. */
struct identity {
    struct process process;
    char name[LABEL_SIZE];    /* "Shop", also for `dotnet Shop.dll` */
    char service[LABEL_SIZE]; /* OTEL_SERVICE_NAME, or else the name */
    char container[LABEL_SIZE];
    char pod[LABEL_SIZE];
    char namespace[LABEL_SIZE];
    char unit[LABEL_SIZE]; /* of systemd */
};

/* It may wait for the process, so only a worker calls it. What cannot be read is left out. */
void identity_read(const struct process *process, const char *name, struct identity *identity);

/* The same from its /proc files, in which the container runtime and the kubelet leave traces. */
struct identity_clues {
    struct buffer environment;
    struct buffer cgroups;
    const char *termination_log; /* the source of the mount at /dev/termination-log, or NULL */
    const char *namespace;       /* as its service account has it, or NULL */
};

void identity_deduce(const struct identity_clues *clues, struct identity *identity);

/* A name as Prometheus has it, such as "service_name", and its value. */
struct label {
    const char *name;
    const char *value;
};

/* Gives those that are not empty one by one, without the pid, and then false. Start at 0. */
bool identity_next_label(const struct identity *identity, size_t *position, struct label *label);

/* Whether it is the name of one of those, or of the pid's. */
bool is_identity_label(const char *name);
