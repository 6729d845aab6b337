/* One function for each question of snapshot/dac_protocol.h. */
#pragma once

#include "sos.h"

hresult answer_runtime(void);
hresult answer_roots(void);
hresult answer_statics(void);
hresult answer_type(uint64_t type);
