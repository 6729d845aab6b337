/* One function for each question of snapshot/dac_protocol.h. */
#pragma once

#include "sos.h"

hresult answer_runtime(void);
hresult answer_areas(void);
hresult answer_roots(void);
hresult answer_statics(void);
hresult answer_type(uint64_t type);
hresult answer_stack(uint64_t address);
hresult answer_method(uint64_t method);
hresult answer_code(uint64_t address);
hresult answer_state_machine(uint64_t type);
hresult answer_monitor(uint64_t object);
hresult answer_sync_blocks(void);
