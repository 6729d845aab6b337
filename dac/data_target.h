/* ICLRDataTarget: the object through which the DAC reads the target. */
#pragma once

#include "base/common.h"

/* There is one, and it lives for good. The base is that of libcoreclr.so, or of a single file. */
void *data_target(uint64_t runtime_base);

/* From now on the filter sees, and may change, each 32-bit number that the DAC reads by itself. */
void filter_numbers(void (*filter)(uint64_t address, uint32_t *number));
