#include "throws.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "host.h"
#include "metadata.h"

/* A thread's outermost function seldom changes, and finding it costs as much as a throw. */
#define REFRESH_INTERVAL (10 * MILLISECOND)

/* In bytes. The runtime's native code has the same layouts, which are the same in all versions. */
enum {
    MESSAGE_OFFSET = 16, /* in an exception */
    LENGTH_OFFSET = 8,   /* in a string */
    UNITS_OFFSET = 12,
};

struct outermost {
    uintptr_t function;
    uintptr_t expected;
    unsigned expected_frames; /* more than one if it is recursive, or in one of its handlers */
};

static hresult visit_frame(uintptr_t function, uintptr_t ip, uintptr_t information,
                           uint32_t context_size, const void *context, void *argument)
{
    struct outermost *outermost = argument;

    (void)ip;
    (void)information;
    (void)context_size;
    (void)context;
    if (function) {
        outermost->function = function;
        outermost->expected_frames += function == outermost->expected;
    }
    return RESULT_OK;
}

/* True if it has not changed, and the search has been through all its frames. */
static bool refresh_outermost(struct runtime *runtime, struct thrower *thrower)
{
    struct outermost found = {.expected = thrower->outermost};

    if (has_failed(runtime_walk_stack(runtime, visit_frame, &found)))
        return false;
    thrower->outermost = found.function;
    return found.function == found.expected && thrower->outermost_visits >= found.expected_frames;
}

static int32_t find_message(uintptr_t object, uintptr_t slot, void *message)
{
    if (slot == object + MESSAGE_OFFSET)
        *(const uint8_t **)message = *(const uint8_t **)slot; /* NOLINT(*-no-int-to-ptr) */
    return slot < object + MESSAGE_OFFSET;
}

/* Should the layouts change, it reads the wrong text, but nothing outside an object. */
static void copy_exception(struct runtime *runtime, uintptr_t object, struct exception *exception)
{
    const uint8_t *message = NULL;

    runtime_visit_references(runtime, object, find_message, &message);
    uint64_t size = message ? runtime_object_size(runtime, (uintptr_t)message) : 0;

    exception->class = runtime_class_of(runtime, object);
    exception->length = 0;
    while (size > UNITS_OFFSET && exception->length < LONGEST_MESSAGE &&
           exception->length < (size - UNITS_OFFSET) / sizeof(char16_t) &&
           exception->length < load_u32(message + LENGTH_OFFSET)) {
        char16_t unit = load_u16(message + UNITS_OFFSET + exception->length * sizeof(char16_t));
        exception->message[exception->length++] = unit ?: u' ';
    }
    exception->message[exception->length] = 0;
}

static void note_throw(struct throws *throws, struct thrower *thrower, uintptr_t object)
{
    int64_t now = clock_monotonic();

    copy_exception(throws->runtime, object, &thrower->exception);
    thrower->outermost_visits = 0;
    if (!thrower->outermost || now >= throws->next_refresh) {
        throws->next_refresh = now + REFRESH_INTERVAL;
        refresh_outermost(throws->runtime, thrower);
    }
}

/* Whether the search has now ended in vain, as far as the outermost function is still known. */
static bool follow_search(struct thrower *thrower, enum runtime_step step, uintptr_t function)
{
    bool is_outermost = function == thrower->outermost;

    switch (step) {
    case EXCEPTION_SEARCHES:
        thrower->is_searching_outermost = is_outermost;
        thrower->is_escaping |= is_outermost;
        thrower->outermost_visits += is_outermost;
        return false;
    case EXCEPTION_CATCHER_FOUND:
        thrower->is_escaping &= !is_outermost;
        return false;
    case EXCEPTION_SEARCHED:
        return thrower->is_searching_outermost && TAKE_AND_RESET(thrower->is_escaping, false);
    case EXCEPTION_UNWINDS:
        return is_outermost && TAKE_AND_RESET(thrower->is_escaping, false);
    default:
        return false;
    }
}

/* The JIT's own threads call the program's code to load an assembly, and catch what that throws. */
static bool is_forgiven(struct runtime *runtime, uintptr_t outermost)
{
    static const char16_t loader[] = u"System.Runtime.Loader.AssemblyLoadContext";
    struct name class = {0};

    name_add_class(&class, runtime, runtime_class_of_function(runtime, outermost));
    return memcmp(class.units, loader, sizeof(loader)) == 0;
}

/* Filters, and the handlers of AppDomain.UnhandledException, may have exceptions of their own. */
static bool follow(struct throws *throws, struct thrower *thrower, enum runtime_step step,
                   uintptr_t subject)
{
    if (step == EXCEPTION_FILTER_STARTING)
        thrower->filters++;
    else if (step == EXCEPTION_FILTER_OVER)
        thrower->filters -= thrower->filters > 0;
    if (thrower->filters > 0)
        return false;
    if (step == EXCEPTION_THROWN && !thrower->is_escaping)
        note_throw(throws, thrower, subject);
    return follow_search(thrower, step, subject) && refresh_outermost(throws->runtime, thrower) &&
           !is_forgiven(throws->runtime, thrower->outermost);
}

bool throws_note_step(struct throws *throws, enum runtime_step step, uintptr_t subject,
                      struct exception *unhandled)
{
    uint64_t thread = host_this_thread();
    struct thrower_slot *slot = &throws->slots[thread % THROWER_SLOTS];

    if ((slot->thread != thread && step != EXCEPTION_THROWN) ||
        atomic_flag_test_and_set_explicit(&slot->is_in_use, memory_order_acquire))
        return false;
    if (slot->thread != thread && step == EXCEPTION_THROWN) {
        slot->thread = thread;
        slot->thrower = (struct thrower){0};
    }
    bool has_escaped = slot->thread == thread && follow(throws, &slot->thrower, step, subject);
    if (has_escaped)
        *unhandled = slot->thrower.exception;
    atomic_flag_clear_explicit(&slot->is_in_use, memory_order_release);
    return has_escaped;
}
