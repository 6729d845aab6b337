/* Where threads ran, and apart from that where they waited. */
#include "analysis/reports/methods.h"
#include "analysis/reports/places.h"
#include "analysis/reports/view.h"
#include "base/units.h"
#include "clr/os_events.h"

#define BUSY_A_SECOND (100 * MILLISECOND)

enum {
    LISTED_PROCESSES = 5,
    FEW_SAMPLES = 20,
};

struct cpu {
    struct report report;
    struct profile cpu;
    struct profile wall;
    struct breakdown running;
    struct breakdown waiting;
};

static struct cpu *cpu_of(const struct report *report)
{
    return CONTAINER_OF(report, struct cpu, report);
}

static struct error *subscribe(struct report *report)
{
    TRY(profile_init(&cpu_of(report)->cpu, &cpu_metric, report->trace));
    return profile_init(&cpu_of(report)->wall, &wall_metric, report->trace);
}

static void deinit(struct report *report)
{
    struct cpu *cpu = cpu_of(report);

    profile_deinit(&cpu->cpu);
    profile_deinit(&cpu->wall);
    breakdown_deinit(&cpu->running);
    breakdown_deinit(&cpu->waiting);
}

static bool is_empty(const struct report *report)
{
    return cpu_of(report)->cpu.total.samples == 0 && cpu_of(report)->wall.total.samples == 0;
}

static void sum_up_waiting(const struct cpu *cpu, struct buffer *summary)
{
    struct human waited = human_duration((int64_t)cpu->waiting.total.weight);
    uint64_t preempted = 0;

    vec_for_each (entry, &cpu->wall.entries)
        preempted += entry->tally.traits & SAMPLE_PREEMPTED ? entry->tally.weight : 0;
    if (preempted > 0)
        add_sentence(summary, "Threads were off the CPU for %s, and ready to run for %s of that.",
                     waited.text, human_duration((int64_t)preempted).text);
    else if (cpu->waiting.total.samples > 0)
        add_sentence(summary, "Threads spent %s waiting%s.", waited.text,
                     cpu->wall.sampler->is_approximate ? " or in native code" : "");
}

struct process_share {
    uint32_t process;
    uint64_t time;
};

static int busiest_first(const void *left, const void *right)
{
    const struct process_share *a = left, *b = right;

    return COMPARE(b->time, a->time) ?: COMPARE(a->process, b->process);
}

/* A trace of a whole machine has many. */
static struct error *name_busiest_processes(const struct cpu *cpu, struct table *table)
{
    CLEANUP(vec_deinit) VEC(struct process_share) shares = {0};
    CLEANUP(buffer_deinit) struct buffer list = {0};
    const struct trace *trace = cpu->report.trace;

    vec_for_each (entry, &cpu->cpu.entries) {
        uint32_t process = symbolizer_process(trace->symbolizer, entry->site);
        TRY(vec_extend_to(&shares, (size_t)process + 1));
        shares.items[process].process = process;
        shares.items[process].time += entry->tally.weight;
    }
    vec_sort(&shares, busiest_first);
    if (shares.count < 2 || shares.items[1].time == 0)
        return NULL;
    for (size_t i = 0; i < MIN(shares.count, LISTED_PROCESSES) && shares.items[i].time > 0; i++) {
        const struct process_identity *process =
            &trace->catalog->processes.items[shares.items[i].process];
        buffer_printf(&list, "%s%s (%u) %s", i > 0 ? ", " : "", process->name ?: "process",
                      process->pid, human_share(shares.items[i].time, cpu->cpu.total.weight).text);
    }
    TRY(buffer_check(&list));
    return table_remark(table, "\nThe busiest processes, of which %s picks one: %s.",
                        reword("the pid filter"), buffer_string(&list));
}

/* The running time, without the spinning that comes before a wait. */
struct work {
    uint64_t idle; /* of workers of the pool */
    struct breakdown placed;
    uint64_t unplaced; /* its samples were taken at the next safe point, wherever that was */
};

static void work_deinit(struct work *work)
{
    breakdown_deinit(&work->placed);
}

static uint64_t work_time(const struct work *work)
{
    return work->placed.total.weight + work->unplaced;
}

static struct error *find_work(const struct cpu *cpu, struct work *work)
{
    const struct frame_table *frames = cpu->report.trace->frames;

    vec_for_each (group, &cpu->running.groups) {
        bool is_idle = stack_is_idle_worker(frames, group->key.stack), is_at_poll;
        work->idle += is_idle ? group->tally.weight : 0;
        if (is_idle || (cpu->running.is_approximate &&
                        stack_wait_kind(frames, group->key.stack) != WAIT_UNKNOWN))
            continue;
        TRY(sample_is_at_poll(cpu->cpu.sampler, group->site, &is_at_poll));
        if (is_at_poll)
            work->unplaced += group->tally.weight;
        else
            TRY(breakdown_borrow(&work->placed, group));
    }
    return NULL;
}

static struct error *find_hottest(const struct work *work, const char *culprit,
                                  struct group *hottest)
{
    CLEANUP(vec_deinit) group_list sums = {0};

    *hottest = (struct group){0};
    TRY(breakdown_sum(&work->placed, FIGURE_BIT(FIGURE_CULPRIT) | FIGURE_BIT(FIGURE_LEAF), &sums));
    vec_for_each (sum, &sums) {
        if (sum->key.names[FIGURE_CULPRIT] == culprit && hottest->tally.samples == 0)
            *hottest = *sum;
    }
    return NULL;
}

#define NO_USER_CODE                                                                               \
    "For %s of the working time no code of yours is on the stack, except for any middleware that " \
    "wraps it."

/* A healthy service's busiest action has much of the time too, but spread over many methods. */
static struct error *judge_culprit(struct cpu *cpu, const struct work *work,
                                   const struct group *sum)
{
    struct report *report = &cpu->report;
    const char *culprit = sum->key.names[FIGURE_CULPRIT];
    uint64_t total = work_time(work), weight = sum->tally.weight;
    struct group hottest;
    struct place place;

    TRY(place_of_culprit(report, &work->placed, culprit, &place));
    TRY(find_hottest(work, culprit, &hottest));

    bool is_hot_spot = weight >= total / 2 && hottest.tally.weight >= total / (culprit ? 4 : 2) &&
                       sum->tally.samples >= FEW_SAMPLES;
    struct finding finding = finding_at(FINDING_CPU, warning_if(is_hot_spot), &place);
    finding.weight = (double)weight;
    if (!culprit && hottest.tally.weight < total / 10)
        return findings_add(&report->findings, &finding,
                            NO_USER_CODE " No one method stands out there.",
                            human_share(weight, total).text);
    if (!culprit)
        return findings_add(
            &report->findings, &finding, NO_USER_CODE " The hottest method there is %s, with %s.",
            human_share(weight, total).text, hottest.key.names[FIGURE_LEAF] ?: NO_STACK_LABEL,
            human_share(hottest.tally.weight, total).text);
    return findings_add(&report->findings, &finding,
                        "%s takes %s of the working time, with the library code that it calls%s%s.",
                        place.method, human_share(weight, total).text,
                        place.line ? ", most of all at " : "", place.line ?: "");
}

/* A recording that asked for the kernel's samples was told why it could not have them. */
static struct finding finding_of_bias(const struct report *report, enum severity severity)
{
    static const struct event_range kernel[] = {{OS_SAMPLES}, {0}};
    struct finding finding = {FINDING_CPU, severity};

    if (marks_cover(report->trace->catalog, kernel) != COVERAGE_ON)
        finding.next = (struct next_step){"record", reword("the kernel's samples"), "TARGET"};
    return finding;
}

static struct error *judge_polls(struct report *report, const struct work *work, bool do_dominate)
{
    uint64_t total = work_time(work);
    struct finding finding = finding_of_bias(
        report, warning_if(do_dominate && report_rate(report, total) >= SECOND / 2));

    return findings_add(&report->findings, &finding,
                        "%s The runtime's sampler stops a thread only at a safe point, and %s of "
                        "the working time was sampled in PollGC, to which threads ran on from "
                        "wherever they were. In the tables its callers have that time. The "
                        "kernel's samples have no such bias.",
                        do_dominate ? "No culprit can be named." : "Some time has no culprit.",
                        human_share(work->unplaced, total).text);
}

static struct error *judge(struct cpu *cpu)
{
    CLEANUP(work_deinit) struct work work = {0};
    CLEANUP(vec_deinit) group_list sums = {0};
    struct report *report = &cpu->report;
    struct finding blind = finding_of_bias(report, SEVERITY_WARNING);

    if (cpu->wall.sampler->fault && cpu->wall.total.samples > 0)
        return findings_add(&report->findings, &blind, "%s", cpu->wall.sampler->fault);
    TRY(find_work(cpu, &work));
    uint64_t total = work_time(&work);
    if (work.idle > total / 10)
        add_sentence(&report->summary, "Idle workers of the pool spun for %s of the running time.",
                     human_share(work.idle, cpu->running.total.weight).text);
    if (report_rate(report, total) < BUSY_A_SECOND || cpu->running.total.samples < FEW_SAMPLES)
        return NULL;
    if (work.unplaced >= total / 2)
        return judge_polls(report, &work, true);
    TRY(breakdown_sum(&work.placed, FIGURE_BIT(FIGURE_CULPRIT), &sums));
    vec_for_each (sum, &sums) {
        if (sum->tally.weight >= total / (sum->key.names[FIGURE_CULPRIT] ? 5 : 2))
            TRY(judge_culprit(cpu, &work, sum));
    }
    if (report->findings.all.count == 0)
        add_sentence(&report->summary, "No one method of yours has a fifth of the work.");
    return work.unplaced >= total / 4 ? judge_polls(report, &work, false) : NULL;
}

static struct error *conclude(struct report *report)
{
    struct cpu *cpu = cpu_of(report);
    const struct tally *running = &cpu->running.total;

    TRY(breakdown_add_profile(&cpu->running, report, &cpu->cpu, 0));
    TRY(breakdown_add_profile(&cpu->waiting, report, &cpu->wall, SAMPLE_WAITING));
    if (report->options.method)
        TRY(methods_check_choice(report));
    uint64_t rate = report_rate(report, running->weight);
    if (running->samples > 0 || cpu->wall.sampler->is_approximate)
        add_sentence(
            &report->summary, "Threads ran for %s in %s (%s sample%s, %.2f threads on average).",
            human_duration((int64_t)running->weight).text,
            human_duration(trace_duration(report->trace)).text, human_count(running->samples).text,
            plural(running->samples), (double)rate / SECOND);
    sum_up_waiting(cpu, &report->summary);
    return judge(cpu);
}

/* clang-format off */
#define AMOUNTS \
    {FIGURE_WEIGHT, {"self_ms", COLUMN_DURATION, COLUMN_SUMMED}}, \
    {FIGURE_SHARE, {"self_percent", COLUMN_PERCENT}}, \
    {FIGURE_SAMPLES, {"samples", COLUMN_COUNT}}
/* clang-format on */

static const struct view stacks = {"stacks", {AMOUNTS, STACK_COLUMN}};

static struct error *write_table(struct report *report, struct table *table)
{
    struct cpu *cpu = cpu_of(report);
    const struct breakdown *time = report->options.waiting ? &cpu->waiting : &cpu->running;

    if (report->options.method)
        return methods_write_neighbours(time, report, table);
    if (report->options.by == BY_STACK)
        return breakdown_write(time, report, &stacks, table);
    return methods_write(time, report, table);
}

static struct error *elaborate(struct report *report, struct table *table)
{
    static const struct view waits = {
        "places",
        {
            {FIGURE_WEIGHT, {"wait_ms", COLUMN_DURATION, COLUMN_SUMMED}},
            {FIGURE_LEAF, {"method"}},
            {FIGURE_CULPRIT, {"caller"}},
        },
    };
    const struct report_options *options = &report->options;
    struct cpu *cpu = cpu_of(report);
    const struct sampler *sampler =
        options->waiting || cpu->cpu.total.samples == 0 ? cpu->wall.sampler : cpu->cpu.sampler;

    if (!options->waiting)
        TRY(name_busiest_processes(cpu, table));
    if (!options->method && options->by != BY_STACK) {
        TRY(breakdown_append(options->waiting ? &cpu->waiting : &cpu->running, report,
                             "The heaviest stacks", &stacks, 3, table));
        if (!options->waiting)
            TRY(breakdown_append(&cpu->waiting, report, reword("Where threads waited"), &waits, 5,
                                 table));
    }
    return sampler->caveat ? table_remark(table, "\n%s", sampler->caveat) : NULL;
}

const struct report_kind cpu_report = {
    .name = "cpu",
    .events = "samples of threads",
    .recorded_with = "the kernel's samples",
    .ranges = {{OS_SAMPLES}, {CLR_SAMPLE_PROFILER}},
    .size = sizeof(struct cpu),
    .subscribe = subscribe,
    .deinit = deinit,
    .is_empty = is_empty,
    .conclude = conclude,
    .write = write_table,
    .elaborate = elaborate,
};
