#include "sampler/events/reported.h"

#include <math.h>

#include "sampler/processes/reap.h"

/* The job may have overwritten the record. No process uses more than all of this machine. */
static bool is_possible(const struct tree *tree, const double used[COUNTER_COUNT])
{
    enum { MOST_CORES = 8192 };
    for (int i = 0; i < COUNTER_COUNT; i++)
        if (used[i] < 0)
            return false;
    return used[METRIC_CPU] <= (tree->now_s + 1) * MOST_CORES;
}

static void take_usage(struct lives *lives, struct life *life, uint64_t token, struct cursor in)
{
    struct usage_report report;
    if (!cursor_read(&in, &report, sizeof report))
        return;
    const char *text = cursor_text(&in);
    double used[SERIES_COUNT];
    metrics_set_unknown(used, SERIES_COUNT);
    rusage_counters(&report.own, used);
    /* A reaped child's I/O is in these figures too. */
    if (report.children.ru_minflt == 0)
        parse_io(text, used);
    if (in.failed || !is_possible(lives->tree, used))
        return;
    struct process_status status;
    parse_status(text, &status);
    used[METRIC_HIGH_WATER] = status.values[METRIC_HIGH_WATER];
    if (token == life->overtaken_token) {
        lives_take_usage(lives, life, used);
        lives_end_overtaken(lives, life, used);
        return;
    }
    life->peak_bytes = used[METRIC_HIGH_WATER];
    life->exited = report.exits;
    life->executes = !report.exits;
    rusage_counters(&report.children, life->children);
    lives_take_usage(lives, life, used);
}

/* Whether all that the kernel gives for it, beyond its children's known part, was its own and its
 * last known program's. */
static bool is_whole_story(const struct life *life)
{
    return life->token && (life->exited || (!life->executes && life->children_unreported == 0));
}

static void take_reaped(struct lives *lives, struct life *parent, bool has_own_pids,
                        struct cursor in)
{
    struct reaped_report report;
    if (!cursor_read(&in, &report, sizeof report))
        return;
    rusage_counters(&report.children, parent->children);
    pid_t pid = (pid_t)report.pid;
    struct life *child =
        has_own_pids ? lives_find_inner(lives, parent->pid, pid) : lives_find(lives, pid);
    if (!child || child->parent != parent)
        return;
    parent->children_unreported--;
    double used[COUNTER_COUNT];
    rusage_counters(&report.child, used);
    for (int i = 0; i < COUNTER_COUNT; i++)
        used[i] -= child->children[i];
    /* The kernel divides CPU time between these two anew each time. */
    used[METRIC_USER] = fmin(fmax(0, used[METRIC_USER]), used[METRIC_CPU]);
    used[METRIC_SYSTEM] = used[METRIC_CPU] - used[METRIC_USER];
    if (used[METRIC_CPU] > 0 && is_whole_story(child) && is_possible(lives->tree, used))
        lives_take_usage(lives, child, used);
    child->exited = true;
}

void reported_take(struct lives *lives, const struct agent_program *program,
                   const struct record *record)
{
    struct life *life = lives_find(lives, program->pid);
    if (life && record->kind == RECORD_REAPED)
        take_reaped(lives, life, program->inner_pid != 0, record_payload(record));
    else if (life && (program->token == life->token || program->token == life->overtaken_token))
        take_usage(lives, life, program->token, record_payload(record));
}
