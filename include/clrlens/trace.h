/* Events in time order, from a file or from a running process. */
#ifndef CLRLENS_TRACE_H
#define CLRLENS_TRACE_H

#include <clrlens/value.h>

#ifdef __cplusplus
extern "C" {
#endif

struct clrlens_trace;

enum {
    /* Allows clrlens_event_stack(). A file is then read twice, since its names come last. */
    CLRLENS_TRACE_STACKS = 1 << 0
};

/* The strings are what `clrlens events` takes for the flags of the same names. */
struct clrlens_open_options {
    size_t size;
    uint64_t flags;
    const char *event;    /* only events with these names: "GCStart,Exception*" */
    const char *provider; /* only events of these providers: "MyCompany-*" */
    const char *where;    /* only events whose fields fit: "ObjectSize > 1MB" */
    const char *symbols;  /* one more directory with PDBs, libraries and debug files */
    const char *manifest; /* an ETW manifest, for an ETL file */
};

/*
 * Opens a nettrace, CTF or ETL trace, zipped or not. For a descriptor, such as a pipe's, give
 * "/dev/fd/N"; neither a timeout nor a cancellation ends the wait for a pipe's writer. The trace
 * uses the observer until it is closed.
 */
CLRLENS_MUST_USE struct clrlens_error *
clrlens_trace_open(const char *path, const struct clrlens_open_options *options,
                   struct clrlens_observer *observer, struct clrlens_trace **trace);

/* The same holds for these. If none of them chooses any events, the profile is dotnet-common. */
struct clrlens_attach_options {
    size_t size;
    uint64_t flags;
    const char *event;     /* enables the runtime's events of these names, and picks by them */
    const char *providers; /* enables these: "MyCompany-Shop,System.Net.Http:0x1:4" */
    const char *profile;   /* enables these: "gc-verbose,database" */
    const char *where;
    const char *symbols;
    uint64_t buffersize; /* in bytes: the most that the process holds for us; 256 MB by default */
    uint64_t timeout_ms; /* for a process that neither answers nor works; 30 s by default */
};

/*
 * Starts a session in a running process. When it returns, the events are being recorded. Keep
 * asking for them: the process drops what its buffer cannot hold, and as it exits, it waits until
 * the rest has been read. The trace uses the observer until it is closed.
 */
CLRLENS_MUST_USE struct clrlens_error *
clrlens_trace_attach(pid_t pid, const struct clrlens_attach_options *options,
                     struct clrlens_observer *observer, struct clrlens_trace **trace);

/*
 * Asks a live session to end. The events on their way still come, and then the end. It is safe
 * from any thread and in a signal handler, until the trace is closed. It does nothing to a file.
 */
void clrlens_trace_stop(struct clrlens_trace *trace);

/* At any time. A session that still runs is ended, and nothing of it stays in the process. */
void clrlens_trace_close(struct clrlens_trace *trace);

struct clrlens_event {
    int64_t time_ns; /* since the trace's start */
    pid_t pid;       /* these two as the process numbers them, and 0 if unknown */
    uint64_t tid;
    const char *provider; /* these two are valid until the trace is closed */
    const char *name;
    uint32_t id;
    uint32_t version;
    uint32_t level;
    uint32_t opcode;
    uint64_t keywords;

    /* If it is not 0, this stands in the place of so many lost events, whatever the filters. */
    uint64_t lost;
};

/*
 * Gives the next event, which is valid, with its fields and its stack, until the next call. It
 * gives NULL at the end, or if a live process had none within the timeout: `has_ended` tells which.
 * A timeout of 0 takes only what has arrived, and a negative one waits for ever. An error ends the
 * trace. A file that is cut short is no error, and neither is the death of the process.
 */
CLRLENS_MUST_USE struct clrlens_error *
clrlens_trace_next(struct clrlens_trace *trace, int timeout_ms, const struct clrlens_event **event);

/* The trace was whole if it has ended, and the last three are zero. */
struct clrlens_trace_info {
    const char *format;   /* "nettrace", "netperf", "ctf" or "etl"; "live" for a session */
    int64_t start_utc_ns; /* of time 0, since 1970; 0 if unknown */
    bool has_ended;
    bool is_cut; /* its end is missing */
    uint64_t lost_events;
    uint64_t damaged_parts; /* blocks or buffers that were skipped */
};

/* As far as the trace has been read. The next call overwrites it. */
const struct clrlens_trace_info *clrlens_trace_get_info(struct clrlens_trace *trace);

/*
 * A STRUCT of the event's fields, decoded only now. Whatever the event's layout cannot account for
 * is a last field named "RawBytes". The event must be the pointer that the trace gave, not a copy.
 */
CLRLENS_MUST_USE struct clrlens_error *clrlens_event_fields(const struct clrlens_event *event,
                                                            const struct clrlens_value **fields);

enum clrlens_frame_kind {
    CLRLENS_FRAME_MANAGED = 0,
    CLRLENS_FRAME_NATIVE = 1,
    CLRLENS_FRAME_KERNEL = 2,
    CLRLENS_FRAME_UNNAMED = 3, /* an address that nothing accounts for */
    CLRLENS_FRAME_LABEL = 4    /* no code, such as the mark where the runtime cut a stack */
};

enum clrlens_owner {
    CLRLENS_OWNER_UNKNOWN = 0,
    CLRLENS_OWNER_RUNTIME = 1, /* .NET and its shared frameworks, such as ASP.NET Core */
    CLRLENS_OWNER_PACKAGE = 2, /* any other code that the user did not write */
    CLRLENS_OWNER_USER = 3
};

/* It lasts as long as its trace, profile or stacks, within which equal frames are one pointer. */
struct clrlens_frame {
    enum clrlens_frame_kind kind;
    const char *name;   /* "Shop.Cart.Checkout", or "libc.so.6!read" */
    const char *module; /* these three are "" or 0 if unknown */
    const char *file;
    uint32_t line;
    enum clrlens_owner owner; /* these two since 0.3.0 */
    const char *source_name;  /* for people: "Shop.Api.Checkout (async)" */
};

/* The event's frames, innermost first, and then NULL. It takes CLRLENS_TRACE_STACKS. */
CLRLENS_MUST_USE struct clrlens_error *
clrlens_event_stack(const struct clrlens_event *event, const struct clrlens_frame *const **frames);

#ifdef __cplusplus
}
#endif

#endif
