/* The objects of a heap, from a running process or a file, and what keeps them alive. */
#ifndef CLRLENS_HEAP_H
#define CLRLENS_HEAP_H

#include <clrlens/base.h>

#ifdef __cplusplus
extern "C" {
#endif

struct clrlens_heap;

enum clrlens_route {
    CLRLENS_VIA_AUTO = 0,      /* a snapshot, else the agent, else EventPipe; it says why */
    CLRLENS_VIA_AGENT = 1,     /* loses nothing, and takes next to no memory in the process */
    CLRLENS_VIA_EVENTPIPE = 2, /* loads no code into the process, but buffers the walk there */
    CLRLENS_VIA_SNAPSHOT = 3   /* pauses the process only to fork it; since 0.3.0 */
};

enum {
    /*
     * Use EventPipe even if its buffer may not fit in the process's memory, or the process keeps
     * unloading assemblies. Either can end the process, and is refused without this.
     */
    CLRLENS_COLLECT_FORCE = 1 << 0
};

struct clrlens_collect_options {
    size_t size;
    uint64_t flags;
    uint64_t via;        /* an enum clrlens_route */
    uint64_t buffersize; /* EventPipe's, in bytes and at least 1 MB; by default, enough */
    uint64_t timeout_ms; /* for a process that neither answers nor works; 30 s by default */
    const char *scratch; /* a directory for the walk's bytes, besides $TMPDIR and the like */
    const char *symbols; /* one more directory with the assemblies that complete names */
};

/*
 * Pauses another process for a full collection and a walk over its live objects. If this is
 * cancelled, or the caller dies, the process finishes its walk and carries on. A heap that lacks
 * something is no error: see `why_incomplete`.
 *
 * It forks a helper that tidies up in the process should the caller be killed. The library reaps
 * it, and does not mind if the caller does. So expect a SIGCHLD.
 */
CLRLENS_MUST_USE struct clrlens_error *
clrlens_heap_collect(pid_t pid, const struct clrlens_collect_options *options,
                     struct clrlens_observer *observer, struct clrlens_heap **heap);

struct clrlens_load_options {
    size_t size;
    uint64_t pid;        /* whose walk to take from a trace of several processes */
    const char *symbols; /* for a trace, as in struct clrlens_collect_options */
    const char *dac;     /* for a core: the libmscordaccore.so of its runtime; since 0.3.0 */
};

/* Reads a .gcdump, a core, or a trace that holds a heap walk, zipped or not. */
CLRLENS_MUST_USE struct clrlens_error *clrlens_heap_load(const char *path,
                                                         const struct clrlens_load_options *options,
                                                         struct clrlens_observer *observer,
                                                         struct clrlens_heap **heap);

/* Writes a .gcdump of mode 0600. If it fails, the file that was there stays as it was. */
CLRLENS_MUST_USE struct clrlens_error *clrlens_heap_save(const struct clrlens_heap *heap,
                                                         const char *path,
                                                         struct clrlens_observer *observer);

void clrlens_heap_free(struct clrlens_heap *heap);

/* Whatever is unknown is 0 or "". */
struct clrlens_heap_info {
    uint64_t objects;
    uint64_t references;
    uint64_t bytes;
    uint64_t root_nodes; /* in which a .gcdump lists its roots; tools count them as objects too */
    pid_t pid;
    const char *process_name;
    int64_t time_utc_ns; /* since 1970 */
    int64_t pause_ns;
    uint64_t resident_bytes;
    const char *why_incomplete; /* such as "12 events were lost"; NULL if nothing is missing */
    bool is_sampled;            /* another tool kept only some objects, which are not scaled up */
    bool has_garbage;           /* the walk followed no full collection */
};

/* Valid as long as the heap. */
const struct clrlens_heap_info *clrlens_heap_get_info(const struct clrlens_heap *heap);

enum {
    CLRLENS_QUERY_RETAINED = 1 << 0
};

/*
 * Each question below gives a list with the biggest first, as the `clrlens heap` command of its
 * name does. It takes `limit`, `observer` and the members that it names, and refuses any other.
 * The first to need retained sizes works them out for the whole heap, which keeps them.
 */
struct clrlens_query {
    size_t size;
    uint64_t flags;
    const char *type; /* a glob, whose namespace may be left out; no match gives an empty list */
    uint64_t address; /* of an object, as this heap gave it */
    uint64_t limit;   /* the most items to give; by default, all */
    struct clrlens_observer *observer; /* may cancel it, which spoils nothing; since 0.3.0 */
};

struct clrlens_type {
    const char *name; /* as in C#: "System.Byte[]" */
    const char *module;
    uint64_t count;
    uint64_t bytes;
    uint64_t retained_bytes; /* what its objects keep alive, themselves included; or else 0 */
};

/* Takes `type`, and CLRLENS_QUERY_RETAINED to fill in the retained bytes and sort by them. */
CLRLENS_MUST_USE struct clrlens_error *clrlens_heap_types(struct clrlens_heap *heap,
                                                          const struct clrlens_query *query,
                                                          struct clrlens_type ***list);

struct clrlens_object {
    uint64_t address;
    const char *type;
    uint64_t bytes;
    uint64_t retained_bytes; /* what would be freed if it went; both count the object itself */
    uint64_t retained_count;
    const char *root; /* that refers straight to it, such as "static Shop.Cache.sessions"; or "" */
};

/*
 * One level of the dominator tree: the objects that no other object retains, or with `address`,
 * those right below that object.
 */
CLRLENS_MUST_USE struct clrlens_error *clrlens_heap_dominators(struct clrlens_heap *heap,
                                                               const struct clrlens_query *query,
                                                               struct clrlens_object ***list);

/* Objects that are reached from one root through the same types. */
struct clrlens_path {
    const char *type;
    uint64_t count;
    uint64_t bytes;
    uint64_t example;         /* the address of one */
    const char *const *steps; /* the root first, and NULL last */
};

/* Why objects are alive. It needs either `type` or `address`. */
CLRLENS_MUST_USE struct clrlens_error *clrlens_heap_paths(struct clrlens_heap *heap,
                                                          const struct clrlens_query *query,
                                                          struct clrlens_path ***list);

/* A place where memory piles up. */
struct clrlens_suspect {
    const char *kind; /* such as "collection" or "event"; later versions know more */
    const char *type; /* of the holder */
    uint64_t address; /* of the holder, or failing that of a held object; or 0 */
    uint64_t retained_bytes;
    const char *held_type; /* "" if none stands out */
    uint64_t held_count;
    const char *const *steps;       /* the root first, and NULL last */
    const char *const *other_steps; /* to a second holder that must let go too; often empty */
    const char *summary;            /* these two are whole sentences */
    const char *advice;
};

CLRLENS_MUST_USE struct clrlens_error *clrlens_heap_suspects(struct clrlens_heap *heap,
                                                             const struct clrlens_query *query,
                                                             struct clrlens_suspect ***list);

#ifdef __cplusplus
}
#endif

#endif
