/* Hashing for the agent's tables, whose keys are a few words each. */
#pragma once

#include "base/common.h"

/* Every bit of the result depends on every bit of both. */
static inline uint64_t hash_add(uint64_t hash, uint64_t word)
{
    __uint128_t product =
        (__uint128_t)(hash ^ word ^ UINT64_C(0x243f6a8885a308d3)) * UINT64_C(0x9e3779b97f4a7c15);

    return (uint64_t)product ^ (uint64_t)(product >> 64);
}
