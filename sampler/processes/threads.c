#include "sampler/processes/threads.h"

#include <errno.h>
#include <math.h>

/* Threads past this are counted, and their CPU time too, but not followed one by one. */
enum { THREAD_LIMIT = 65536 };
/* A thread that ran this recently is likely to be the one that moved the process's clock. */
#define LIVELY_S 2.0

static void write_row(struct tree *tree, const struct process *process, struct thread *thread)
{
    if (process->program.row == NO_ROW ||
        (thread->written_at_s && thread->counters[METRIC_CPU] == thread->written[METRIC_CPU]))
        return;
    union cell row[THREAD_COLUMNS] = {
        [THREAD_TIME] = {tree->now_s},
        [THREAD_PROCESS] = {(double)process->program.row},
        [THREAD_TID] = {thread->tid},
        [THREAD_NAME] = {.text = thread->name},
        [THREAD_CPU] = {thread->counters[METRIC_CPU] - thread->written[METRIC_CPU]},
        [THREAD_WAKEUPS] = {thread->counters[METRIC_VOLUNTARY_SWITCHES] -
                            thread->written[METRIC_VOLUNTARY_SWITCHES]},
        [THREAD_RUNQUEUE_WAIT] = {thread->counters[METRIC_RUNQUEUE_WAIT] -
                                  thread->written[METRIC_RUNQUEUE_WAIT]},
    };
    recorder_add(tree->recorder, TABLE_THREADS, row);
    memcpy(thread->written, thread->counters, sizeof thread->written);
    thread->written_at_s = tree->now_s;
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
    procfs_release(tree->fs, &thread->schedstat_file);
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

static void take_counters(struct process *process, struct thread *thread,
                          const double values[COUNTER_COUNT])
{
    for (int i = 0; i < COUNTER_COUNT; i++) {
        double now = fmax(thread->counters[i], values[i]);
        process->thread_totals[i] =
            known_sum(process->thread_totals[i], now - known_or(thread->counters[i], 0));
        thread->counters[i] = now;
    }
}

struct request {
    const struct process_status *first_status;
    bool with_io, full;
    bool lively; /* which threads this pass is for */
};

/* Returns false if the thread has ended. */
static bool read_thread(struct tree *tree, struct process *process, struct thread *thread,
                        const struct request *request)
{
    struct task_id task = {process->pid, thread->tid};
    struct schedstat schedstat = {NAN, NAN, 0};
    int code = read_schedstat(tree->fs, task, &thread->schedstat_file, &schedstat);
    if (code == ESRCH)
        return false;
    /* The first thread's status was read before its schedstat, and it may have run in between. */
    const struct process_status *given = thread->tid == process->pid ? request->first_status : NULL;
    bool outdated =
        given && (given->state != thread->state || given->values[METRIC_VOLUNTARY_SWITCHES] >
                                                       thread->counters[METRIC_VOLUNTARY_SWITCHES]);
    if (!request->full && !outdated && schedstat.run_s == thread->schedstat.run_s &&
        thread->state && thread->state != 'R')
        return true;
    thread->schedstat = schedstat;
    thread->ran_s = tree->now_s;
    struct process_status status;
    if (given)
        status = *given;
    else if (read_status(tree->fs, task, &thread->status_file, &status))
        return false;
    memcpy(thread->name, status.name, sizeof thread->name);
    thread->state = status.state;
    status.values[METRIC_CPU] = schedstat.run_s;
    status.values[METRIC_RUNQUEUE_WAIT] = schedstat.runqueue_wait_s;
    if (request->with_io)
        read_io(tree->fs, task, &thread->io_file, status.values);
    take_counters(process, thread, status.values);
    if (!tree->lacks_children_files)
        procfs_list_children(tree->fs, task, &thread->children_file, &tree->found);
    /* Rows thin out as a thread ages, so that a long run stays small. */
    if (tree->now_s - fmax(thread->written_at_s, thread->first_seen_s) >=
        fmin(fmax(1, (tree->now_s - thread->first_seen_s) / 20), 60))
        write_row(tree, process, thread);
    return true;
}

/* Reads the threads from `first` on, and drops those that ended. Returns whether any did. */
static bool read_known(struct tree *tree, struct process *process, size_t first,
                       const struct request *request)
{
    size_t count = process->threads.count, kept = first;
    for (size_t i = first; i < count; i++) {
        struct thread *thread = &process->threads.items[i];
        bool lively = !thread->state || thread->state == 'R' || thread->tid == process->pid ||
                      tree->now_s - thread->ran_s < LIVELY_S;
        if (lively == request->lively && !read_thread(tree, process, thread, request))
            end_thread(tree, process, thread);
        else if (kept++ != i)
            process->threads.items[kept - 1] = *thread;
    }
    process->threads.count = kept;
    return kept != count;
}

static void add_new(struct tree *tree, struct process *process)
{
    pid_array tids = {0};
    struct map known = {0};
    if (process->stat.threads == 1)
        *array_push(&tids) = process->pid;
    else
        procfs_list_tasks(tree->fs, process->pid, &tids);
    array_each (thread, &process->threads)
        map_set_number(&known, (uint64_t)thread->tid, 1);
    array_each (tid, &tids) {
        if (map_number(&known, (uint64_t)*tid) || process->threads.count >= THREAD_LIMIT)
            continue;
        struct thread *thread = array_push(&process->threads);
        *thread = (struct thread){.tid = *tid, .first_seen_s = tree->now_s};
        metrics_set_unknown(thread->counters, COUNTER_COUNT);
    }
    map_deinit(&known);
    array_free(&tids);
}

static double unexplained_s(const struct process *process)
{
    double seconds = process->clock_s;
    array_each (thread, &process->threads)
        seconds -= known_or(thread->schedstat.run_s, 0);
    return seconds;
}

void threads_read(struct tree *tree, struct process *process, const struct process_status *status,
                  bool with_io, bool full)
{
    struct request request = {status, with_io, full, true};
    bool lost = read_known(tree, process, 0, &request);
    /* If those account for all that the clock has moved, no other thread has run. */
    if (full || lost || !same_cpu_time(unexplained_s(process), process->unexplained_s))
        lost |= read_known(tree, process, 0, &(struct request){status, with_io, full, false});
    size_t known = process->threads.count;
    if (lost || (long)known != process->stat.threads) {
        add_new(tree, process);
        read_known(tree, process, known, &request);
    }
    process->unexplained_s = unexplained_s(process);
    /* The children of a thread that ends pass to another, which need not run to get them. */
    if (lost && known && !tree->lacks_children_files) {
        struct thread *heir = &process->threads.items[process->stat.state == 'Z' && known > 1];
        procfs_list_children(tree->fs, (struct task_id){process->pid, heir->tid},
                             &heir->children_file, &tree->found);
    }
}
