#include "analysis/reports/report.h"

#include "base/unicode.h"
#include "base/units.h"
#include "clr/describe.h"
#include "output/json.h"
#include "support/test.h"

/* A report, the events that it is fed, and its rows as lines of JSON. */
struct rig {
    struct catalog catalog;
    struct frame_table frames;
    struct dispatcher dispatcher;
    struct source_info info;
    struct trace trace;
    struct report *report;
    struct table table;
    struct buffer text;
    struct event event; /* what the next one takes its process, thread and pointer size from */
};

static struct error *ignore(struct table *table)
{
    (void)table;
    return NULL;
}

static struct error *add_row(struct table *table, const struct value *cells)
{
    struct buffer *text = &CONTAINER_OF(table, struct rig, table)->text;
    struct value row = value_list(cells, table->spec->column_count);

    json_value(text, &row);
    buffer_putc(text, '\n');
    return NULL;
}

static struct error *add_remark(struct table *table, const char *remark)
{
    buffer_puts(&CONTAINER_OF(table, struct rig, table)->text, remark);
    return NULL;
}

static void rig_init(struct rig *rig, const struct report_kind *kind)
{
    *rig = (struct rig){.table = {ignore, add_row, ignore}, .event = {.pointer_size = 8}};
    rig->trace =
        (struct trace){&rig->dispatcher,       &rig->catalog,    NULL, &rig->frames, &rig->info,
                       {INT64_MIN, INT64_MAX}, .is_picked = true};
    for (uint32_t pid = 10, process; pid < 12; pid++)
        assert_ok(catalog_intern_process(&rig->catalog, 0, pid, &process));
    assert_ok(symbolizer_create(&rig->catalog, &rig->frames, NULL, &rig->trace.symbolizer));
    assert_ok(report_create(kind, &rig->trace, NULL, &rig->report));
}

static void rig_deinit(struct rig *rig)
{
    report_destroy(rig->report);
    symbolizer_destroy(rig->trace.symbolizer);
    dispatcher_deinit(&rig->dispatcher);
    frame_table_deinit(&rig->frames);
    catalog_deinit(&rig->catalog);
    buffer_deinit(&rig->text);
}

static void deliver(struct rig *rig, const struct event_type *type, int64_t time,
                    const struct buffer *payload)
{
    rig->event.type = type;
    rig->event.time = rig->trace.latest = time;
    rig->event.payload = (const uint8_t *)payload->data;
    rig->event.size = (uint32_t)payload->size;
    assert_ok(dispatch(&rig->dispatcher, &rig->event));
}

static size_t width_of(const struct rig *rig, enum field_type type)
{
    static const size_t widths[FIELD_STRUCT + 1] = {
        [FIELD_U8] = 1, [FIELD_U16] = 2, [FIELD_U32] = 4};
    return type == FIELD_POINTER ? rig->event.pointer_size : widths[type] ?: 8;
}

/* The numbers fill the event's fields in order, and its texts are all "T". */
static void send_numbers(struct rig *rig, const char *symbol, int64_t milliseconds,
                         const uint64_t numbers[static 16])
{
    struct event_type type = {.provider = strcmp(symbol, "ThreadSample") ? CLR_RUNTIME
                                                                         : CLR_SAMPLE_PROFILER};
    CLEANUP(buffer_deinit) struct buffer payload = {0};
    const struct event_type *added;

    assert_true(clr_describe_symbol(&type, symbol));
    for (size_t i = 0; i < type.layout.count; i++) {
        if (type.layout.fields[i].type == FIELD_STRING16)
            utf16_from_utf8(&payload, "T");
        else
            buffer_append(&payload, numbers++, width_of(rig, type.layout.fields[i].type));
    }
    assert_ok(catalog_add_type(&rig->catalog, &type, &added));
    deliver(rig, added, milliseconds * MILLISECOND, &payload);
}

#define SEND(rig, thread, milliseconds, symbol, ...)                                               \
    ((rig)->event.tid = (thread),                                                                  \
     send_numbers(rig, symbol, milliseconds, (const uint64_t[16]){__VA_ARGS__}))

static const char *written(struct rig *rig, bool for_people)
{
    buffer_clear(&rig->text);
    rig->table.remark = for_people ? add_remark : NULL;
    assert_ok(report_write(rig->report, &rig->table));
    return buffer_string(&rig->text);
}

enum {
    FOR_OTHER = 0,
    FOR_GC = 1,
    FOR_GC_PREP = 6
};

TEST(a_background_collection_gets_its_two_pauses_and_no_others)
{
    CLEANUP(rig_deinit) struct rig rig;

    rig_init(&rig, &gc_report);
    SEND(&rig, 1, 10, "GCSuspendEEBegin_V1", FOR_GC);
    SEND(&rig, 1, 11, "GCStart_V1", 1, 2, 0, 1);
    SEND(&rig, 1, 12, "GCStart_V1", 2, 1, 0, 0);
    SEND(&rig, 1, 15, "GCEnd_V1", 2, 1);
    SEND(&rig, 1, 16, "GCRestartEEEnd_V1", 0);
    SEND(&rig, 9, 19, "GCSuspendEEBegin_V1", FOR_OTHER);
    SEND(&rig, 2, 20, "GCSuspendEEBegin_V1", FOR_GC);
    SEND(&rig, 9, 21, "GCRestartEEEnd_V1", 0);
    SEND(&rig, 2, 22, "GCStart_V1", 3, 0, 0, 2);
    SEND(&rig, 2, 26, "GCEnd_V1", 3, 0);
    SEND(&rig, 2, 27, "GCRestartEEEnd_V1", 0);
    SEND(&rig, 3, 30, "GCSuspendEEBegin_V1", FOR_GC_PREP);
    SEND(&rig, 3, 33, "GCRestartEEEnd_V1", 0);
    SEND(&rig, 3, 100, "GCEnd_V1", 1, 2);
    SEND(&rig, 3, 100, "GCHeapStats_V1", 100, 1, 200, 2);
    assert_string_equal(written(&rig, false),
                        "[10,1,11,2,\"AllocSmall\",\"background\",5,89,null,300,3,null]\n"
                        "[10,2,12,1,\"AllocSmall\",\"blocking\",4,3,null,null,null,null]\n"
                        "[10,3,22,0,\"AllocSmall\",\"foreground\",7,4,null,null,null,null]\n");
    assert_non_null(strstr(written(&rig, true), "16.0% of the time. Pauses: median 6.0 ms"));
}

TEST(a_background_collection_that_ends_in_its_first_pause_was_blocking)
{
    CLEANUP(rig_deinit) struct rig rig;

    rig_init(&rig, &gc_report);
    SEND(&rig, 1, 10, "GCSuspendEEBegin_V1", FOR_GC);
    SEND(&rig, 1, 11, "GCStart_V1", 1, 2, 0, 1);
    SEND(&rig, 1, 21, "GCEnd_V1", 1, 2);
    SEND(&rig, 1, 22, "GCRestartEEEnd_V1", 0);
    assert_non_null(strstr(written(&rig, false), "\"blocking\",12,10,"));
}

TEST(a_pause_whose_end_was_lost_is_unknown)
{
    CLEANUP(rig_deinit) struct rig rig;

    rig_init(&rig, &gc_report);
    SEND(&rig, 1, 10, "GCSuspendEEBegin_V1", FOR_GC);
    SEND(&rig, 1, 11, "GCStart_V1", 1, 0, 0, 0);
    deliver(&rig, &events_lost, 50 * MILLISECOND, &(struct buffer){0});
    SEND(&rig, 1, 900, "GCRestartEEEnd_V1", 0);
    assert_non_null(strstr(written(&rig, false), "\"blocking\",null,"));
}

TEST(processes_collect_apart_and_a_cut_collection_has_no_pause)
{
    CLEANUP(rig_deinit) struct rig rig;

    rig_init(&rig, &gc_report);
    for (rig.event.process = 0; rig.event.process < 2; rig.event.process++) {
        SEND(&rig, 1, 1 + rig.event.process, "GCSuspendEEBegin_V1", FOR_GC);
        SEND(&rig, 1, 2, "GCStart_V1", 7, 0, 1, 0);
    }
    rig.event.process = 0;
    SEND(&rig, 1, 4, "GCEnd_V1", 7, 0);
    SEND(&rig, 1, 5, "GCRestartEEEnd_V1", 0);
    assert_string_equal(written(&rig, false),
                        "[10,7,2,0,\"Induced\",\"blocking\",4,2,null,null,null,null]\n"
                        "[11,7,2,0,\"Induced\",\"blocking\",null,null,null,null,null,null]\n");
}

static enum severity judge_large_objects(int64_t interval, int64_t pause)
{
    CLEANUP(rig_deinit) struct rig rig;
    const uint64_t for_large_object = 4;

    rig_init(&rig, &gc_report);
    for (int64_t number = 1; number <= 6; number++) {
        int64_t start = number * interval;
        SEND(&rig, 1, start, "GCSuspendEEBegin_V1", FOR_GC);
        SEND(&rig, 1, start, "GCStart_V1", (uint64_t)number, 2, for_large_object, 0);
        SEND(&rig, 1, start + pause, "GCEnd_V1", (uint64_t)number, 2);
        SEND(&rig, 1, start + pause, "GCRestartEEEnd_V1", 0);
    }
    assert_non_null(strstr(written(&rig, true), "Large objects triggered 6"));
    return rig.report->findings.all.items->severity;
}

TEST(full_collections_for_large_objects_are_a_fault_only_at_a_cost)
{
    assert_int_equal(judge_large_objects(3000, 5), SEVERITY_NOTE);
    assert_int_equal(judge_large_objects(3000, 90), SEVERITY_WARNING);
    assert_int_equal(judge_large_objects(500, 5), SEVERITY_WARNING);
}

static enum severity judge_starvations(int64_t count)
{
    CLEANUP(rig_deinit) struct rig rig;
    const uint64_t for_starvation = 6;

    rig_init(&rig, &threads_report);
    for (int64_t i = 0; i < count; i++)
        SEND(&rig, 1, 500 * i, "ThreadPoolWorkerThreadAdjustmentAdjustment", 0, 4, for_starvation);
    assert_non_null(strstr(written(&rig, true), "starved"));
    return rig.report->findings.all.items->severity;
}

TEST(a_pool_that_starved_once_is_no_fault)
{
    assert_int_equal(judge_starvations(1), SEVERITY_NOTE);
    assert_int_equal(judge_starvations(3), SEVERITY_WARNING);
}

TEST(a_random_sample_weighs_the_inverse_of_its_chance_and_silences_ticks)
{
    CLEANUP(rig_deinit) struct rig rig;

    rig_init(&rig, &alloc_report);
    SEND(&rig, 1, 1, "AllocationSampled", 0, 0, 0, 0, 102400);
    SEND(&rig, 1, 2, "GCAllocationTick_V2", 0, 0, 0, 500000);
    assert_string_equal(written(&rig, false), "[\"T\",161994,2,100,null,null,1,false]\n");
}

TEST(old_ticks_of_a_32_bit_process_give_bytes_but_no_count)
{
    CLEANUP(rig_deinit) struct rig rig;

    rig_init(&rig, &alloc_report);
    rig.event.pointer_size = 4;
    SEND(&rig, 1, 1, "GCAllocationTick_V2", 0, 0, 0, 300000);
    SEND(&rig, 1, 2, "GCAllocationTick_V1", 100000);
    assert_string_equal(written(&rig, false),
                        "[\"T\",300000,null,75,null,null,1,true]\n"
                        "[\"[unknown type]\",100000,null,25,null,null,1,true]\n");
}

TEST(a_sample_weighs_its_round_but_not_an_absence_or_a_loss)
{
    CLEANUP(rig_deinit) struct rig rig;

    rig_init(&rig, &cpu_report);
    for (int64_t time = 0; time <= 40; time += 4) {
        SEND(&rig, 1, time, "ThreadSample", 1);
        if (time == 4 || time == 40)
            SEND(&rig, 2, time, "ThreadSample", 2);
    }
    deliver(&rig, &events_lost, 50 * MILLISECOND, &(struct buffer){0});
    SEND(&rig, 2, 900, "ThreadSample", 2);
    assert_string_equal(written(&rig, false), "[9,100,9,100,\"[no stack]\",\"\"]\n");
}

TEST(a_wait_without_a_duration_is_timed_and_one_without_an_end_stands_out)
{
    CLEANUP(rig_deinit) struct rig rig;

    rig_init(&rig, &contention_report);
    SEND(&rig, 1, 0, "ContentionStart_V1", 0);
    SEND(&rig, 2, 1990, "ContentionStart_V1", 0);
    SEND(&rig, 2, 2000, "ContentionStop", 0);
    assert_string_equal(written(&rig, false), "[\"[no stack]\",10,1,100,10,10,[]]\n");
    assert_non_null(strstr(written(&rig, true), "1 thread had waited for over a second"));
}

TEST(throws_that_nobody_catches_are_all_counted)
{
    CLEANUP(rig_deinit) struct rig rig;

    rig_init(&rig, &exceptions_report);
    for (int i = 0; i < 30; i++)
        SEND(&rig, 1, i, "ExceptionThrown_V1", 0);
    SEND(&rig, 1, 30, "ExceptionCatchStart", 0xabc);
    assert_string_equal(written(&rig, false), "[29,\"T\",\"T\",\"[no stack]\",null]\n"
                                              "[1,\"T\",\"T\",\"[no stack]\",\"0xabc\"]\n");
}

TEST(a_wait_whose_end_was_lost_is_no_deadlock)
{
    CLEANUP(rig_deinit) struct rig rig;

    rig_init(&rig, &contention_report);
    SEND(&rig, 1, 0, "ContentionStart_V1", 0);
    deliver(&rig, &events_lost, MILLISECOND, &(struct buffer){0});
    SEND(&rig, 2, 1990, "ContentionStart_V1", 0);
    SEND(&rig, 2, 2000, "ContentionStop", 0);
    assert_string_equal(written(&rig, false), "[\"[no stack]\",10,1,100,10,10,[]]\n");
    assert_null(strstr(written(&rig, true), "deadlock"));
}

static const struct finding *worst_finding(struct rig *rig)
{
    assert_ok(report_conclude(rig->report));
    assert_true(rig->report->findings.all.count > 0);
    return rig->report->findings.all.items;
}

TEST(a_cycle_of_waits_is_a_deadlock_without_those_who_queue_behind_it)
{
    static const uint64_t owners[] = {21, 22, 23, 21, 29};
    CLEANUP(rig_deinit) struct rig rig;

    rig_init(&rig, &contention_report);
    for (size_t i = 0; i < ARRAY_SIZE(owners); i++)
        SEND(&rig, 20 + i, 0, "ContentionStart_V2", 0, 0, 0, 0, owners[i]);
    SEND(&rig, 29, 2000, "GCEnd_V1", 0);

    const struct finding *worst = worst_finding(&rig);
    assert_int_equal(worst->kind, FINDING_DEADLOCK);
    assert_non_null(strstr(worst->summary, "3 threads are in a deadlock"));
    assert_int_equal(rig.report->findings.all.count, 2);
    assert_int_equal(worst[1].kind, FINDING_CONTENTION);
    assert_non_null(strstr(worst[1].summary, "2 threads had waited"));
}

TEST(a_death_is_blamed_only_on_a_novel_exception_that_was_not_caught)
{
    for (int throws = 1; throws <= 2; throws++) {
        for (int catches = throws - 1; catches <= throws; catches++) {
            CLEANUP(rig_deinit) struct rig rig;
            rig_init(&rig, &exceptions_report);
            for (int i = 0; i < throws; i++) {
                SEND(&rig, 1, i, "ExceptionThrown_V1", 0);
                if (i < catches)
                    SEND(&rig, 1, i, "ExceptionCatchStart", 0xabc);
            }
            assert_ok(mark_death(&rig.catalog));
            assert_int_equal(worst_finding(&rig)->severity, SEVERITY_CRITICAL);
            assert_int_equal(strstr(worst_finding(&rig)->summary, "likely cause") != NULL,
                             catches == 0);
        }
    }
}

TEST(a_catch_after_a_loss_is_not_given_to_a_throw_before_it)
{
    CLEANUP(rig_deinit) struct rig rig;

    rig_init(&rig, &exceptions_report);
    SEND(&rig, 1, 0, "ExceptionThrown_V1", 0);
    deliver(&rig, &events_lost, MILLISECOND, &(struct buffer){0});
    SEND(&rig, 1, 2, "ExceptionCatchStart", 0xabc);
    assert_string_equal(written(&rig, false), "[1,\"T\",\"T\",\"[no stack]\",null]\n");
}

/* Mostly small numbers, so that events refer to each other. */
static void send_noise(struct rig *rig, const struct event_type *type, uint64_t *seed)
{
    CLEANUP(buffer_deinit) struct buffer payload = {0};
    uint64_t address = random_below(seed, 4);
    bool is_wild = random_below(seed, 8) == 0;

    for (size_t i = random_below(seed, 600); i > 0; i--) {
        uint64_t bound = is_wild ? 256 : payload.size % 4 == 0 ? 7 : 1;
        buffer_u8(&payload, (uint8_t)random_below(seed, bound));
    }
    assert_ok(catalog_intern_stack(&rig->catalog, (struct stack){&address, address > 0},
                                   &rig->event.stack));
    rig->event.process = (uint32_t)random_below(seed, 2);
    rig->event.tid = random_below(seed, 2);
    rig->trace.is_picked = random_below(seed, 8) > 0;
    deliver(rig, type, (int64_t)random_below(seed, UINT64_MAX) >> (is_wild ? 0 : 32), &payload);
}

TEST(any_events_in_any_order_give_a_report)
{
    uint64_t seed = 1;

    for (const struct report_kind *const *kind = report_kinds; *kind; kind++) {
        CLEANUP(vec_deinit) VEC(const struct event_type *) types = {0};
        CLEANUP(rig_deinit) struct rig rig;
        struct clr_event_iterator iterator = {0};

        rig_init(&rig, *kind);
        for (struct event_type type; clr_next_event(&iterator, &type);) {
            assert_ok(vec_push(&types, NULL));
            assert_ok(catalog_add_type(&rig.catalog, &type, vec_last(&types)));
        }
        for (size_t i = 0; i < 100 * types.count; i++)
            send_noise(&rig, types.items[random_below(&seed, types.count)], &seed);
        assert_true(report_is_empty(rig.report) || *written(&rig, false));
        assert_true(report_is_empty(rig.report) || *written(&rig, true));
    }
}

RUN_TESTS(cmocka_unit_test(a_background_collection_gets_its_two_pauses_and_no_others),
          cmocka_unit_test(a_background_collection_that_ends_in_its_first_pause_was_blocking),
          cmocka_unit_test(a_pause_whose_end_was_lost_is_unknown),
          cmocka_unit_test(processes_collect_apart_and_a_cut_collection_has_no_pause),
          cmocka_unit_test(full_collections_for_large_objects_are_a_fault_only_at_a_cost),
          cmocka_unit_test(a_pool_that_starved_once_is_no_fault),
          cmocka_unit_test(a_random_sample_weighs_the_inverse_of_its_chance_and_silences_ticks),
          cmocka_unit_test(old_ticks_of_a_32_bit_process_give_bytes_but_no_count),
          cmocka_unit_test(a_sample_weighs_its_round_but_not_an_absence_or_a_loss),
          cmocka_unit_test(a_wait_without_a_duration_is_timed_and_one_without_an_end_stands_out),
          cmocka_unit_test(throws_that_nobody_catches_are_all_counted),
          cmocka_unit_test(a_wait_whose_end_was_lost_is_no_deadlock),
          cmocka_unit_test(a_cycle_of_waits_is_a_deadlock_without_those_who_queue_behind_it),
          cmocka_unit_test(a_death_is_blamed_only_on_a_novel_exception_that_was_not_caught),
          cmocka_unit_test(a_catch_after_a_loss_is_not_given_to_a_throw_before_it),
          cmocka_unit_test(any_events_in_any_order_give_a_report))
