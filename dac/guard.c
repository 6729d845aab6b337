#include "guard.h"

#include <setjmp.h>
#include <signal.h>

enum {
    NULL_PAGES_END = 1 << 16,
};

static jmp_buf *innermost;

static void on_fault(int number, siginfo_t *fault, void *context)
{
    (void)context;
    if (innermost && fault->si_code == SEGV_MAPERR && (uintptr_t)fault->si_addr < NULL_PAGES_END)
        _longjmp(*innermost, 1);
    signal(number, SIG_DFL);
    raise(number);
}

void guard_init(void)
{
    sigaction(SIGSEGV,
              &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER},
              NULL);
}

bool guarded(bool (*work)(uint64_t argument), uint64_t argument)
{
    jmp_buf *outer = innermost;
    jmp_buf jump;
    volatile bool has_succeeded = false;

    if (_setjmp(jump) == 0) {
        innermost = &jump;
        has_succeeded = work(argument);
    }
    innermost = outer;
    return has_succeeded;
}
