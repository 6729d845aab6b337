/*
 * The process in which the DAC runs, since that library crashes on what it does not expect, and the
 * target chooses its file. The only argument is its path. See docs/cores.md.
 */
#include <dlfcn.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "answers.h"
#include "guard.h"

#define MOST_DATA (UINT64_C(4) << 30) /* a damaged list may have the DAC allocate without end */

enum {
    NOBODY = 65534
};

/* Once the library is loaded no file is needed. Without the right to change, it is as before. */
static void leave_root(void)
{
    if (geteuid() != 0)
        return;
    syscall(SYS_setgroups, 0, NULL);
    syscall(SYS_setresgid, NOBODY, NOBODY, NOBODY);
    syscall(SYS_setresuid, NOBODY, NOBODY, NOBODY);
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* which that has cleared */
}

static hresult answer(struct dac_question question, void *library)
{
    hresult result;

    switch (question.kind) {
    case ASK_RUNTIME:
        result = sos_open(library, question.address);
        guard_init();
        return has_failed(result) ? result : answer_runtime();
    case ASK_AREAS:
        return answer_areas();
    case ASK_ROOTS:
        return answer_roots();
    case ASK_STATICS:
        return answer_statics();
    case ASK_TYPE:
        return answer_type(question.address);
    case ASK_STACK:
        return answer_stack(question.address);
    case ASK_METHOD:
        return answer_method(question.address);
    case ASK_CODE:
        return answer_code(question.address);
    case ASK_STATE_MACHINE:
        return answer_state_machine(question.address);
    case ASK_MONITOR:
        return answer_monitor(question.address);
    case ASK_SYNC_BLOCKS:
        return answer_sync_blocks();
    default:
        return RESULT_NOT_IMPLEMENTED;
    }
}

int main(int count, char **arguments)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_DATA, &(struct rlimit){MOST_DATA, MOST_DATA});

    void *library = dlopen(arguments[count - 1], RTLD_NOW);
    if (!library) {
        const char *reason = dlerror();
        return write(STDERR_FILENO, reason, strlen(reason)), EXIT_FAILURE;
    }
    prctl(PR_SET_NAME, "clrlens-dac");
    prctl(PR_SET_DUMPABLE, 0);
    leave_root();
    for (;;)
        channel_end_answer(answer(channel_next_question(), library));
}
