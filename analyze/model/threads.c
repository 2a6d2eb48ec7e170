#include "analyze/model/threads.h"

#include <math.h>

#include "analyze/model/samples.h"
#include "proc/base/numbered.h"

static uint64_t pair_key(long first, long second)
{
    return (uint64_t)first << 32 | (uint32_t)second;
}

static struct thread_life *life_of(const struct threads *threads, long process, int tid)
{
    size_t position = map_number(&threads->positions, pair_key(process, tid));
    return position ? &threads->lives.items[position - 1] : NULL;
}

const struct thread_life *threads_find(const struct threads *threads, long process, int tid)
{
    return life_of(threads, process, tid);
}

struct thread_scan {
    const struct run *run;
    struct threads *threads;
};

static void add_thread_row(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    const struct thread_scan *scan = context;
    struct threads *threads = scan->threads;
    const struct run_process *process = run_process_at(scan->run, row[THREAD_PROCESS]);
    if (!process || !process->chosen)
        return;
    long process_row = cell_integer(row[THREAD_PROCESS]);
    int tid = cell_integer(row[THREAD_TID]);
    struct thread_life *life = life_of(threads, process_row, tid);
    if (!life) {
        life = array_push(&threads->lives);
        *life = (struct thread_life){process, tid, .cpu_s = NAN, .wakeups = NAN};
        map_set_number(&threads->positions, pair_key(process_row, tid), threads->lives.count);
    }
    life->name = names_keep(&threads->names, row[THREAD_NAME].text);
    life->cpu_s = known_sum(life->cpu_s, row[THREAD_CPU].number);
    life->wakeups = known_sum(life->wakeups, row[THREAD_WAKEUPS].number);
    life->queued_s += known_or(row[THREAD_RUNQUEUE_WAIT].number, 0);
    life->last_s = row[THREAD_TIME].number;
}

struct error *threads_read(struct run *run, struct threads *out)
{
    *out = (struct threads){0};
    TRY(run_load_processes(run));
    return recording_scan(&run->recording, TABLE_THREADS, ALL_COLUMNS, add_thread_row,
                          &(struct thread_scan){run, out});
}

void threads_deinit(struct threads *threads)
{
    array_free(&threads->lives);
    map_deinit(&threads->positions);
    names_deinit(&threads->names);
}

char *thread_kind(const char *name)
{
    /* Python calls a thread that was given no name "Thread-3 (target)". */
    const char *target = text_after(name, "Thread-") ? strstr(name, " (") : NULL;
    if (target)
        return text_format("Thread%s", target);
    return name_without_number(name);
}

/* Such a name adds nothing to the role. */
static bool has_name_of_process(const struct run *run, const struct threads *threads,
                                const struct thread_life *life)
{
    const struct thread_life *first =
        life_of(threads, life->process - run->processes.items, life->process->pid);
    return first && first->name == life->name;
}

char *thread_caption(const struct run *run, const struct threads *threads,
                     const struct thread_life *life)
{
    if (has_name_of_process(run, threads, life))
        return text_copy(life->process->role);
    AUTO_FREE char *kind = thread_kind(life->name);
    return text_format("%s in %s", kind, life->process->role);
}

char *thread_share_kind(const struct run *run, const struct threads *threads,
                        const struct thread_life *life)
{
    return has_name_of_process(run, threads, life) ? text_copy(life->process->role)
                                                   : thread_kind(life->name);
}

/* Allocated. Empty for what is no thread's. */
typedef char *kind_namer(const struct run *run, const struct threads *threads, long process,
                         int tid);

static char *name_by_kind(const struct run *run, const struct threads *threads, long process,
                          int tid)
{
    const struct thread_life *life = life_of(threads, process, tid);
    return life ? thread_share_kind(run, threads, life) : text_copy("");
}

/* A brief thread has stacks, though no sample saw its name. */
static char *name_by_id(const struct run *run, const struct threads *threads, long process, int tid)
{
    if (tid <= 0 || process < 0 || process >= (long)run->processes.count)
        return text_copy("");
    const char *role = run->processes.items[process].role;
    const struct thread_life *life = life_of(threads, process, tid);
    if (life && tid != life->process->pid && !has_name_of_process(run, threads, life))
        return text_format("%s in %s, thread %d", life->name, role, tid);
    return text_format("%s, thread %d", role, tid);
}

struct share_scan {
    const struct run *run;
    const struct weights *weights;
    const struct threads *threads;
    kind_namer *namer;
    struct thread_shares *out;
    struct map kinds, positions; /* plus one */
    double *stack_weights;
};

static size_t kind_of(struct share_scan *scan, long process, int tid)
{
    uint64_t key = pair_key(process, tid);
    if (!map_number(&scan->kinds, key)) {
        AUTO_FREE char *name = scan->namer(scan->run, scan->threads, process, tid);
        map_set_number(&scan->kinds, key, names_intern(&scan->out->kinds, name) + 1);
    }
    return map_number(&scan->kinds, key) - 1;
}

static void add_share(struct share_scan *scan, struct thread_share share)
{
    uint64_t key = pair_key((long)share.kind, share.stack);
    size_t position = map_number(&scan->positions, key);
    if (position) {
        scan->out->shares.items[position - 1].weight += share.weight;
    } else {
        *array_push(&scan->out->shares) = share;
        map_set_number(&scan->positions, key, scan->out->shares.count);
    }
    scan->stack_weights[share.stack] += share.weight;
}

static void add_sample(void *context, const struct stack_sample *sample)
{
    struct share_scan *scan = context;
    double weight = weights_of_sample(scan->weights, sample);
    if (!(weight > 0 && scan->weights->seconds.items[sample->stack] > 0))
        return;
    size_t kind = kind_of(scan, sample->process, sample->tid);
    add_share(scan, (struct thread_share){kind, sample->stack, weight});
}

static int by_kind(const void *left, const void *right)
{
    const struct thread_share *a = left, *b = right;
    int order = COMPARE(a->kind, b->kind);
    return order ? order : COMPARE(a->stack, b->stack);
}

static struct error *read_shares(struct run *run, const struct weights *weights, kind_namer *namer,
                                 struct thread_shares *out)
{
    *out = (struct thread_shares){0};
    names_intern(&out->kinds, "");
    AUTO_THREADS struct threads threads;
    TRY(threads_read(run, &threads));
    const number_array *wanted = &weights->seconds;
    AUTO_FREE double *found = allocate(wanted->count, sizeof *found);
    struct share_scan scan = {run, weights, &threads, namer, out, .stack_weights = found};
    array_each (life, &threads.lives)
        kind_of(&scan, life->process - run->processes.items, life->tid);
    column_set columns =
        COLUMN(STACK_SAMPLE_PROCESS) | COLUMN(STACK_SAMPLE_TID) | COLUMN(STACK_SAMPLE_WAKEUPS);
    struct error *error = samples_scan(run, wanted->count, columns, add_sample, &scan);
    for (size_t stack = 0; stack < wanted->count; stack++)
        if (wanted->items[stack] > 0 && found[stack] == 0)
            add_share(&scan, (struct thread_share){0, (long)stack, wanted->items[stack]});
    map_deinit(&scan.kinds);
    map_deinit(&scan.positions);
    array_each (share, &out->shares)
        share->weight *= wanted->items[share->stack] / found[share->stack];
    array_sort(&out->shares, by_kind);
    return error;
}

struct error *thread_shares_read(struct run *run, const struct weights *weights,
                                 struct thread_shares *out)
{
    return read_shares(run, weights, name_by_kind, out);
}

struct error *thread_shares_read_each(struct run *run, const struct weights *weights,
                                      struct thread_shares *out)
{
    return read_shares(run, weights, name_by_id, out);
}

void thread_shares_deinit(struct thread_shares *shares)
{
    names_deinit(&shares->kinds);
    array_free(&shares->shares);
}

/* `copies` maps stacks to their copies above `root`, plus one. */
static long copy_stack(struct profile *profile, long stack, long root, struct map *copies)
{
    ARRAY(long) uncopied = {0};
    for (; stack != NO_ROW && !map_number(copies, pair_key(root, stack));
         stack = profile->stacks.items[stack].parent)
        *array_push(&uncopied) = stack;
    long copy = stack == NO_ROW ? root : (long)map_number(copies, pair_key(root, stack)) - 1;
    for (size_t i = uncopied.count; i-- > 0;) {
        struct stack_node node = profile->stacks.items[uncopied.items[i]];
        node.parent = copy;
        copy = (long)profile->stacks.count;
        *array_push(&profile->stacks) = node;
        map_set_number(copies, pair_key(root, uncopied.items[i]), profile->stacks.count);
    }
    array_free(&uncopied);
    return copy;
}

void thread_shares_split(const struct thread_shares *shares, struct weights *weights)
{
    struct map copies = {0};
    size_t kind = 0;
    long root = NO_ROW;
    array_each (share, &shares->shares) {
        if (!share->kind)
            continue;
        if (share->kind != kind) {
            kind = share->kind;
            AUTO_FREE char *remark = text_format("[thread %s]", shares->kinds.texts.items[kind]);
            root = profile_add_marker(&weights->profile, remark);
        }
        long copy = copy_stack(&weights->profile, share->stack, root, &copies);
        array_extend(&weights->seconds, weights->profile.stacks.count);
        weights->seconds.items[copy] = share->weight;
        weights->seconds.items[share->stack] = 0;
    }
    array_each (share, &shares->shares)
        if (!share->kind)
            weights->seconds.items[share->stack] = share->weight;
    map_deinit(&copies);
}
