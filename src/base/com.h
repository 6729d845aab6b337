/*
 * COM, as the runtime speaks it: an object starts with a pointer to a table of methods, and each
 * method takes the object first.
 */
#pragma once

#include "base/common.h"

typedef uint32_t hresult;

#define RESULT_OK UINT32_C(0)
#define RESULT_FALSE UINT32_C(1)
#define RESULT_NOT_IMPLEMENTED UINT32_C(0x80004001)
#define RESULT_NO_INTERFACE UINT32_C(0x80004002)
#define RESULT_FAILED UINT32_C(0x80004005)
#define RESULT_NO_CLASS UINT32_C(0x80040111)
#define RESULT_NO_MEMORY UINT32_C(0x8007000e)

static inline bool has_failed(hresult result)
{
    return result >> 31;
}

struct com_id {
    uint32_t first;
    uint16_t second, third;
    uint8_t rest[8];
};

typedef void com_method(void);
