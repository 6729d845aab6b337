#include "agent/call_frames.h"

#include <unwind.h>

#include "agent/machine.h"
#include "base/buffer.h"
#include "support/test.h"

enum {
    DWARF_IP = 16,
    FUNCTION_SIZE = 8,
    INDEX_SIZE = 20,
};

/* A library with one function at its start, whose frame is only the return address at first. */
static struct buffer sketch_library(const uint8_t *program, size_t size)
{
    const uint8_t common[] = {
        0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, DWARF_IP, 1, 0x1b, 0x0c, dwarf_sp, 8, 0x80 | DWARF_IP,
        1};
    const uint32_t own = INDEX_SIZE + 4 + sizeof(common);
    struct buffer bytes = {0};

    buffer_append(&bytes, "\x01\x1b\x03\x3b", 4);
    buffer_append(&bytes, (uint32_t[]){INDEX_SIZE - 4, 1, 0, own, sizeof(common)}, 20);
    buffer_append(&bytes, common, sizeof(common));
    buffer_append(&bytes, (uint32_t[]){13 + size, own + 4 - INDEX_SIZE, 0, FUNCTION_SIZE}, 16);
    buffer_u8(&bytes, 0);
    buffer_append(&bytes, program, size);
    return bytes;
}

/* The copy is a block of its own, so ASan sees a step past it. */
static struct frame_rule rule_in(const void *bytes, size_t size, size_t offset)
{
    CLEANUP(free_pointer) void *copy = memcpy(malloc(size), bytes, size);
    const ElfW(Phdr) segments[] = {{.p_type = PT_LOAD, .p_flags = PF_R, .p_memsz = size},
                                   {.p_type = PT_GNU_EH_FRAME}};
    const struct dl_phdr_info library = {
        .dlpi_addr = (uintptr_t)copy, .dlpi_phdr = segments, .dlpi_phnum = ARRAY_SIZE(segments)};

    return call_frames_in(&library, library.dlpi_addr + offset);
}

static struct frame_rule run_program(const uint8_t *program, size_t size, size_t offset)
{
    CLEANUP(buffer_deinit) struct buffer library = sketch_library(program, size);

    return rule_in(library.data, library.size, offset);
}

#define RULE_AT(offset, ...)                                                                       \
    run_program((uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}), offset)

#define assert_rule(found, its_base, its_caller_sp, its_saved_fp)                                  \
    do {                                                                                           \
        struct frame_rule rule = found;                                                            \
        assert_int_equal(rule.base, its_base);                                                     \
        assert_int_equal(rule.caller_sp, its_caller_sp);                                           \
        assert_int_equal(rule.saved_fp, its_saved_fp);                                             \
    } while (0)

/* After 1 byte it has pushed the frame pointer, and after 4 it has set it. */
#define PROLOGUE 0x41, 0x0e, 16, 0x80 | dwarf_fp, 2, 0x43, 0x0d, dwarf_fp

TEST(the_rule_follows_the_prologue)
{
    assert_rule(RULE_AT(0, PROLOGUE), BASE_SP, 8, 0);
    assert_rule(RULE_AT(1, PROLOGUE), BASE_SP, 16, 16);
    assert_rule(RULE_AT(3, PROLOGUE), BASE_SP, 16, 16);
    assert_rule(RULE_AT(4, PROLOGUE), BASE_FP, 16, 16);
    assert_int_equal(RULE_AT(4, PROLOGUE).saved_ip, 1);
    assert_rule(RULE_AT(FUNCTION_SIZE, PROLOGUE), BASE_UNKNOWN, 0, 0);
}

#define EARLY_RETURN 0x41, 0x0a, 0x0c, dwarf_sp, 8, 0xc0 | dwarf_fp, 0x41, 0x0b

TEST(the_state_comes_back_after_an_early_return)
{
    assert_rule(RULE_AT(5, PROLOGUE, EARLY_RETURN), BASE_SP, 8, 0);
    assert_rule(RULE_AT(6, PROLOGUE, EARLY_RETURN), BASE_FP, 16, 16);
}

#define HUGE 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f

TEST(what_cannot_be_followed_is_unknown)
{
    assert_int_equal(RULE_AT(0, 0x07, DWARF_IP).base, BASE_UNKNOWN); /* the outermost frame */
    assert_int_equal(RULE_AT(0, 0x0f, 1, 0).base, BASE_UNKNOWN);     /* an expression */
    assert_int_equal(RULE_AT(0, 0x0d, 1).base, BASE_UNKNOWN);        /* another base */
    assert_int_equal(RULE_AT(0, 0x0b).base, BASE_UNKNOWN);
    assert_int_equal(RULE_AT(0, 0x0a, 0x0a, 0x0a, 0x0a, 0x0a).base, BASE_UNKNOWN);
    assert_int_equal(RULE_AT(0, 0x0e, HUGE).base, BASE_UNKNOWN);
    assert_int_equal(RULE_AT(0, 0x80 | dwarf_fp, HUGE).base, BASE_UNKNOWN);
    assert_int_equal(RULE_AT(0, 0x0e).base, BASE_UNKNOWN);
}

TEST(a_damaged_library_is_never_read_beyond_its_segment)
{
    const uint8_t program[] = {PROLOGUE, EARLY_RETURN};
    CLEANUP(buffer_deinit) struct buffer library = sketch_library(program, sizeof(program));

    for (size_t size = FUNCTION_SIZE; size < library.size; size++)
        assert_int_equal(rule_in(library.data, size, 6).base, BASE_UNKNOWN);
    for (size_t at = 0; at < library.size; at++) {
        for (unsigned turn = 0; turn <= UINT8_MAX; turn++) {
            library.data[at]++;
            assert_int_not_equal(rule_in(library.data, library.size, 6).base, BASE_NOT_NATIVE);
        }
    }
}

TEST(an_address_in_no_library_is_not_native)
{
    CLEANUP(free_pointer) void *block = malloc(16);

    assert_int_equal(call_frames_find((uintptr_t)block + 8).base, BASE_NOT_NATIVE);
}

struct comparison {
    struct registers callee;
    unsigned agreed;
};

static _Unwind_Reason_Code compare_frame(struct _Unwind_Context *context, void *argument)
{
    struct comparison *comparison = argument;
    struct registers callee = comparison->callee;
    struct registers frame = {_Unwind_GetIP(context), _Unwind_GetCFA(context)};

    if (!frame.ip)
        return _URC_END_OF_STACK;
    struct frame_rule rule = call_frames_find(callee.ip);
    if (rule.base == BASE_SP || rule.base == BASE_FP) {
        assert_int_equal((rule.base == BASE_FP ? callee.fp : callee.sp) + rule.caller_sp, frame.sp);
        comparison->agreed++;
    }
    if (call_frames_find(frame.ip).base == BASE_FP)
        frame.fp = _Unwind_GetGR(context, (int)dwarf_fp);
    comparison->callee = frame;
    return _URC_NO_REASON;
}

static int compare_stacks(const void *left, const void *right, void *comparison)
{
    (void)left;
    (void)right;
    _Unwind_Backtrace(compare_frame, comparison);
    return 0;
}

/* The stack leads through this program, the C library and cmocka. */
TEST(it_agrees_with_the_compilers_unwinder)
{
    struct comparison comparison = {0};

    qsort_r((int[2]){0}, 2, sizeof(int), compare_stacks, &comparison);
    assert_true(comparison.agreed >= 5);
}

RUN_TESTS(cmocka_unit_test(the_rule_follows_the_prologue),
          cmocka_unit_test(the_state_comes_back_after_an_early_return),
          cmocka_unit_test(what_cannot_be_followed_is_unknown),
          cmocka_unit_test(a_damaged_library_is_never_read_beyond_its_segment),
          cmocka_unit_test(an_address_in_no_library_is_not_native),
          cmocka_unit_test(it_agrees_with_the_compilers_unwinder))
