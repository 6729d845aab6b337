#include "snapshot/dac.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/com.h"
#include "base/loop.h"
#include "base/unicode.h"
#include "base/wording.h"
#include "snapshot/dac_process.h"

#define LONGEST_ANSWER (4 * GB) /* a hundred million roots */

_Static_assert((int)DAC_REGISTERS == MOST_REGISTERS, "a thread's registers are sent as they are");

struct helper {
    struct dac dac;
    struct dac_process process;
    struct memory *memory;
    struct loop loop;
    char *path;
    int64_t timeout;
    int64_t deadline;
    struct {
        uint64_t size;
        uint8_t bytes[DAC_LONGEST_MESSAGE];
    } message;
};

static struct error *blame(const struct helper *helper, struct error *error)
{
    const struct memory *memory = helper->memory;

    error = error_context(error, "%s failed", helper->path);
    if (memory->why_incomplete)
        return error_context(error, "%s", memory->why_incomplete);
    if (memory->missing_file)
        return error_hint(error, "The core leaves out %s. Name the folder of a copy with %s.",
                          memory->missing_file, reword("a symbol directory"));
    return error_hint(error, "It must be of the very build that the process ran, which must be "
                             ".NET 8 or later. If it is, the runtime's own memory may be damaged.");
}

/* Moves bytes in the direction of POLLIN or POLLOUT. */
static struct error *transfer(struct helper *helper, short direction, void *bytes, size_t size)
{
    int fd = helper->process.socket;

    for (size_t done = 0; done < size;) {
        char *at = (char *)bytes + done;
        ssize_t count = direction == POLLIN
                            ? recv(fd, at, size - done, MSG_DONTWAIT)
                            : send(fd, at, size - done, MSG_DONTWAIT | MSG_NOSIGNAL);
        bool is_ready = true;

        if (count > 0)
            done += count;
        else if (count < 0 && errno == EAGAIN)
            TRY(loop_wait(&helper->loop, fd, direction, helper->deadline, &is_ready));
        else
            return blame(helper, dac_process_explain_end(&helper->process));
        if (!is_ready)
            return blame(helper, error_of_kind(ERROR_TIMEOUT, "it gave no answer for %s",
                                               human_duration(helper->timeout).text));
    }
    return NULL;
}

static struct error *serve_memory(struct helper *helper, uint64_t address, size_t size)
{
    size_t got;

    TRY(memory_read(helper->memory, address, helper->message.bytes, size, &got));
    helper->message.size = got;
    return transfer(helper, POLLOUT, &helper->message, sizeof(helper->message.size) + got);
}

static struct error *serve_registers(struct helper *helper, uint64_t tid)
{
    struct memory_thread found = {0};

    vec_for_each (thread, &helper->memory->threads) {
        if (thread->tid == tid)
            found = *thread;
    }
    return transfer(helper, POLLOUT, found.registers, sizeof(found.registers));
}

struct error *dac_visit_records(struct cursor records, dac_visitor *visit, void *context)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct dac_record record;

    while (cursor_left(&records) > 0) {
        cursor_copy(&records, &record, sizeof(record));
        const uint8_t *units =
            cursor_take(&records, (uint64_t)record.text_units * sizeof(uint16_t));
        TRY(cursor_check(&records, "a record from the DAC"));
        buffer_clear(&text);
        utf8_from_utf16(&text, units, record.text_units);
        TRY(buffer_check(&text));
        TRY(visit(context, &record, buffer_string(&text)));
    }
    return NULL;
}

static struct error *ask(struct dac *dac, struct dac_question question, dac_visitor *visit,
                         void *context)
{
    struct helper *helper = CONTAINER_OF(dac, struct helper, dac);
    struct dac_message message = {0};
    uint64_t answer_size = 0;

    helper->deadline = deadline_after(helper->timeout);
    TRY(transfer(helper, POLLOUT, &question, sizeof(question)));
    while (message.kind != DAC_HAS_ANSWERED) {
        TRY(transfer(helper, POLLIN, &message, sizeof(message)));
        if (message.size > DAC_LONGEST_MESSAGE || message.kind > DAC_HAS_ANSWERED)
            return blame(helper, error_new("its helper talks nonsense"));
        if (message.kind == DAC_WANTS_MEMORY)
            TRY(serve_memory(helper, message.argument, message.size));
        if (message.kind == DAC_WANTS_REGISTERS)
            TRY(serve_registers(helper, message.argument));
        if (message.kind != DAC_SENDS_RECORDS)
            continue;
        if ((answer_size += message.size) > LONGEST_ANSWER)
            return blame(helper, error_new("its answer has no end"));
        TRY(transfer(helper, POLLIN, helper->message.bytes, message.size));
        TRY(dac_visit_records(cursor_over(helper->message.bytes, message.size), visit, context));
        if (message.size > 0)
            helper->deadline = deadline_after(helper->timeout);
    }
    if (has_failed((hresult)message.argument))
        return blame(helper, error_refused("it cannot read this runtime (error 0x%08x)",
                                           (hresult)message.argument));
    return NULL;
}

static void destroy(struct dac *dac)
{
    struct helper *helper = CONTAINER_OF(dac, struct helper, dac);

    dac_process_deinit(&helper->process);
    loop_deinit(&helper->loop);
    free(helper->path);
    free(helper);
}

struct error *dac_start(const struct dac_file *file, struct memory *memory, int64_t timeout,
                        struct observer *observer, struct dac **dac)
{
    struct helper *helper;

    TRY_ALLOC(helper = calloc(1, sizeof(*helper)));
    helper->dac = (struct dac){ask, destroy};
    helper->memory = memory;
    helper->loop.observer = observer;
    helper->timeout = timeout;
    helper->path = strdup(buffer_string(&file->path));

    struct error *error =
        helper->path ? dac_process_start(&helper->process, file, memory) : error_no_memory();
    if (error)
        destroy(&helper->dac);
    else
        *dac = &helper->dac;
    return error;
}
