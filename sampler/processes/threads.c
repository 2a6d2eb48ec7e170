#include "sampler/processes/threads.h"

#include <errno.h>
#include <math.h>

#include "proc/call.h"
#include "sampler/processes/thread_clock.h"

/* Threads past this are counted, and their CPU time too, but not followed one by one. */
enum { THREAD_LIMIT = 65536 };
/* A thread that ran this recently is likely to be the one that moved the process's clock. */
#define LIVELY_S 2.0
/* For the whole tree. Each of the two comes to about 1% of a core. */
enum { CLOCK_READS_PER_S = 2000, DETAIL_READS_PER_S = 400 };
/* So many threads may keep their files open, the clock's aside. */
enum { FILE_KEEPER_LIMIT = 128 };
/* Rows thin out as a thread ages, so that a long run stays small. */
#define SHORTEST_ROW_S 1.0
#define LONGEST_ROW_S 60.0
#define ROW_SHARE_OF_AGE 0.05
/* A thread's affinity is read each time that it has waited this long for a core. */
#define AFFINITY_AFTER_S 0.02

static void write_row(struct tree *tree, const struct process *process, struct thread *thread)
{
    bool nothing_new =
        thread->written_at_s > 0 && !thread->is_renamed &&
        thread->counters[METRIC_CPU] == thread->written[METRIC_CPU] &&
        !(thread->counters[METRIC_VOLUNTARY_SWITCHES] > thread->written[METRIC_VOLUNTARY_SWITCHES]);
    if (process->program.row == NO_ROW || nothing_new)
        return;
    union cell row[THREAD_COLUMNS] = {
        [THREAD_TIME] = {tree->now_s},
        [THREAD_PROCESS] = {(double)process->program.row},
        [THREAD_TID] = {thread->tid},
        [THREAD_NAME] = {.text = thread->python_name ? thread->python_name : thread->name},
        [THREAD_CPU] = {thread->counters[METRIC_CPU] - thread->written[METRIC_CPU]},
        [THREAD_WAKEUPS] = {thread->counters[METRIC_VOLUNTARY_SWITCHES] -
                            thread->written[METRIC_VOLUNTARY_SWITCHES]},
        [THREAD_RUNQUEUE_WAIT] = {thread->counters[METRIC_RUNQUEUE_WAIT] -
                                  thread->written[METRIC_RUNQUEUE_WAIT]},
        [THREAD_ALLOWED_CORES] = {thread->affinity.count ? (double)thread->affinity.count : NAN},
        [THREAD_FIRST_CORE] = {thread->affinity.count ? (double)thread->affinity.first : NAN},
    };
    recorder_add(tree->recorder, TABLE_THREADS, row);
    thread->is_renamed = false;
    memcpy(thread->written, thread->counters, sizeof thread->written);
    thread->written_at_s = tree->now_s;
}

static bool is_row_due(const struct thread *thread, double now_s)
{
    double age_s = now_s - thread->first_seen_s;
    double period_s = fmin(fmax(SHORTEST_ROW_S, ROW_SHARE_OF_AGE * age_s), LONGEST_ROW_S);
    return now_s - fmax(thread->written_at_s, thread->first_seen_s) >= period_s;
}

void threads_flush(struct tree *tree, struct process *process)
{
    array_each (thread, &process->threads)
        write_row(tree, process, thread);
}

static void end_thread(struct tree *tree, struct process *process, struct thread *thread)
{
    write_row(tree, process, thread);
    if (thread->waits)
        tree->observer.thread_ended(tree->observer.context, process, thread);
    free(thread->python_name);
    thread_clock_deinit(tree, &thread->clock);
    if (thread->keeps_files)
        tree->threads_keeping_files--;
    procfs_release(tree->fs, &thread->status_file);
    procfs_release(tree->fs, &thread->children_file);
    procfs_release(tree->fs, &thread->io_file);
}

void threads_end_all(struct tree *tree, struct process *process)
{
    array_each (thread, &process->threads)
        end_thread(tree, process, thread);
    process->threads.count = 0;
}

static void take_counter(struct process *process, struct thread *thread, int metric, double value)
{
    double now = fmax(thread->counters[metric], value);
    process->thread_totals[metric] =
        known_sum(process->thread_totals[metric], now - known_or(thread->counters[metric], 0));
    thread->counters[metric] = now;
}

static struct kept_file *if_kept(const struct thread *thread, struct kept_file *file)
{
    return thread->keeps_files ? file : NULL;
}

static void list_children(struct tree *tree, const struct process *process, struct thread *thread)
{
    if (!tree->lacks_children_files)
        procfs_list_children(tree->fs, (struct task_id){process->pid, thread->tid},
                             if_kept(thread, &thread->children_file), &tree->found);
}

void threads_list_children(struct tree *tree, struct process *process)
{
    array_each (thread, &process->threads)
        list_children(tree, process, thread);
}

void threads_plan_turns(struct tree *tree)
{
    read_turns_plan(&tree->clock_turns, CLOCK_READS_PER_S);
    read_turns_plan(&tree->detail_turns, DETAIL_READS_PER_S);
}

struct request {
    const struct process_status *first_status;
    bool with_io, full;
};

/* Reads all but the clock. `given` is the thread's status, or NULL. False if it has ended. */
static bool read_details(struct tree *tree, struct process *process, struct thread *thread,
                         const struct process_status *given, bool with_io)
{
    struct task_id task = {process->pid, thread->tid};
    /* Not at the first reading, which for a thread that only sleeps is also the last. */
    if (thread->state && !thread->keeps_files && tree->threads_keeping_files < FILE_KEEPER_LIMIT) {
        thread->keeps_files = true;
        tree->threads_keeping_files++;
    }
    struct process_status status;
    if (given)
        status = *given;
    else if (read_status(tree->fs, task, if_kept(thread, &thread->status_file), &status))
        return false;
    memcpy(thread->name, status.name, sizeof thread->name);
    /* One that has not run is in the wait that it was in. */
    if (status.state != thread->state || thread->clock.schedstat.run_s != thread->detailed_run_s)
        thread->is_stalled = call_is_stalled(tree->fs, task, status.state);
    thread->state = status.state;
    thread->detailed_run_s = thread->clock.schedstat.run_s;
    if (with_io)
        read_io(tree->fs, task, if_kept(thread, &thread->io_file), status.values);
    for (int i = 0; i < COUNTER_COUNT; i++)
        take_counter(process, thread, i, status.values[i]);
    if (thread->counters[METRIC_RUNQUEUE_WAIT] > thread->affinity_queued_s + AFFINITY_AFTER_S) {
        thread->affinity_queued_s = thread->counters[METRIC_RUNQUEUE_WAIT];
        affinity_read(tree->fs, thread->tid, &thread->affinity);
    }
    list_children(tree, process, thread);
    if (is_row_due(thread, tree->now_s))
        write_row(tree, process, thread);
    return true;
}

/* The first thread's status was read before its clock, and it may have run in between. */
static bool shows_news(const struct process_status *status, const struct thread *thread)
{
    return status->state != thread->state ||
           status->values[METRIC_VOLUNTARY_SWITCHES] > thread->counters[METRIC_VOLUNTARY_SWITCHES];
}

/* A process's first thread and new threads never wait for a turn. */
static bool has_turn(struct tree *tree, struct process *process, const struct thread *thread,
                     struct read_turns *turns, double *turn_s)
{
    if (!tree->takes_turns || thread->tid == process->pid)
        return true;
    if (read_turns_take(turns, turn_s, tree->now_s) || !thread->state)
        return true;
    process->behind = true;
    return false;
}

/* Returns false if the thread has ended. */
static bool read_thread(struct tree *tree, struct process *process, struct thread *thread,
                        const struct request *request, double remainder_s)
{
    int code = 0;
    bool wants_clock = !thread_clock_is_current(thread, remainder_s);
    if (request->full ||
        (wants_clock && has_turn(tree, process, thread, &tree->clock_turns, &thread->clock_turn_s)))
        code = thread_clock_update(tree, process, thread, remainder_s);
    if (code == ESRCH)
        return false;
    const struct schedstat *schedstat = &thread->clock.schedstat;
    take_counter(process, thread, METRIC_CPU, schedstat->run_s);
    take_counter(process, thread, METRIC_RUNQUEUE_WAIT, schedstat->runqueue_wait_s);

    const struct process_status *given = thread->tid == process->pid ? request->first_status : NULL;
    /* A missing file may mean that the thread has ended, which its status will tell. */
    if (request->full || (code && !isnan(schedstat->run_s)))
        return read_details(tree, process, thread, given, request->with_io);
    bool has_run = schedstat->run_s != thread->detailed_run_s;
    bool wants_details = has_run || thread->state == 'R' || (given && shows_news(given, thread));
    if (wants_details &&
        has_turn(tree, process, thread, &tree->detail_turns, &thread->details_turn_s))
        return read_details(tree, process, thread, given, request->with_io);
    return true;
}

static bool is_lively(const struct tree *tree, const struct process *process,
                      const struct thread *thread)
{
    return !thread->state || thread->state == 'R' || thread->tid == process->pid ||
           tree->now_s - thread->clock.ran_s < LIVELY_S;
}

/* Reads the threads from `first` on, the lively before the still, and marks those that ended. */
static void read_known(struct tree *tree, struct process *process, size_t first,
                       const struct request *request)
{
    ARRAY(struct thread *) still = {0};
    for (size_t i = first; i < process->threads.count; i++) {
        struct thread *thread = &process->threads.items[i];
        if (request->full || is_lively(tree, process, thread))
            thread->ended = !read_thread(tree, process, thread, request, NAN);
        else
            *array_push(&still) = thread;
    }
    double remainder_s = thread_clock_remainder(process, process->clock_s);
    array_each (thread, &still)
        (*thread)->ended = !read_thread(tree, process, *thread, request, remainder_s);
    array_free(&still);
}

/* Returns whether there were any. */
static bool drop_ended(struct tree *tree, struct process *process)
{
    size_t count = process->threads.count, kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct thread *thread = &process->threads.items[i];
        if (thread->ended) {
            end_thread(tree, process, thread);
            continue;
        }
        if (kept != i)
            process->threads.items[kept] = *thread;
        kept++;
    }
    process->threads.count = kept;
    return kept != count;
}

static void add_thread(struct tree *tree, struct process *process, pid_t tid)
{
    struct thread *thread = array_push(&process->threads);
    *thread = (struct thread){.tid = tid, .first_seen_s = tree->now_s, .detailed_run_s = NAN};
    thread_clock_init(&thread->clock);
    metrics_set_unknown(thread->counters, COUNTER_COUNT);
}

/* Adds the threads that are new. One that is no longer listed need not wait for its turn to be
 * found ended; but a listing can miss a thread while others end, so only a read decides. */
static void follow_listing(struct tree *tree, struct process *process,
                           const struct request *request)
{
    pid_array tids = {0};
    struct map unknown = {0};
    if (process->stat.threads == 1)
        *array_push(&tids) = process->pid;
    else
        procfs_list_tasks(tree->fs, process->pid, &tids);
    array_each (tid, &tids)
        map_set_number(&unknown, (uint64_t)*tid, 1);
    array_each (thread, &process->threads) {
        if (map_number(&unknown, (uint64_t)thread->tid))
            map_remove(&unknown, (uint64_t)thread->tid);
        else if (thread->tid != process->pid)
            thread->ended = !read_details(tree, process, thread, NULL, request->with_io);
    }
    array_each (tid, &tids)
        if (map_number(&unknown, (uint64_t)*tid) && process->threads.count < THREAD_LIMIT)
            add_thread(tree, process, *tid);
    map_deinit(&unknown);
    array_free(&tids);
}

/* The children of a thread that ends pass to the first that lives, which need not run for it. */
static void ask_heir(struct tree *tree, struct process *process)
{
    bool first_has_ended = process->stat.state == 'Z';
    size_t heir = first_has_ended && process->threads.count > 1 ? 1 : 0;
    if (heir < process->threads.count)
        list_children(tree, process, &process->threads.items[heir]);
}

/* Counters never fall, so the first thread can only be one that had no more than it has. */
static bool may_have_become(const struct thread *thread, const double now[COUNTER_COUNT])
{
    for (int i = 0; i < COUNTER_COUNT; i++)
        if (thread->counters[i] > now[i])
            return false;
    return true;
}

/* Sets `taken` to the most that has been counted for any thread that may now be the first. */
static void find_taken(const struct process *process, const double now[COUNTER_COUNT],
                       double taken[COUNTER_COUNT])
{
    metrics_set_unknown(taken, COUNTER_COUNT);
    array_each (thread, &process->threads)
        if (may_have_become(thread, now))
            for (int i = 0; i < COUNTER_COUNT; i++)
                taken[i] = fmax(taken[i], thread->counters[i]);
}

void threads_follow_exec(struct tree *tree, struct process *process)
{
    struct thread *first = process->threads.items;
    struct task_id task = {process->pid, process->pid};
    struct process_status status;
    struct schedstat schedstat = {NAN, NAN, 0};
    if (!process->threads.count || first->tid != process->pid ||
        read_status(tree->fs, task, NULL, &status))
        return;
    read_schedstat(tree->fs, task, NULL, &schedstat);
    status.values[METRIC_CPU] = schedstat.run_s;
    status.values[METRIC_RUNQUEUE_WAIT] = schedstat.runqueue_wait_s;
    if (process->threads.count == 1 && may_have_become(first, status.values))
        return;
    double taken[COUNTER_COUNT];
    find_taken(process, status.values, taken);
    write_row(tree, process, first);
    for (int i = 0; i < COUNTER_COUNT; i++) {
        first->counters[i] = taken[i];
        first->written[i] = known_or(taken[i], 0);
    }
    first->clock.remainder_s = first->detailed_run_s = NAN;
}

/* What the process's clock has counted and no thread's went to threads that ended unread. */
static void note_unfollowed_cpu(struct tree *tree, struct process *process)
{
    if (process->behind || process->stat.exiting)
        return;
    double unfollowed_s = process->clock_s - process->thread_totals[METRIC_CPU];
    tree->unfollowed_cpu_s += known_or(unfollowed_s - process->unfollowed_cpu_s, 0);
    process->unfollowed_cpu_s = unfollowed_s;
}

void threads_read(struct tree *tree, struct process *process, const struct process_status *status,
                  bool with_io, bool full)
{
    struct request request = {status, with_io, full};
    process->behind = false;
    read_known(tree, process, 0, &request);
    bool lost = drop_ended(tree, process);
    size_t known = process->threads.count;
    if (lost || (long)known != process->stat.threads) {
        follow_listing(tree, process, &request);
        read_known(tree, process, known, &request);
        lost |= drop_ended(tree, process);
    }
    if (lost)
        ask_heir(tree, process);
    note_unfollowed_cpu(tree, process);
}
