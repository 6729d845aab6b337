/*
 * The objects of a heap, the references between them, and the roots that keep them alive. Objects
 * and types are numbered from 0. To make a graph, see heap_assembly.h.
 */
#pragma once

#include "base/intern.h"
#include "base/packed.h"
#include "model/address_book.h"
#include "model/owner.h"

#define NO_OBJECT UINT32_MAX

/* Those that tell most about a leak come first. */
enum heap_root_kind {
    ROOT_STATIC,
    ROOT_THREAD_STATIC,
    ROOT_STACK,
    ROOT_STRONG_HANDLE,
    ROOT_PINNED_HANDLE,
    ROOT_COUNTED_HANDLE, /* held by native code, through COM */
    ROOT_FINALIZER_QUEUE,
    ROOT_OTHER,
    ROOT_WEAK_TABLE_VALUE, /* of a ConditionalWeakTable, in a dump that does not record its key */
    ROOT_WEAK_HANDLE,      /* it retains nothing */
    ROOT_KIND_COUNT
};

struct heap_root {
    uint32_t object;
    enum heap_root_kind kind : 8;
    enum owner owner : 8; /* of a static: OWNER_USER, or else as a rule unknown */
    /*
     * A static's field; mostly "". The runtime does not say which type declares the field. Equal
     * names are one pointer.
     */
    const char *name;
};

/* A ConditionalWeakTable's entry. The value is also among the key's references. */
struct heap_weak_pair {
    uint32_t key;
    uint32_t value;
};

/* The first five are numbered as the runtime does. */
enum heap_generation {
    GENERATION_0,
    GENERATION_1,
    GENERATION_2,
    GENERATION_LARGE,
    GENERATION_PINNED,
    GENERATION_FROZEN,
    GENERATION_UNKNOWN,
    GENERATION_COUNT
};

struct heap_range {
    uint64_t start;
    uint64_t end;
    enum heap_generation generation;
};

/* A type as one module defines it. Classes of equal name are one type. */
struct heap_class {
    uint32_t type;
    const char *module; /* a path; "" if unknown */
};

/* Objects of one class and size share this. */
struct heap_shape {
    uint64_t size;
    uint32_t class;
};

/* The name of a type that has none is this, its id in hexadecimal, and ")". */
#define UNNAMED_TYPE_PREFIX "Type(0x"

/* A Native AOT program names no types. Their ids are addresses in it, which its symbols name. */
struct aot_image {
    uint64_t base; /* 0 for any other program */
    const char *path;
    const char *build_id;
};

/* Where the graph came from. Whatever is unknown is 0 or NULL. */
struct heap_origin {
    const char *format; /* of the file that it was read from */
    const char *process_name;
    const char *machine_name;
    const char *tool;
    uint32_t pid;
    uint32_t pointer_size;
    uint32_t gc_number;
    int64_t time_utc;
    int64_t pause;
    uint64_t resident_bytes;
    uint64_t gc_resident_bytes;   /* the part of those that is in the GC's address ranges */
    uint64_t file_resident_bytes; /* and the part that is mapped files and compiled code */
    uint32_t gc_heaps;            /* of the server GC, where those parts are known */
    uint64_t lost_events;
    bool has_garbage;        /* the walk followed a young GC, which leaves dead old objects be */
    double count_multiplier; /* above 1 in a sampled dump: what an object and a byte stand for */
    double size_multiplier;
    struct aot_image image;
    uint64_t root_nodes; /* the nodes in which a .gcdump held its roots, and their references */
    uint64_t root_references;
};

/* Zero-initialised, it is empty. */
struct heap_graph {
    uint64_t bytes;
    VEC(struct heap_root) roots;           /* by kind and name; an object may have several */
    VEC(struct heap_weak_pair) weak_pairs; /* by key and value */
    VEC(struct heap_range) ranges;         /* by address; none if generations are unknown */
    const char *why_incomplete;            /* a clause such as "12 events were lost", or NULL */
    struct heap_origin origin;
    struct owner_table owners; /* of modules' paths and of statics, as the dump keeps them */

    /* The rest is read through the functions below. */
    struct packed object_addresses; /* as codes */
    struct packed object_shapes;
    struct packed reference_bounds; /* 0, then where each object's references end */
    VEC(uint32_t) references;
    struct packed reference_fields; /* one for each reference, or none at all */
    VEC(struct heap_shape) shapes;
    VEC(struct heap_class) classes;
    struct map shape_numbers;
    struct address_book address_book;
    struct interner type_names;
    VEC(enum owner) type_owners;
    struct interner field_names;
    struct interner strings;
};

void heap_graph_deinit(struct heap_graph *graph);

static inline uint32_t heap_object_count(const struct heap_graph *graph)
{
    return (uint32_t)graph->object_shapes.count;
}

static inline uint64_t heap_reference_count(const struct heap_graph *graph)
{
    return graph->references.count;
}

static inline uint32_t heap_type_count(const struct heap_graph *graph)
{
    return interner_count(&graph->type_names);
}

/* No two types have the same name. A type may have no objects. */
static inline const char *heap_type_name(const struct heap_graph *graph, uint32_t type)
{
    return interner_get(&graph->type_names, type);
}

uint32_t heap_count_unnamed_types(const struct heap_graph *graph);

static inline bool heap_find_type(const struct heap_graph *graph, const char *name, uint32_t *type)
{
    return interner_find(&graph->type_names, name, strlen(name), type);
}

static inline const struct heap_shape *heap_object_shape(const struct heap_graph *graph,
                                                         uint32_t object)
{
    return &graph->shapes.items[packed_get(&graph->object_shapes, object)];
}

static inline uint32_t heap_object_type(const struct heap_graph *graph, uint32_t object)
{
    return graph->classes.items[heap_object_shape(graph, object)->class].type;
}

/* That of its module, so List<Order> is the runtime's, and Order[] is whose Order is. */
static inline enum owner heap_type_owner(const struct heap_graph *graph, uint32_t type)
{
    return type < graph->type_owners.count ? graph->type_owners.items[type] : OWNER_UNKNOWN;
}

static inline const char *heap_object_module(const struct heap_graph *graph, uint32_t object)
{
    return graph->classes.items[heap_object_shape(graph, object)->class].module;
}

static inline uint64_t heap_object_size(const struct heap_graph *graph, uint32_t object)
{
    return heap_object_shape(graph, object)->size;
}

static inline uint64_t heap_object_address(const struct heap_graph *graph, uint32_t object)
{
    return address_decode(&graph->address_book, packed_get(&graph->object_addresses, object));
}

struct heap_references {
    const uint32_t *objects;
    size_t count;
};

/* What the object keeps alive. One object may be there twice, and so may the object itself. */
static inline struct heap_references heap_object_references(const struct heap_graph *graph,
                                                            uint32_t object)
{
    uint64_t first = packed_get(&graph->reference_bounds, object);
    uint64_t end = packed_get(&graph->reference_bounds, (size_t)object + 1);

    return (struct heap_references){graph->references.items + first, end - first};
}

/* The field of an array's element, and of any reference whose field is not known. */
#define NO_FIELD UINT32_C(0)

static inline bool heap_has_fields(const struct heap_graph *graph)
{
    return graph->reference_fields.count > 0;
}

/* The field that holds `reference`, which points into what heap_object_references() gave. */
static inline uint32_t heap_reference_field(const struct heap_graph *graph,
                                            const uint32_t *reference)
{
    size_t index = (size_t)(reference - graph->references.items);

    return heap_has_fields(graph) ? (uint32_t)packed_get(&graph->reference_fields, index)
                                  : NO_FIELD;
}

/* As the metadata has it, with a dot before each field of a struct. NO_FIELD gives "". */
static inline const char *heap_field_name(const struct heap_graph *graph, uint32_t field)
{
    return field < interner_count(&graph->field_names) ? interner_get(&graph->field_names, field)
                                                       : "";
}

/* The first field through which the holder refers to the object. */
uint32_t heap_field_between(const struct heap_graph *graph, uint32_t holder, uint32_t object);

/* Among ranges that are by address; NULL if none holds it. */
const struct heap_range *heap_find_range(const struct heap_range *ranges, size_t count,
                                         uint64_t address);

enum heap_generation heap_object_generation(const struct heap_graph *graph, uint32_t object);

/* The object that starts at the address, or NO_OBJECT. It looks at each; see heap_index.h. */
uint32_t heap_find_object(const struct heap_graph *graph, uint64_t address);

bool heap_is_weak_pair(const struct heap_graph *graph, uint32_t key, uint32_t value);
int heap_weak_pair_compare(const void *left, const void *right);

static inline bool heap_root_retains(const struct heap_root *root)
{
    return root->kind != ROOT_WEAK_HANDLE;
}

static inline bool is_named_static(const struct heap_root *root)
{
    return (root->kind == ROOT_STATIC || root->kind == ROOT_THREAD_STATIC) && *root->name;
}

/* "static", "strong handle". */
const char *heap_root_kind_name(enum heap_root_kind kind);

/* "gen0", "large". */
const char *heap_generation_name(enum heap_generation generation);
