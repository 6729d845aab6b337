/* Who has entered the monitor of an object. */
#include "answers.h"
#include "threads.h"

/* The 32 bits before an object hold a thin lock, a hash code or the number of a sync block. */
enum {
    HEADER_IS_NO_THIN_LOCK = 0x08000000,
    HEADER_IS_HASH = 0x04000000,
    HEADER_SYNC_BLOCK = 0x03ffffff,
    HEADER_THIN_OWNER = 0xffff,
    MONITOR_IS_HELD = 1, /* each waiter adds 2 */
};

static void send_owner(uint32_t managed_id)
{
    send_record((struct dac_record){DAC_MONITOR, .monitor_owner = managed_id}, NULL);
}

hresult answer_monitor(uint64_t object)
{
    uint32_t header = read_u32(object - sizeof(header));
    struct sos_sync_block block;
    struct sos_thread owner;

    if (!(header & HEADER_IS_NO_THIN_LOCK)) {
        if (header & HEADER_THIN_OWNER)
            send_owner(header & HEADER_THIN_OWNER);
    } else if (!(header & HEADER_IS_HASH) &&
               CALL(sos, SOS_SYNC_BLOCK, header & HEADER_SYNC_BLOCK, &block) && !block.is_free &&
               block.monitor_state & MONITOR_IS_HELD && block.recursion > 0) {
        bool runs = CALL(sos, SOS_THREAD, block.owner, &owner) && thread_runs(&owner);
        send_owner(runs ? owner.managed_id : 0);
    }
    return RESULT_OK;
}

/* They are numbered from 1, and each tells how many there are. */
hresult answer_sync_blocks(void)
{
    struct sos_sync_block block;

    for (uint32_t number = 1, count = 1; number <= count; number++) {
        if (!CALL(sos, SOS_SYNC_BLOCK, number, &block))
            continue;
        count = MIN(block.count, HEADER_SYNC_BLOCK);
        if (!block.is_free && block.address)
            send_record(
                (struct dac_record){DAC_SYNC_BLOCK, .sync_block = {block.address, block.object}},
                NULL);
    }
    return RESULT_OK;
}
