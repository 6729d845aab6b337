/* Where threads ran, and apart from that where they waited. */
#include "analysis/reports/breakdown_table.h"
#include "analysis/reports/cpu_findings.h"
#include "analysis/reports/methods.h"
#include "base/units.h"
#include "clr/os_events.h"

enum {
    LISTED_PROCESSES = 5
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

    vec_for_each (entry, &cpu->wall.sums.all)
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

    vec_for_each (entry, &cpu->cpu.sums.all) {
        uint32_t process = symbolizer_process(trace->symbolizer, entry->key.stack);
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
    if (cpu->wall.sampler->fault && cpu->wall.total.samples > 0)
        return judge_faulty_sampler(report, cpu->wall.sampler);
    return judge_running_time(report, &cpu->running, cpu->cpu.sampler);
}

/* clang-format off */
#define AMOUNTS \
    {FIGURE_WEIGHT, {"self_ms", COLUMN_DURATION, COLUMN_SUMMED}}, \
    {FIGURE_SHARE, {"self_percent", COLUMN_PERCENT}}, \
    {FIGURE_SAMPLES, {"samples", COLUMN_COUNT}}
/* clang-format on */

static const struct breakdown_table stacks = {"stacks", {AMOUNTS, STACK_COLUMN}};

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
    static const struct breakdown_table waits = {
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
