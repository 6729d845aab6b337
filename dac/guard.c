#include "guard.h"

#include <setjmp.h>
#include <signal.h>

#include "channel.h"

enum {
    NULL_PAGES_END = 1 << 16,
};

static jmp_buf *innermost;

/* The DAC takes 0 and -1 for its own pointers as they are. */
static bool is_special(uintptr_t address)
{
    return address < NULL_PAGES_END || address == UINTPTR_MAX;
}

/* The DAC of .NET 10 follows a pointer of the target's as its own, below a `catch` that throws. */
static bool is_harmless(uintptr_t address)
{
    return is_special(address) || read_memory(address, &(char){0}, 1) == 1;
}

static void on_fault(int number, siginfo_t *fault, void *context)
{
    (void)context;
    if (innermost && fault->si_code == SEGV_MAPERR && is_harmless((uintptr_t)fault->si_addr))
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
