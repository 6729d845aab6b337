#include "symbols/symbolizer.h"

#include "base/unicode.h"
#include "clr/describe.h"
#include "support/test.h"

enum {
    MODULE_ID = 0xabc0,
    METHOD_SIZE = 0x100
};

/* Each event comes a moment after the one before. */
struct trace {
    struct catalog catalog;
    struct frame_table frames;
    struct dispatcher dispatcher;
    struct symbolizer *symbolizer;
    struct buffer payload;
    struct buffer text;
    const struct event_type *type; /* of the events with stacks; NULL for the runtime's */
    uint32_t process;
    int64_t time;
};

static void trace_init(struct trace *trace)
{
    assert_ok(symbolizer_create(&trace->catalog, &trace->frames, NULL, &trace->symbolizer));
    assert_ok(symbolizer_subscribe(trace->symbolizer, &trace->dispatcher));
}

static void trace_deinit(struct trace *trace)
{
    symbolizer_destroy(trace->symbolizer);
    dispatcher_deinit(&trace->dispatcher);
    frame_table_deinit(&trace->frames);
    catalog_deinit(&trace->catalog);
    buffer_deinit(&trace->payload);
    buffer_deinit(&trace->text);
}

static void send_payload(struct trace *trace, const char *symbol)
{
    struct event_type type = {.provider = strstr(symbol, "DC") ? CLR_RUNDOWN : CLR_RUNTIME};
    struct event event = {.time = ++trace->time,
                          .process = trace->process,
                          .payload = (const uint8_t *)trace->payload.data,
                          .size = (uint32_t)TAKE_AND_RESET(trace->payload.size, 0)};

    assert_true(clr_describe_symbol(&type, symbol));
    assert_ok(catalog_add_type(&trace->catalog, &type, &event.type));
    assert_ok(dispatch(&trace->dispatcher, &event));
}

static void append_names(struct trace *trace, const char *name)
{
    utf16_from_utf8(&trace->payload, "T");
    utf16_from_utf8(&trace->payload, name);
    utf16_from_utf8(&trace->payload, "void ()");
}

static void send_method(struct trace *trace, const char *symbol, uint64_t start, const char *name)
{
    buffer_u64(&trace->payload, 1);
    buffer_u64(&trace->payload, MODULE_ID);
    buffer_u64(&trace->payload, start);
    buffer_u32(&trace->payload, METHOD_SIZE);
    buffer_u64(&trace->payload, 0);
    append_names(trace, name);
    send_payload(trace, symbol);
}

static void send_entry_point(struct trace *trace, uint64_t start, const char *name)
{
    buffer_u64(&trace->payload, 1);
    append_names(trace, name);
    buffer_u64(&trace->payload, start);
    send_payload(trace, "R2RGetEntryPoint");
}

static void send_module(struct trace *trace, const char *symbol, const char *path)
{
    buffer_u64(&trace->payload, MODULE_ID);
    buffer_repeat(&trace->payload, 0, 16);
    utf16_from_utf8(&trace->payload, path);
    send_payload(trace, symbol);
}

static uint32_t site_of_stack(struct trace *trace, struct stack stack)
{
    static const struct event_type thrown = {.provider = CLR_RUNTIME};
    struct event event = {trace->type ?: &thrown, ++trace->time, .process = trace->process};
    uint32_t site;

    assert_ok(catalog_intern_stack(&trace->catalog, stack, &event.stack));
    assert_ok(symbolizer_site(trace->symbolizer, &event, &site));
    return site;
}

#define site_of(trace, ...)                                                                        \
    site_of_stack(trace, (struct stack){(const uint64_t[]){__VA_ARGS__},                           \
                                        ARRAY_SIZE(((const uint64_t[]){__VA_ARGS__}))})

/* "Module!T.Leaf Module!T.Caller" */
static const char *names_at(struct trace *trace, uint32_t site)
{
    struct frame_stack stack;

    assert_ok(symbolizer_frames(trace->symbolizer, site, &stack));
    buffer_clear(&trace->text);
    for (size_t i = 0; i < stack.depth; i++) {
        const struct frame *frame = frame_get(&trace->frames, stack.frames[i]);
        buffer_printf(&trace->text, "%s%s%s%s", i > 0 ? " " : "", frame->module,
                      *frame->module ? "!" : "", frame->name);
    }
    return buffer_string(&trace->text);
}

TEST(rundowns_at_either_end_name_what_lies_between)
{
    CLEANUP(trace_deinit) struct trace trace = {0};

    trace_init(&trace);
    send_method(&trace, "MethodDCStartVerbose", 0x1000, "Early");
    send_method(&trace, "MethodDCEndVerbose", 0x2000, "Both");
    uint32_t site = site_of(&trace, 0x1010, 0x2010, 0x3010, 0x4010);
    assert_string_equal(names_at(&trace, site), "T.Early T.Both 0x3010 0x4010");
    send_method(&trace, "MethodDCEndVerbose", 0x2000, "Both");
    send_method(&trace, "MethodDCEndVerbose", 0x3000, "Late");
    send_module(&trace, "ModuleDCEnd", "C:\\srv\\My.App.DLL");
    assert_string_equal(names_at(&trace, site),
                        "My.App!T.Early My.App!T.Both My.App!T.Late 0x4010");
}

TEST(a_return_address_belongs_to_its_call)
{
    CLEANUP(trace_deinit) struct trace trace = {0};

    trace_init(&trace);
    send_method(&trace, "MethodLoadVerbose", 0x1000, "First");
    send_method(&trace, "MethodLoadVerbose", 0x1100, "Second");
    assert_string_equal(names_at(&trace, site_of(&trace, 0x1100, 0x1100)), "T.Second T.First");
    assert_string_equal(names_at(&trace, site_of(&trace, 0x1200, 0x1201)), "T.Second 0x1201");
}

TEST(reuse_ends_only_the_sites_that_it_touches)
{
    CLEANUP(trace_deinit) struct trace trace = {0};

    trace_init(&trace);
    send_method(&trace, "MethodLoadVerbose", 0x1000, "Main");
    uint32_t steady = site_of(&trace, 0x1010);
    uint32_t old = site_of(&trace, 0x2020, 0x1010);
    send_method(&trace, "MethodUnloadVerbose", 0x2000, "Old");
    send_module(&trace, "ModuleUnload", "/a.dll");
    send_module(&trace, "ModuleLoad", "/b.dll");
    send_method(&trace, "MethodLoadVerbose", 0x2010, "New");
    uint32_t middle = site_of(&trace, 0x2020, 0x1010);
    send_method(&trace, "MethodLoadVerbose", 0x2000, "Newest");
    uint32_t last = site_of(&trace, 0x2020, 0x1010);

    assert_int_equal(site_of(&trace, 0x1010), steady);
    assert_int_equal(site_of(&trace, 0x2020, 0x1010), last);
    assert_string_equal(names_at(&trace, old), "a!T.Old a!T.Main");
    assert_string_equal(names_at(&trace, middle), "b!T.New b!T.Main");
    assert_string_equal(names_at(&trace, last), "b!T.Newest b!T.Main");
}

TEST(a_second_pass_sees_each_time_as_it_was)
{
    CLEANUP(trace_deinit) struct trace trace = {0};

    trace_init(&trace);
    send_method(&trace, "MethodLoadVerbose", 0x1000, "Old");
    trace.time = 10;
    send_method(&trace, "MethodLoadVerbose", 0x1000, "New");
    trace.time = 5;
    assert_string_equal(names_at(&trace, site_of(&trace, 0x1010)), "T.Old");
    trace.time = 15;
    assert_string_equal(names_at(&trace, site_of(&trace, 0x1010)), "T.New");
}

TEST(processes_keep_their_code_apart)
{
    CLEANUP(trace_deinit) struct trace trace = {0};

    trace_init(&trace);
    send_method(&trace, "MethodLoadVerbose", 0x1000, "Mine");
    assert_string_equal(names_at(&trace, site_of(&trace, 0x1010)), "T.Mine");
    trace.process = 1;
    assert_string_equal(names_at(&trace, site_of(&trace, 0x1010)), "0x1010");
}

TEST(an_entry_point_reaches_to_the_next_known_method)
{
    CLEANUP(trace_deinit) struct trace trace = {0};

    trace_init(&trace);
    send_entry_point(&trace, 0x1000, "A");
    assert_string_equal(names_at(&trace, site_of(&trace, 0x1010)), "0x1010");
    send_entry_point(&trace, 0x1800, "B");
    send_method(&trace, "MethodDCStartVerbose", 0x2000, "Sized");
    send_entry_point(&trace, 0x3000, "C");
    assert_string_equal(names_at(&trace, site_of(&trace, 0x17ff, 0x1801, 0x2010, 0x2800, 0x23000)),
                        "T.A T.B T.Sized 0x2800 0x23000");
}

TEST(only_a_stack_at_the_limit_is_marked_as_cut)
{
    CLEANUP(trace_deinit) struct trace trace = {0};
    const uint64_t addresses[101] = {0};

    trace_init(&trace);
    assert_string_equal(names_at(&trace, site_of_stack(&trace, (struct stack){0})), "");
    for (size_t depth = 99; depth <= 101; depth++) {
        uint32_t site = site_of_stack(&trace, (struct stack){addresses, depth});
        assert_int_equal(strstr(names_at(&trace, site), "0x0 [stack cut") != NULL, depth == 100);
    }
}

TEST(only_the_runtime_cuts_its_stacks)
{
    static const struct event_type sample = {.provider = OS_SAMPLES};
    CLEANUP(trace_deinit) struct trace trace = {.type = &sample};
    uint64_t addresses[100] = {0};

    trace_init(&trace);
    uint32_t site = site_of_stack(&trace, (struct stack){addresses, ARRAY_SIZE(addresses)});
    assert_null(strstr(names_at(&trace, site), "cut"));
}

RUN_TESTS(cmocka_unit_test(only_the_runtime_cuts_its_stacks),
          cmocka_unit_test(rundowns_at_either_end_name_what_lies_between),
          cmocka_unit_test(a_return_address_belongs_to_its_call),
          cmocka_unit_test(reuse_ends_only_the_sites_that_it_touches),
          cmocka_unit_test(a_second_pass_sees_each_time_as_it_was),
          cmocka_unit_test(processes_keep_their_code_apart),
          cmocka_unit_test(an_entry_point_reaches_to_the_next_known_method),
          cmocka_unit_test(only_a_stack_at_the_limit_is_marked_as_cut))
