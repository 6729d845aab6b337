/* ICLRDataTarget: the object through which the DAC reads the target. */
#pragma once

#include "base/common.h"

/* There is one, and it lives for good. The base is that of libcoreclr.so, or of a single file. */
void *data_target(uint64_t runtime_base);
