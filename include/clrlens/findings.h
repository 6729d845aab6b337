/* What is wrong with a process, by the captures that were saved of it. Since 0.3.0. */
#ifndef CLRLENS_FINDINGS_H
#define CLRLENS_FINDINGS_H

#include <clrlens/base.h>

#ifdef __cplusplus
extern "C" {
#endif

enum clrlens_severity {
    CLRLENS_SEVERITY_NOTE = 0,    /* worth knowing, and true of healthy processes too */
    CLRLENS_SEVERITY_WARNING = 1, /* it costs time or memory */
    CLRLENS_SEVERITY_CRITICAL = 2 /* the process died, hangs, or will */
};

struct clrlens_finding {
    const char *kind; /* such as "deadlock" or "managed-leak"; later versions know more */
    enum clrlens_severity severity;
    const char *culprit;         /* the user's method, field or type; "" if none can be named */
    const char *summary;         /* whole sentences */
    const char *const *evidence; /* a stack, a path or facts, and NULL last */
    const char *next;            /* the command that tells more, or ""; not quoted for a shell */
};

/* Each is as in struct clrlens_profile_options. */
struct clrlens_findings_options {
    size_t size;
    const char *symbols;
    const char *mine;
    const char *dac;
};

/*
 * Judges traces, heaps and cores of one process, and gives a list with the worst first. The paths
 * have the oldest first, and NULL last. Of several heaps the last is judged, and the one before it
 * shows what grew. A file that cannot be read is passed over with a warning, unless none can.
 */
CLRLENS_MUST_USE struct clrlens_error *
clrlens_findings_load(const char *const *paths, const struct clrlens_findings_options *options,
                      struct clrlens_observer *observer, struct clrlens_finding ***list);

#ifdef __cplusplus
}
#endif

#endif
