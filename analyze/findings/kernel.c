/* Findings about what the kernel does for the job: fresh memory, and new processes. */
#include <fnmatch.h>

#include "analyze/findings/rules.h"
#include "analyze/model/place.h"
#include "proc/base/text.h"

#define FAULT_PERCENT 20
#define FAULT_TIMES_OVER 4
#define SMALLEST_PAGE_BYTES 4096
/* A fault on a small page costs a microsecond or two, and several in a virtual machine. */
#define DEAREST_FAULT_S 20e-6

#define START_CPU_PERCENT 35
#define START_RUN_PERCENT 10
#define FEWEST_STARTS 100
#define BRIEF_MS 6

static bool in_libc(const struct frame *frame)
{
    return frame && (text_after(frame->module, "libc.so") || text_after(frame->module, "libc-") ||
                     text_after(frame->module, "libpthread"));
}

/* Whether the stack ends in a call of libc's whose time in the kernel may be other than faults.
 * Routines such as memset are chosen for the processor, and have no name in a stripped libc. */
static bool is_in_other_call(const struct profile *profile, long stack)
{
    static const char *const memory_calls[] = {"*mem*", "*alloc*",  "*free*",     "*map*",
                                               "*brk*", "*madvise", "*str[cln]*", "libc*+0x*"};
    const struct frame *call = NULL;
    for (; stack != NO_ROW && in_libc(profile_frame(profile, stack));
         stack = profile->stacks.items[stack].parent)
        call = profile_frame(profile, stack);
    for (size_t i = 0; call && i < COUNT_OF(memory_calls); i++)
        if (fnmatch(memory_calls[i], call->function, 0) == 0)
            return false;
    return call;
}

/* The pages that a program faulted in, beyond those that each of its processes needed once. */
static double repeated_faults(const struct usage_group *program)
{
    double faults = program->counters[METRIC_MINOR_FAULTS],
           needed = program->count * program->peak_memory_bytes / SMALLEST_PAGE_BYTES;
    return needed > 0 && faults >= FAULT_TIMES_OVER * needed ? faults - needed : 0;
}

static struct finding find_page_faults(const struct facts *facts)
{
    const struct usage_group *worst = NULL;
    array_each (program, &facts->computing.programs.groups)
        if (repeated_faults(program) > (worst ? repeated_faults(worst) : 0))
            worst = program;
    if (!worst || !facts->has_stacks)
        return NO_FINDING;
    const struct profile *profile = &facts->running.profile;
    AUTO_NUMBERS number_array seconds = {0};
    array_extend(&seconds, facts->computing.wall_s.count);
    double other_calls_s = 0, cpu_s = 0;
    for (size_t stack = 0; stack < seconds.count; stack++) {
        if (is_in_other_call(profile, (long)stack)) {
            other_calls_s += facts->running.cpu_by_stack.items[stack];
        } else {
            seconds.items[stack] = facts->computing.wall_s.items[stack];
            cpu_s += facts->running.cpu_by_stack.items[stack];
        }
    }
    double faults = worst->counters[METRIC_MINOR_FAULTS],
           kernel_s =
               fmin(worst->counters[METRIC_SYSTEM], facts->metrics[METRIC_SYSTEM] - other_calls_s),
           fault_s = fmin(kernel_s, faults * DEAREST_FAULT_S) * repeated_faults(worst) / faults,
           wall_s = seconds_sum(&seconds) * fmin(1, fault_s / cpu_s);
    if (!(kernel_s > 0) || !facts_is_notable(facts, wall_s, FAULT_PERCENT))
        return NO_FINDING;
    struct place place = place_of_most(profile, &seconds);
    AUTO_FREE char *line = place_describe(&place);
    return (struct finding){
        .evidence =
            text_format("Page faults take about %s: %s gets %s or more of fresh memory from the "
                        "kernel but holds at most %s. The likeliest place is %s.",
                        facts_computing_share(facts, wall_s).text, worst->role,
                        human_bytes(faults * SMALLEST_PAGE_BYTES).text,
                        human_bytes(worst->peak_memory_bytes).text, line),
        .advice = text_copy("Allocate large arrays once and reuse them, or make malloc keep them "
                            "by raising MALLOC_MMAP_THRESHOLD_ and MALLOC_TRIM_THRESHOLD_"),
        .question = "hot --by line",
        .frame = place.frame,
        .at_stake_s = wall_s};
}

// clang-format off
const struct rule rule_page_faults = {
    "page-faults", find_page_faults,
    "A program faults in " TEXT_OF(FAULT_TIMES_OVER) " times the memory that it holds, and the "
    "kernel's time outside other calls is " TEXT_OF(FAULT_PERCENT) "% of the run or more"};
// clang-format on

static bool is_brief(const struct usage_group *program)
{
    return program->counters[METRIC_CPU] < program->count * BRIEF_MS / 1000;
}

static int most_frequent_first(const void *left, const void *right)
{
    const struct usage_group *a = left, *b = right;
    int order = COMPARE(b->count, a->count);
    return order ? order : strcmp(a->role, b->role);
}

static char *name_programs(const struct usage *programs)
{
    enum { NAMED_PROGRAMS = 4 };
    AUTO_FREE struct usage_group *groups = usage_sorted_groups(programs);
    qsort(groups, programs->groups.count, sizeof *groups, most_frequent_first);
    struct buffer text = {0};
    for (size_t i = 0; i < programs->groups.count && i < NAMED_PROGRAMS; i++)
        if (groups[i].count >= groups[0].count / 10)
            buffer_format(&text, "%s%s %.0f times", i ? ", " : "", groups[i].role, groups[i].count);
    return buffer_take(&text);
}

/* The briefest programs do little but start, so they show what a start costs the others. */
static struct finding find_short_processes(const struct facts *facts)
{
    const struct usage *programs = &facts->computing.programs;
    double brief_s = 0, brief_count = 0, count = 0;
    array_each (program, &programs->groups) {
        count += program->count;
        if (is_brief(program)) {
            brief_s += program->counters[METRIC_CPU];
            brief_count += program->count;
        }
    }
    double share = fmin(1, brief_s / brief_count * count / facts->metrics[METRIC_CPU]),
           wall_s = share * facts->computing.busy_s;
    if (brief_count < FEWEST_STARTS || !(share >= START_CPU_PERCENT / 100.0) ||
        !facts_is_notable(facts, wall_s, START_RUN_PERCENT))
        return NO_FINDING;
    AUTO_FREE char *names = name_programs(programs);
    return (struct finding){
        .evidence =
            text_format("It runs %zu processes, and starting them takes about %s of its CPU "
                        "time, runprof's cost in each included: %s.",
                        programs->processes, human_share(share).text, names),
        .advice = text_copy("Give one process many items, as xargs does, or use what the shell "
                            "or the language has built in"),
        .question = "procs --by command",
        .at_stake_s = wall_s};
}

// clang-format off
const struct rule rule_short_processes = {
    "short-processes", find_short_processes,
    TEXT_OF(FEWEST_STARTS) " or more processes use under " TEXT_OF(BRIEF_MS) " ms of CPU time "
    "each, and at that cost all starts take " TEXT_OF(START_CPU_PERCENT) "% of the CPU time "
    "and " TEXT_OF(START_RUN_PERCENT) "% of the run"};
// clang-format on
