/* The helper's end of its socket. If clrlens has gone, each of these ends the process. */
#pragma once

#include <uchar.h>

#include "base/com.h"
#include "snapshot/dac_protocol.h"

enum {
    PAGE = 4096
};

struct dac_question channel_next_question(void);
void channel_end_answer(hresult result);

/* The text ends with a NUL, or is NULL. */
void send_record(struct dac_record record, const char16_t *text);

static inline void send_defect(enum dac_defect defect)
{
    send_record((struct dac_record){DAC_DEFECT, .defect = defect}, NULL);
}

/* Gives how many bytes, from the first on, the target has. */
size_t read_memory(uint64_t address, void *into, size_t size);

/* These two give 0 for memory that it lacks. */
uint64_t read_word(uint64_t address);
uint32_t read_u32(uint64_t address);

void read_registers(uint32_t tid, uint64_t registers[DAC_REGISTERS]);
