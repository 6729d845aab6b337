/*
 * The part of the DAC that the helper calls: ISOSDacInterface and its successors, by the places of
 * their methods, and the structs that those fill. .NET 8 to 11 agree on all of it.
 */
#pragma once

#include "channel.h"

struct com_object {
    com_method *const *methods;
};

/*
 * On both processors the arguments of a variadic call lie where those of any other do. But nothing
 * widens them, so an address must be a uint64_t. It yields whether the call succeeded.
 */
#define CALL(object, slot, ...) (!has_failed(CALL_FOR_RESULT(object, slot, ##__VA_ARGS__)))
#define CALL_FOR_RESULT(object, slot, ...)                                                         \
    ((hresult(*)(void *, ...))(object)->methods[slot])(object, ##__VA_ARGS__)

/* NULL if the object lacks the interface. */
struct com_object *com_query(struct com_object *object, const struct com_id *id);

/* For CLEANUP. */
void com_release(struct com_object **object);

extern struct com_object *sos, *sos6, *sos8, *sos12, *sos13;
extern struct com_object *process; /* IXCLRDataProcess */
extern struct com_object *sos14;   /* NULL before .NET 9, which gave each class its own statics */

/* Starts the DAC that dlopen() has loaded, and finds those interfaces. */
hresult sos_open(void *library, uint64_t runtime_base);

enum {
    SOS_THREAD_STORE = 3,
    SOS_DOMAIN_LIST = 5,
    SOS_ASSEMBLY_LIST = 9,
    SOS_MODULE_OBJECT = 12,
    SOS_MODULE = 13,
    SOS_VISIT_MODULE_MAP = 14,
    SOS_ASSEMBLY_MODULES = 15,
    SOS_THREAD = 17,
    SOS_METHOD = 20,
    SOS_METHOD_AT = 21,
    SOS_METHOD_NAME = 22,
    SOS_METHOD_OF_FRAME = 23,
    SOS_JIT_MANAGERS = 27,
    SOS_TYPE_NAME = 36,
    SOS_TYPE = 37,
    SOS_TYPE_FIELDS = 39,
    SOS_FIELD = 42,
    SOS_FRAME_NAME = 43,
    SOS_FILE_NAME = 45,
    SOS_GC = 46,
    SOS_HEAP_LIST = 47,
    SOS_SERVER_HEAP = 48,
    SOS_WORKSTATION_HEAP = 49,
    SOS_SEGMENT = 50,
    SOS_MODULE_STATICS = 57,
    SOS_MODULE_THREAD_STATICS = 58,
    SOS_SYNC_BLOCK = 59,
    SOS_HANDLES = 61,
    SOS_CODE_HEAPS = 68,
    SOS_GLOBALS = 70,
    SOS_STACK_REFERENCES = 79,

    SOS6_COLLECTIBLE = 3,

    SOS8_GENERATIONS = 4,
    SOS8_FINALIZATION = 5,
    SOS8_SERVER_GENERATIONS = 6,
    SOS8_SERVER_FINALIZATION = 7,

    SOS12_GLOBAL_ALLOCATION_CONTEXT = 3,

    SOS13_VISIT_LOADER_HEAP = 3,
    SOS13_DOMAIN_ALLOCATOR = 4,
    SOS13_LOADER_HEAP_NAMES = 5,
    SOS13_LOADER_HEAPS = 6,
    SOS13_HANDLE_TABLES = 7,
    SOS13_GC_TABLES = 8,
    SOS13_FREE_REGIONS = 9,
    SOS13_FORGET = 10,

    SOS14_STATICS = 3,
    SOS14_THREAD_STATICS = 4,

    ENUMERATOR_NEXT = 6,
};

struct sos_globals {
    uint64_t object_array_type, string_type, object_type, exception_type, free_type;
};

struct sos_thread_store {
    uint32_t count, unstarted, background, pending, dead;
    uint64_t first, finalizer, gc;
    uint32_t host;
};

struct sos_thread {
    uint32_t managed_id, tid, state, is_cooperative;
    uint64_t allocation_pointer, allocation_limit;
    uint64_t context, domain, frame;
    uint32_t lock_count;
    uint64_t nested_exception, teb, fiber, last_thrown, next;
};

struct sos_gc {
    uint32_t is_server, is_consistent, heap_count, oldest_generation;
};

struct sos_generation {
    uint64_t first_segment, start, allocation_pointer, allocation_limit;
};

struct sos_heap {
    uint64_t address, allocated;
    uint64_t background_state[7];
    struct sos_generation generations[4];
    uint64_t ephemeral_segment;
    uint64_t finalization[7], lowest, highest, card_table;
};

struct sos_segment {
    uint64_t address, allocated, committed, reserved, used, start, next, heap, high_mark, flags;
    uint64_t background_allocated;
};

struct sos_jit_manager {
    uint64_t address;
    uint32_t kind;
    uint64_t heaps;
};

struct sos_code_heap {
    uint32_t kind;
    uint64_t start, end; /* or a loader heap, and nothing */
};

struct sos_memory_range {
    uint64_t start, size, extra;
    uint32_t heap;
};

struct sos_handle {
    uint64_t domain, address, secondary;
    uint32_t kind, is_strong, count, jupiter_count, is_pegged;
};

struct sos_stack_reference {
    uint32_t has_register, register_number, offset;
    uint64_t address, object;
    uint32_t flags, source_kind;
    uint64_t source, stack_pointer;
};

struct sos_module {
    uint64_t address, file, image, metadata, metadata_size, assembly;
    uint32_t is_emitted, is_file;
    uint64_t base_class, id;
    uint32_t flags;
    uint64_t maps[7], allocator, thunks, index;
};

/* Of .NET 8, for the process or for a thread. */
struct sos_module_statics {
    uint64_t owner, module, classes, dynamic_classes, references, numbers;
};

struct sos_type {
    uint32_t is_free;
    uint64_t module, class, parent;
    uint16_t interfaces, methods, slots, virtuals;
    uint32_t base_size, element_size, token, attributes;
    uint32_t is_shared, has_dynamic_statics, has_references;
};

struct sos_type_fields {
    uint16_t instance, statics,
        thread_statics; /* the first with a parent's, the second the third */
    uint64_t first;
    uint16_t context_offset, context_size;
};

struct sos_field {
    uint32_t element_type, signature_type;
    uint64_t type, type_module;
    uint32_t type_token, token;
    uint64_t class;
    uint32_t offset, is_thread_static, is_context_static, is_static;
    uint64_t next;
};

struct sos_collectible {
    uint64_t loader_handle;
    uint32_t is_collectible;
};

struct sos_method {
    uint32_t has_code, is_dynamic;
    uint16_t slot;
    uint64_t code, code_slot, address, type, module;
    uint32_t token;
    uint64_t gc_info, stress_copy, dynamic_object, requested_address, versions[6];
    uint32_t version_count;
};

struct sos_sync_block {
    uint64_t object;
    uint32_t is_free;
    uint64_t address;
    uint32_t com_flags, monitor_state, recursion;
    uint64_t owner;
    uint32_t waiters;
    uint64_t domain;
    uint32_t count;
};
