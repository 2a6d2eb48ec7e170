#include "sampler/memory/kill_watch.h"

#include <math.h>
#include <signal.h>
#include <sys/wait.h>

#include "proc/base/text.h"
#include "proc/cgroup_memory.h"
#include "proc/cgroup_usage.h"

/* A victim has begun to end within this time, or this many ticks if they take longer. */
#define ENDS_WITHIN_S 0.5
enum { ENDS_WITHIN_TICKS = 2, SHELL_STATUS_OF_SIGKILL = 128 + SIGKILL };
/* Sizes are a tick old, so one this close to the largest may have been the largest. */
#define NEARLY 0.8
/* Killing less than this would have relieved nothing. */
#define SMALLEST_VICTIM_SHARE 0.01
#define SMALLEST_VICTIM_BYTES (4 * MIB)
/* The journal is written at each such step towards the limit, once it is this few ticks away. */
#define FLUSH_STEP_SHARE 0.01
#define FLUSH_FROM_SHARE 0.8
enum { FLUSH_TICKS_AHEAD = 50 };

void kill_watch_init(struct kill_watch *watch, struct procfs *fs,
                     const struct allocation *allocation)
{
    double count = allocation->kills_path ? cgroup_kills(fs, allocation->kills_path, NULL) : NAN;
    *watch = (struct kill_watch){
        .allocation = allocation, .first_count = count, .count = count, .unclaimed_at_s = NAN};
}

static void note_new_kills(struct kill_watch *watch, const struct tree *tree, double count)
{
    const struct allocation *allocation = watch->allocation;
    double files_bytes = 0;
    if (allocation->limit_directory)
        files_bytes = fmax(0, cgroup_memory_read(allocation->limit_directory).shmem_bytes -
                                  watch->level.shmem_bytes);
    if (watch->unexplained == 0) {
        watch->before = watch->level;
        watch->others_bytes = allocation->memory_bytes - watch->level.held_bytes - files_bytes;
    }
    watch->unexplained += count - watch->count;
    watch->count = count;
    watch->killed_at_s = tree->now_s;
    watch->ticks_since = 0;
    recorder_fact(tree->recorder, FACT_OOM_KILLS, count - watch->first_count);
    recorder_fact(tree->recorder, FACT_LAST_OOM_KILL, tree->now_s);
}

static void note_ending(struct kill_watch *watch, const struct process *process)
{
    const struct process_stat *stat = &process->stat;
    int status = stat->wait_status;
    bool got_sigkill = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    bool has_other_cause = status != 0 || (stat->exiting && !stat->signaled && stat->threads <= 1);
    watch->shell_saw_sigkill |= WIFEXITED(status) && WEXITSTATUS(status) == SHELL_STATUS_OF_SIGKILL;
    const char *role = process->program.role ? process->program.role : stat->name;
    if (got_sigkill || !has_other_cause)
        *array_push(&watch->suspects) =
            (struct suspect){process->pid, text_copy(role), process->last_held_bytes, got_sigkill};
}

void kill_watch_look(struct kill_watch *watch, struct tree *tree)
{
    if (isnan(watch->count))
        return;
    /* After the scan, so that it includes the kill of any process that the scan found dead. */
    double count = cgroup_kills(tree->fs, watch->allocation->kills_path, &watch->file);
    if (count > watch->count)
        note_new_kills(watch, tree, count);
    if (!tree->changed && watch->unexplained == 0)
        return;
    watch->is_one_dying = false;
    array_each (item, &tree->processes) {
        struct process *process = *item;
        const struct memory_estimate *memory = &process->memory;
        if (process_is_living(process)) {
            /* Freeing much memory takes seconds, in which /proc no longer shows it. */
            watch->is_one_dying |= process->stat.signaled;
            if (memory_estimate_rss(memory) > 0 && !process->stat.signaled)
                process->last_held_bytes =
                    memory_estimate_rss(memory) + known_or(memory->status.values[METRIC_SWAP], 0);
        } else if (!process->end_was_noted) {
            process->end_was_noted = true;
            if (watch->unexplained > 0)
                note_ending(watch, process);
        }
    }
}

static void record_kill(const struct tree *tree, double time_s, const struct suspect *victim,
                        enum kill_evidence evidence)
{
    union cell row[KILL_COLUMNS] = {
        [KILL_TIME] = {time_s},
        [KILL_PID] = {victim->pid},
        [KILL_ROLE] = {.text = victim->role ? victim->role : ""},
        [KILL_HELD] = {victim->held_bytes > 0 ? victim->held_bytes : NAN},
        [KILL_EVIDENCE] = {evidence},
    };
    recorder_add(tree->recorder, TABLE_KILLS, row);
}

static int likeliest_first(const void *left, const void *right)
{
    const struct suspect *a = left, *b = right;
    int order = COMPARE(b->got_sigkill, a->got_sigkill);
    return order ? order : COMPARE(b->held_bytes, a->held_bytes);
}

/* Whether the kernel would have picked a process of that size rather than one that lives on. */
static bool is_worth_killing(const struct kill_watch *watch, const struct tree *tree, double bytes)
{
    array_each (item, &tree->processes)
        if (process_is_living(*item) && bytes < NEARLY * (*item)->last_held_bytes)
            return false;
    return bytes >=
           fmax(SMALLEST_VICTIM_BYTES, SMALLEST_VICTIM_SHARE * watch->allocation->memory_bytes);
}

/* The same, rather than any stranger. */
static bool was_largest(const struct kill_watch *watch, const struct tree *tree, double held_bytes)
{
    /* Faults also count those of a process that no sample saw, but a huge page is only one. */
    double grown_bytes = fmax((watch->level.faults - watch->before.faults) * tree->fs->page_bytes,
                              watch->before.rise_bytes);
    double bytes = held_bytes + grown_bytes;
    return is_worth_killing(watch, tree, bytes) && bytes >= watch->others_bytes - grown_bytes;
}

static void drop_first_suspect(struct kill_watch *watch)
{
    free(watch->suspects.items[0].role);
    array_remove(&watch->suspects, 0);
}

static void explain_by_suspects(struct kill_watch *watch, const struct tree *tree)
{
    array_sort(&watch->suspects, likeliest_first);
    while (watch->unexplained > 0 && watch->suspects.count) {
        const struct suspect *first = &watch->suspects.items[0];
        bool may_infer = !watch->is_one_dying && is_worth_killing(watch, tree, first->held_bytes);
        if (!first->got_sigkill && !(may_infer && was_largest(watch, tree, first->held_bytes)))
            return;
        record_kill(tree, watch->killed_at_s, first,
                    first->got_sigkill ? KILL_SEEN : KILL_INFERRED);
        drop_first_suspect(watch);
        watch->unexplained--;
    }
}

/* No more evidence will come. The victim may have grown, or even lived, between two samples. */
static void explain_by_what_is_left(struct kill_watch *watch, const struct tree *tree)
{
    static const struct suspect unseen;
    const struct suspect *first = watch->suspects.count ? &watch->suspects.items[0] : &unseen;
    bool may_name = is_worth_killing(watch, tree, first->held_bytes);
    bool has_unseen_children = tree->churned_s > watch->before.time_s;
    if (first == &unseen && !has_unseen_children && !watch->shell_saw_sigkill)
        return;
    bool is_the_only_one = watch->suspects.count == 1;
    if (watch->shell_saw_sigkill || was_largest(watch, tree, first->held_bytes))
        record_kill(tree, watch->killed_at_s, may_name || is_the_only_one ? first : &unseen,
                    KILL_INFERRED);
    else if (may_name)
        record_kill(tree, watch->killed_at_s, first, KILL_POSSIBLE);
    else
        watch->unclaimed_at_s = watch->killed_at_s;
}

static void close_case(struct kill_watch *watch, const struct tree *tree)
{
    if (watch->unexplained > 0)
        explain_by_what_is_left(watch, tree);
    while (watch->suspects.count)
        drop_first_suspect(watch);
    watch->unexplained = 0;
    watch->shell_saw_sigkill = false;
}

static bool is_nearing_limit(struct kill_watch *watch)
{
    const struct job_level *level = &watch->level;
    double limit_bytes = watch->allocation->memory_bytes;
    watch->flushed_bytes = fmin(watch->flushed_bytes, level->held_bytes / FLUSH_FROM_SHARE);
    return level->held_bytes > watch->flushed_bytes + FLUSH_STEP_SHARE * limit_bytes &&
           level->held_bytes + FLUSH_TICKS_AHEAD * level->rise_bytes >
               FLUSH_FROM_SHARE * limit_bytes;
}

void kill_watch_judge(struct kill_watch *watch, const struct tree *tree,
                      const union cell row[TREE_COLUMNS])
{
    double held_bytes = known_or(row[METRIC_MEMORY].number - row[METRIC_SPIKE].number, 0);
    watch->level =
        (struct job_level){tree->now_s, held_bytes, known_or(row[METRIC_SHMEM].number, 0),
                           fmax(0, held_bytes - watch->level.held_bytes),
                           known_or(row[METRIC_MINOR_FAULTS].number, watch->level.faults)};
    bool has_kills = watch->unexplained > 0;
    if (has_kills) {
        explain_by_suspects(watch, tree);
        bool is_late = watch->ticks_since++ >= ENDS_WITHIN_TICKS && !watch->is_one_dying &&
                       tree->now_s - watch->killed_at_s > ENDS_WITHIN_S;
        if (watch->unexplained == 0 || is_late)
            close_case(watch, tree);
    }
    bool has_news = has_kills && (watch->ticks_since == 1 || watch->unexplained == 0);
    if (has_news || is_nearing_limit(watch)) {
        watch->flushed_bytes = held_bytes;
        recorder_flush_with_checkpoint(tree->recorder);
    }
}

void kill_watch_finish(struct kill_watch *watch, const struct tree *tree)
{
    close_case(watch, tree);
    double mark_bytes = tree->largest_reaped_bytes;
    bool was_unseen = NEARLY * mark_bytes > tree->largest_seen_bytes;
    if (!isnan(watch->unclaimed_at_s) && was_unseen && 2 * mark_bytes > watch->others_bytes)
        record_kill(tree, watch->unclaimed_at_s, &(struct suspect){.held_bytes = mark_bytes},
                    KILL_INFERRED);
    array_free(&watch->suspects);
    procfs_release(tree->fs, &watch->file);
}
