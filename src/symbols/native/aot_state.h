/* The sampler of Native AOT calls every thread external, but the place where it saw one tells. */
#pragma once

enum aot_state {
    AOT_STATE_UNKNOWN, /* also in any other process */
    AOT_IN_MANAGED_CODE,
    AOT_IN_NATIVE_CODE,
};
