/* How to find a native function's caller, as the .eh_frame section of its library tells. */
#pragma once

#include <link.h>

#include "base/common.h"

enum frame_base {
    BASE_NOT_NATIVE, /* no library has the address, so it is taken for managed code */
    BASE_UNKNOWN,    /* the outermost frame, or one whose rule is of a rarer kind */
    BASE_SP,
    BASE_FP,
};

enum {
    SAVED_IP_BITS = 13
};

/* It fits a word, so that it can be cached without a lock. */
struct frame_rule {
    int32_t caller_sp; /* in bytes from the base */
    uint16_t saved_fp; /* in bytes below the caller's sp; 0 if the register is unchanged */
    uint16_t saved_ip : SAVED_IP_BITS; /* the same, in words; arm64 has it at a frame's far end */
    uint16_t base : 2;                 /* enum frame_base */
    uint16_t is_agent : 1;
};

/* For a return address on this thread's stack, which keeps its library from being unloaded. */
struct frame_rule call_frames_find(uintptr_t return_address);

/* For the address of a call, in one library. It reads nothing outside that library's segments. */
struct frame_rule call_frames_in(const struct dl_phdr_info *library, uintptr_t address);

/* A number that changes whenever a library is loaded or unloaded. */
uint64_t call_frames_revision(void);
