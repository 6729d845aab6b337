/* The parsers that are too small for a target each. The first byte is the letter of one. */
#include "analysis/counters/event_counters.h"
#include "analysis/counters/meters.h"
#include "analysis/counters/vitals.h"
#include "analysis/heap/type_names.h"
#include "analysis/heap/type_roles.h"
#include "base/elf_identity.h"
#include "base/file.h"
#include "base/match.h"
#include "base/units.h"
#include "capture/lttng/probe_sites.h"
#include "capture/masking/masker.h"
#include "capture/perf/translator.h"
#include "capture/process/mappings.h"
#include "capture/process/memory.h"
#include "capture/process/program.h"
#include "capture/record/plan.h"
#include "cli/command.h"
#include "clr/names.h"
#include "formats/gcdump/type_names.h"
#include "formats/nettrace/reader.h"
#include "jobs/stop_condition.h"
#include "output/dashboard/dashboard.h"
#include "support/traces.h"
#include "symbols/native/kallsyms.h"
#include "symbols/owners/deps.h"

#define NO_SUCH_PID (-1)

/* While it is set, each file that is read is the next part of it, and then none is there. */
static struct cursor *files;

struct error *read_real_file(const char *path, size_t limit,
                             struct buffer *contents) __asm__("__real_read_file");
struct error *read_part(const char *path, size_t limit, struct buffer *contents)
    REPLACES(read_file);
struct error *read_part(const char *path, size_t limit, struct buffer *contents)
{
    if (!files)
        return read_real_file(path, limit, contents);
    if (cursor_left(files) == 0)
        return error_os(ENOENT, "cannot open %s", path);
    struct cursor part = take_until(files, "\f");
    buffer_append(contents, part.at, cursor_left(&part));
    return NULL;
}

static void read_quantities(struct cursor input)
{
    CLEANUP(free_pointer) char *text = text_of(input);
    uint64_t number;
    int64_t duration;

    if (succeeds(parse_number(text, &number)))
        require(*human_count(number).text);
    if (succeeds(parse_size(text, MB, &number)))
        require(*human_bytes(number).text);
    if (succeeds(parse_duration(text, &duration)))
        require(duration >= 0 && *human_duration(duration).text);
}

static void read_names(struct cursor input)
{
    CLEANUP(free_pointer) char *name = text_of(take_until(&input, "\n"));
    CLEANUP(free_pointer) char *other = text_of(input);
    CLEANUP(buffer_deinit) struct buffer out = {0};

    clr_append_type_name(&out, name);
    clr_append_method_name(&out, name, other);
    append_peer_type_name(&out, name, length_without_bucket(name));
    type_append_short_name(&out, name);
    type_role_of(name);
    glob_match(other, name);
    require(glob_match(name, name));
}

static void read_providers(struct cursor input)
{
    CLEANUP(free_pointer) char *providers = text_of(take_until(&input, "\n"));
    CLEANUP(free_pointer) char *profiles = text_of(take_until(&input, "\n"));
    CLEANUP(free_pointer) char *keywords = text_of(take_until(&input, "\n"));
    CLEANUP(free_pointer) char *level = text_of(take_until(&input, "\n"));
    CLEANUP(free_pointer) char *events = text_of(input);
    CLEANUP(plan_deinit) struct plan plan = {0};
    CLEANUP(buffer_deinit) struct buffer request = {0};

    if (!succeeds(provider_list_parse(&plan.providers, providers)) ||
        (*profiles && !succeeds(plan_add_profiles(&plan, profiles))) ||
        (*keywords && !succeeds(plan_add_keywords(&plan, keywords, *level ? level : NULL))) ||
        (*events && !succeeds(plan_add_events(&plan, events, true))))
        return;
    eventpipe_encode(
        &(struct eventpipe_request){plan.providers.all.items, plan.providers.all.count},
        COLLECT_NEWEST, &request);
}

/* Text, which is masked as a message, and as the arguments of DiagnosticSource. */
static void read_secrets(struct cursor input)
{
    static const struct event_type types[] = {{1, CLR_RUNTIME, "ExceptionThrown"},
                                              {2, DIAGNOSTIC_SOURCE, "Event"}};
    CLEANUP(masker_deinit) struct masker masker = {.rewrites_diagnostics = true};
    CLEANUP(buffer_deinit) struct buffer payload = {0};

    while (cursor_left(&input) > 0)
        buffer_u16(&payload, cursor_u8(&input));
    for (size_t i = 0; i < ARRAY_SIZE(types); i++)
        must(masker_apply(&masker, &(struct event){&types[i], .size = (uint32_t)payload.size,
                                                   .payload = (uint8_t *)payload.data}));
}

static void read_stop_condition(struct cursor input)
{
    CLEANUP(free_pointer) char *provider = text_of(take_until(&input, "\n"));
    CLEANUP(free_pointer) char *event = text_of(take_until(&input, "\n"));
    CLEANUP(free_pointer) char *payload = text_of(input);
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    CLEANUP(filter_cleanup) struct filter *filter = NULL;
    struct stop_settings settings = {.provider = provider, .event = event, .payload = payload};

    succeeds(stop_condition_create(&settings, &catalog, &filter));
}

/* It is named by a line of its own. */
static const struct command *take_command(struct cursor *input)
{
    CLEANUP(free_pointer) char *name = text_of(take_until(input, "\n"));

    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
    }
    return &record_command;
}

/* A word a line. The command is never run. */
static void read_flags(struct cursor input)
{
    const struct command *command = take_command(&input);
    CLEANUP(free_pointer) void *settings = calloc(1, command->settings_size);
    CLEANUP(free_pointer) char *text = text_of(input);
    CLEANUP(vec_deinit) VEC(char *) words = {0};
    struct arguments arguments = {0};

    for (char *rest = text; rest;)
        must(vec_push(&words, strsep(&rest, "\n")));
    must(vec_push(&words, NULL));
    succeeds(flags_parse(command->flags, words.items, settings, &arguments));
}

static void draw(const struct counters *counters)
{
    CLEANUP(vec_deinit) series_list list = {0};
    CLEANUP(buffer_deinit) struct buffer screen = {0};
    struct vital vitals[VITAL_COUNT];
    struct dashboard dashboard = {100,          40,           .name = "Shop",   .details = "",
                                  .status = "", .notice = "", .vitals = vitals, VITAL_COUNT};

    must(counters_list(counters, &list));
    counters_vitals(counters, vitals);
    dashboard.counters = (struct counter_list){list.items, list.count};
    dashboard_draw(&dashboard, &screen);
    require_harmless(&screen, "");
}

/* A line of selectors, then a trace. */
static void read_counters(struct cursor input)
{
    CLEANUP(free_pointer) char *selectors = text_of(take_until(&input, "\n"));
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    CLEANUP(counters_deinit) struct counters counters = {0};
    CLEANUP(dispatcher_deinit) struct dispatcher dispatcher = {0};
    CLEANUP(input_deinit) struct input trace = {0};
    CLEANUP(source_cleanup) struct source *source = NULL;
    struct event_counters event_counters = {&counters, SECOND};
    struct meters meters = {&counters, "SHARED", "client", SECOND};

    must(stream_from_memory(input.at, cursor_left(&input), &trace.stream));
    if (!succeeds(counter_selectors_parse(&counters.selectors, selectors)) ||
        !succeeds(nettrace_open(&trace, &(struct source_options){&catalog}, &source)))
        return;
    must(event_counters_subscribe(&event_counters, &dispatcher));
    must(meters_subscribe(&meters, &dispatcher));
    succeeds(dispatch_all(&dispatcher, source));
    counters_report_silence(&counters);
    draw(&counters);
}

static void read_process(struct cursor input)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(mapping_list_deinit) struct mapping_list list = {0};
    struct process process = {0};
    struct program program;

    files = &input;
    succeeds(process_read(NO_SUCH_PID, &process));
    process.pid = NO_SUCH_PID;
    task_read(NO_SUCH_PID, NO_SUCH_PID);
    succeeds(mapping_list_read(&list, NO_SUCH_PID));
    succeeds(program_describe(&process, &arena, &program));
    process_memory_room(&process);
    files = NULL;
}

static void read_kallsyms(struct cursor input)
{
    CLEANUP(symbol_table_deinit) struct symbol_table table = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};

    buffer_append(&text, input.at, cursor_left(&input));
    must(symbol_table_add_kallsyms(&table, &text));
    vec_for_each (symbol, &table.symbols)
        symbol_table_find(&table, symbol->start + 1);
}

static void read_elf(struct cursor input)
{
    CLEANUP(close_fd) int fd = file_of(input);
    CLEANUP(vec_deinit) offset_list offsets = {0};
    struct elf_identity identity;

    if (elf_identify(fd, 0, 0x1000, &identity))
        require(strlen(identity.build_id) < sizeof(identity.build_id));
    succeeds(find_probe_sites(fd, "Shop:Order,Shop:Tick", &offsets));
}

/* Each role has a probe, whose id is that role. */
static void describe_probes(struct attachment *attachment, struct cursor text)
{
    static const struct event_type mark = {.provider = "Shop", .name = "Mark"};
    CLEANUP(buffer_deinit) struct buffer format = {0};

    buffer_append(&format, text.at, cursor_left(&text));
    attachment->probes = (struct probes){.count = PROBE_MARK + 1, 10 * MILLISECOND, 8, &mark, true};
    for (enum probe_role role = 0; role <= PROBE_MARK; role++) {
        bool is_open = role == PROBE_OPEN_ENTRY || role == PROBE_OPEN_EXIT;
        attachment->probes.items[role] = (struct perf_probe){
            .role = role,
            .attributes = {.config = tracepoint_id(&format),
                           .sample_type = (is_open ? PERF_SAMPLE_RAW : 0) |
                                          (role == PROBE_OPEN_EXIT ? 0 : PERF_SAMPLE_CALLCHAIN)},
            .path = tracepoint_field(&format, "__filename_val"),
            .path_address = tracepoint_field(&format, "filename"),
            .flags = tracepoint_field(&format, "flags"),
            .result = tracepoint_field(&format, "ret"),
        };
        must(map_put(&attachment->probe_numbers, role, role));
    }
}

static void translate(struct perf_records *records)
{
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    CLEANUP(perf_translator_deinit)
    struct perf_translator translator = {&records->attachment->probes, &catalog};
    CLEANUP(buffer_deinit) struct buffer json = {0};
    struct perf_record record;
    struct event event;

    must(perf_translator_init(&translator));
    for (bool is_given = true; is_given;) {
        must(perf_records_next(records, INT64_MAX, &record, &is_given));
        must(is_given ? perf_translate(&translator, &record, &event)
                      : perf_translator_conclude(&translator, LATEST_TIME, &event));
        if (event.type)
            render_fields(&event, &json);
    }
}

/* A tracepoint's format, a form feed, and then records as a ring holds them. */
static void read_perf_records(struct cursor input)
{
    CLEANUP(attachment_deinit) struct attachment attachment = {0};
    CLEANUP(perf_records_deinit) struct perf_records records = {&attachment};
    struct cursor none = cursor_over(NULL, 0);

    describe_probes(&attachment, take_until(&input, "\f"));
    files = &none; /* so that no pid in a record leads to a process */
    while (cursor_left(&input) >= sizeof(struct perf_event_header)) {
        size_t size = load_u16(input.at + offsetof(struct perf_event_header, size));
        struct cursor record = cursor_slice(&input, size);
        if (!succeeds(perf_records_take(&records, 0, record)))
            break;
    }
    translate(&records);
    files = NULL;
}

/* A zip or gzip archive, or a file of any kind that is to be refused by name. */
static void read_archive(struct cursor input)
{
    CLEANUP(close_fd) int fd = file_of(input);
    CLEANUP(data_file_deinit) struct data_file file = {0};
    struct descriptor_path path = descriptor_path(fd);

    if (succeeds(data_file_open(&file, path.text, READ_ONCE)))
        check_trace(&file);
}

static void read_deps(struct cursor input)
{
    CLEANUP(owner_table_deinit) struct owner_table owners = {0};

    error_destroy(deps_parse(&owners, (const char *)input.at, cursor_left(&input)));
}

void fuzz(struct cursor input)
{
    static void (*const readers[UINT8_MAX + 1])(struct cursor) = {
        ['a'] = read_archive,        ['c'] = read_counters,   ['e'] = read_elf,
        ['f'] = read_flags,          ['k'] = read_kallsyms,   ['n'] = read_names,
        ['p'] = read_process,        ['q'] = read_quantities, ['r'] = read_perf_records,
        ['s'] = read_stop_condition, ['v'] = read_providers,  ['m'] = read_secrets,
        ['d'] = read_deps,
    };
    void (*read)(struct cursor) = readers[cursor_u8(&input)];

    if (read)
        read(input);
}
