/*
 * What clrlens and its helper in dac/ say to each other, on the helper's standard input. clrlens
 * asks a question. The helper fetches the memory that it needs, sends records, and ends the answer.
 * Both are of one build, but the helper runs the target's code, so clrlens trusts none of it.
 */
#pragma once

#include "base/common.h"

enum dac_question_kind {
    ASK_RUNTIME, /* first, with the runtime's base: DAC_RUNTIME, DAC_THREAD, DAC_REGION, DAC_GAP */
    ASK_AREAS,   /* DAC_SERVER_GC, DAC_AREA and DAC_ASSEMBLY */
    ASK_ROOTS,   /* DAC_ROOT and DAC_WEAK_PAIR; static fields only through the runtime's arrays */
    ASK_STATICS, /* for each class a DAC_CLASS, and then DAC_STATIC */
    ASK_TYPE,    /* with a method table: DAC_TYPE and what follows it below, or nothing */
    ASK_STACK,   /* with a thread: DAC_THREAD_STATE, DAC_FRAME from the leaf on, and DAC_LOCAL */
    ASK_METHOD,  /* with its descriptor: DAC_CLASS, DAC_METHOD, DAC_MODULE, DAC_PDB; or nothing */
    ASK_CODE,    /* the same for an instruction, and DAC_IL_OFFSET */
    ASK_STATE_MACHINE, /* the same for the MoveNext of a method table */
    ASK_MONITOR,       /* with an object: DAC_MONITOR, if a thread has entered it */
    ASK_SYNC_BLOCKS,   /* DAC_SYNC_BLOCK */
    DAC_QUESTION_COUNT
};

struct dac_question {
    uint64_t kind;
    uint64_t address;
};

enum dac_message_kind {
    DAC_WANTS_MEMORY,    /* `size` bytes at `argument`; the reply is a 64-bit size and that many */
    DAC_WANTS_REGISTERS, /* of the thread `argument`; the reply is DAC_REGISTERS words */
    DAC_SENDS_RECORDS,   /* `size` bytes follow */
    DAC_HAS_ANSWERED,    /* `argument` is an HRESULT */
};

struct dac_message {
    uint32_t kind;
    uint32_t size;
    uint64_t argument;
};

enum {
    DAC_REGISTERS = 34,
    DAC_LONGEST_TEXT = 1 << 15, /* in UTF-16 units */
    DAC_LONGEST_MESSAGE = 1 << 18,
};

enum dac_record_kind {
    DAC_DEFECT, /* in any answer */
    DAC_RUNTIME,
    DAC_THREAD,
    DAC_REGION,
    DAC_GAP, /* the unused end of an allocation context */
    DAC_SERVER_GC,
    DAC_AREA, /* of two that overlap, the first counts */
    DAC_ASSEMBLY,
    DAC_ROOT,
    DAC_WEAK_PAIR,
    DAC_CLASS,  /* its text is the name; of `type` it has only the loader */
    DAC_STATIC, /* its text is the name */
    DAC_TYPE,   /* the same */
    DAC_MODULE, /* its text is the path */
    DAC_SLOTS,
    DAC_FIELD,    /* its text is the name; a parent's fields are not repeated */
    DAC_CONSTANT, /* of an enum; its text is the name */
    DAC_THREAD_STATE,
    DAC_FRAME,
    DAC_LOCAL,  /* a reference that a frame holds */
    DAC_METHOD, /* its text is the name */
    DAC_PDB,    /* its text is the path at which it was built */
    DAC_IL_OFFSET,
    DAC_MONITOR,
    DAC_SYNC_BLOCK,
};

enum dac_defect {
    DEFECT_COLLECTING,
    DEFECT_REGIONS,
    DEFECT_THREADS,
    DEFECT_STACK,
    DEFECT_HANDLES,
    DEFECT_FINALIZERS,
    DEFECT_STATICS,
    DEFECT_COUNT
};

enum dac_root_kind {
    DAC_ROOT_STACK, /* may point into an object, or at none */
    DAC_ROOT_STRONG,
    DAC_ROOT_PINNED,
    DAC_ROOT_COUNTED,
    DAC_ROOT_WEAK,
    DAC_ROOT_THREAD_STATICS, /* the array that holds those of one thread */
    DAC_ROOT_FINALIZING,     /* it is dead, and waits for its finalizer */
    DAC_ROOT_FINALIZABLE,    /* it will wait so, once nothing else holds it */
    DAC_ROOT_KIND_COUNT
};

enum {
    SMALLEST_OBJECT = 24
};

enum dac_area_kind {
    AREA_REGION, /* up to the end of what is committed */
    AREA_GC_TABLES,
    AREA_FREE_REGIONS,
    AREA_CODE,
    AREA_LOADER_HEAP,
    AREA_KIND_COUNT
};

struct dac_area {
    uint64_t start;
    uint64_t end;
    uint32_t kind;
    uint32_t generation; /* of a region */
};

/* Generations are numbered as the runtime does, and this comes after them. */
#define DAC_GENERATION_FROZEN 5

/* Of ECMA-335: those that the runtime gives to a field. An enum's is that of its numbers. */
enum element_type {
    ELEMENT_BOOLEAN = 0x02,
    ELEMENT_CHAR,
    ELEMENT_I1,
    ELEMENT_U1,
    ELEMENT_I2,
    ELEMENT_U2,
    ELEMENT_I4,
    ELEMENT_U4,
    ELEMENT_I8,
    ELEMENT_U8,
    ELEMENT_R4,
    ELEMENT_R8,
    ELEMENT_POINTER = 0x0f,
    ELEMENT_STRUCT = 0x11,
    ELEMENT_CLASS = 0x12,
    ELEMENT_NATIVE_INT = 0x18,
    ELEMENT_NATIVE_UINT = 0x19,
    ELEMENT_FUNCTION_POINTER = 0x1b,
};

struct dac_field {
    uint64_t place; /* after the method table or from a struct's start; of a static, its address */
    uint64_t type;  /* a method table; 0 if it is not loaded */
    uint32_t element_type;
    uint32_t tid; /* of a thread static */
};

struct dac_type {
    uint64_t parent;
    uint64_t element; /* of an array; 0 for one of pointers */
    uint64_t loader;  /* the object that keeps a collectible type loaded */
    uint32_t base_size;
    uint16_t element_size; /* of an array or string */
    uint16_t is_struct;
};

/* It has code, or else it is a mark that the runtime has left, perhaps for a method of its own. */
struct dac_frame {
    uint64_t position; /* on the stack */
    uint64_t code;     /* an address within the instruction that is under way */
    uint64_t method;
    uint32_t calls_native_code;
};

/* `text_units` of UTF-16 follow it. */
struct dac_record {
    uint32_t kind;
    uint32_t text_units;
    union {
        uint32_t defect;
        struct {
            uint64_t free_type; /* fills the holes in the heap */
            uint64_t string_type;
        } runtime;
        struct {
            uint64_t address;
            uint32_t tid;
            uint32_t managed_id;
        } thread;
        struct {
            uint64_t start;
            uint64_t end;
            uint32_t generation;
        } range;
        uint32_t heap_count;
        struct dac_area area;
        struct {
            uint64_t image;      /* 0 if it was emitted */
            uint32_t is_dynamic; /* emitted or collectible */
        } assembly;
        struct {
            uint64_t object;
            uint32_t kind;
        } root;
        struct {
            uint64_t key;
            uint64_t value;
        } weak_pair;
        struct {
            uint64_t offset; /* in the object, or in each element of an array */
            uint64_t count;
        } slots; /* adjacent references */
        struct dac_type type;
        struct dac_field field;
        struct {
            uint64_t bits;
            uint32_t is_flag; /* the enum has the attribute Flags */
        } constant;
        struct {
            uint64_t exception; /* that has been thrown, and whose handling has not ended */
            uint32_t is_finalizer;
            uint32_t is_cooperative; /* a collection would have to wait for it */
        } thread_state;
        struct dac_frame frame;
        struct {
            uint64_t position; /* of its frame */
            uint64_t object;
        } local;
        struct {
            uint32_t token; /* 0 for a dynamic method */
            uint32_t returns_bool;
        } method;
        struct {
            uint64_t address;
            uint64_t object;
        } sync_block;
        uint8_t pdb_id[16];
        uint32_t il_offset;
        uint32_t monitor_owner; /* a managed id; 0 if that thread has ended */
    };
};
