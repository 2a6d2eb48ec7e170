#include "analyze/model/budget.h"

#include "analyze/model/budget_proc.h"
#include "analyze/model/budget_steps.h"
#include "proc/base/hash_words.h"
#include "proc/base/text.h"

enum { MOST_CELLS = 200000 };

struct reader {
    struct budget *budget;
    struct steps steps;
    struct map threads, parts; /* positions, plus one */
    double first_sleep_s;
};

static void reader_deinit(struct reader *reader)
{
    steps_deinit(&reader->steps);
    map_deinit(&reader->threads);
    map_deinit(&reader->parts);
}

static void add_peer(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct budget *budget = context;
    long kind = row_number(row[PEER_KIND], PEER_KINDS);
    const char *name = row[kind == PEER_IN_JOB ? PEER_ROLE : PEER_ADDRESS].text;
    *array_push(&budget->peers) = (struct budget_peer){
        kind == NO_ROW ? PEER_PIPE : (enum peer_kind)kind, names_keep(&budget->texts, name)};
}

static bool spins(const struct stack_sample *sample, const struct stack_nature *nature)
{
    return activity_is_cpu(sample->activity) &&
           (nature->polls || (sample->flags & STACK_FLAG_SPINNING));
}

static bool awaits_gpu(const struct stack_sample *sample, const struct stack_nature *nature)
{
    return nature->awaits_gpu && (sample->activity == ACTIVITY_CPU ||
                                  activity_awaiting_gpu(sample->activity) == ACTIVITY_GPU);
}

/* USE_KINDS for time that has no bearing on the wall time. */
static enum use_kind kind_of(const struct stack_sample *sample, const struct stack_nature *nature)
{
    bool has_stack = sample->stack != NO_ROW;
    if (awaits_gpu(sample, nature))
        return sample->activity == ACTIVITY_CPU ? USE_GPU_SPIN : USE_GPU;
    if (activity_is_cpu(sample->activity))
        return spins(sample, nature) ? USE_SPIN : USE_WORK;
    if (sample->activity == ACTIVITY_RUNQUEUE)
        return USE_QUEUE;
    if (sample->activity == ACTIVITY_FILE || sample->activity == ACTIVITY_FAULT)
        return has_stack ? USE_FILE : USE_STANDBY;
    if (sample->activity == ACTIVITY_CHILD)
        return has_stack ? USE_STANDBY : USE_WORK;
    if (!(sample->flags & (STACK_FLAG_PARKED | STACK_FLAG_SECONDARY)))
        return USE_HOLD;
    if (sample->activity != ACTIVITY_LOCK || nature->lock == LOCK_FOR_EVENT || nature->in_mpi)
        return USE_KINDS;
    return nature->lock == LOCK_GIL ? USE_GIL : USE_MUTEX;
}

static enum cause cause_of(const struct budget_part *part, const struct stack_sample *sample)
{
    if (awaits_gpu(sample, part->nature))
        return CAUSE_GPU;
    if (spins(sample, part->nature))
        return part->nature->in_mpi ? CAUSE_MPI : CAUSE_POLLING;
    if (activity_is_cpu(sample->activity))
        return part->nature->starts_process ? CAUSE_PROCESSES : CAUSE_COMPUTING;
    if (sample->activity == ACTIVITY_FILE || sample->activity == ACTIVITY_FAULT)
        return CAUSE_FILE;
    if (part->nature->in_mpi)
        return CAUSE_MPI;
    switch (sample->activity) {
    case ACTIVITY_RUNQUEUE:
        return CAUSE_NO_CORE;
    case ACTIVITY_CHILD:
        return CAUSE_PROCESSES;
    case ACTIVITY_LOCK:
        return CAUSE_LOCK;
    case ACTIVITY_SLEEP:
        return CAUSE_SLEEP;
    case ACTIVITY_PIPE:
        if (!part->peer)
            return CAUSE_WAITING;
        if (part->peer->kind == PEER_ITSELF)
            return CAUSE_SLEEP;
        return part->peer->kind <= PEER_CLIENT || part->peer->kind == PEER_SOCKET ? CAUSE_NETWORK
                                                                                  : CAUSE_PIPE;
    default:
        return CAUSE_WAITING;
    }
}

/* False if the sample has no bearing on the wall time. */
static bool use_of(struct reader *reader, const struct stack_sample *sample, struct use *out)
{
    const struct stack_nature *nature = stack_nature_of(&reader->budget->natures, sample->stack);
    *out = (struct use){.kind = kind_of(sample, nature),
                        .start_s = sample->start_s,
                        .end_s = sample->end_s,
                        .seconds = sample->seconds};
    if (out->kind == USE_KINDS || !isfinite(out->start_s + out->end_s))
        return false;
    /* A sample of one moment stands for the time before it. */
    if (!(out->end_s > out->start_s))
        out->start_s = out->end_s - out->seconds;
    uint64_t key = (uint64_t)(sample->process + 1) << 32 | (uint32_t)sample->tid;
    size_t position = map_number(&reader->threads, key);
    if (!position) {
        position = reader->threads.count + 1;
        map_set_number(&reader->threads, key, position);
    }
    out->thread = position - 1;
    return true;
}

static bool spins_at_mutex(struct budget *budget, const struct use *use, long stack)
{
    return use->kind == USE_SPIN && stack_nature_of(&budget->natures, stack)->lock == LOCK_MUTEX;
}

static void survey_sample(void *context, const struct stack_sample *sample)
{
    struct reader *reader = context;
    struct use use;
    if (!use_of(reader, sample, &use))
        return;
    steps_add(&reader->steps, &use);
    if (use.kind == USE_HOLD && sample->activity == ACTIVITY_SLEEP)
        reader->first_sleep_s = fmin(reader->first_sleep_s, use.end_s);
    if (spins_at_mutex(reader->budget, &use, sample->stack)) {
        use.kind = USE_MUTEX;
        steps_add(&reader->steps, &use);
    }
}

/* Returns its position. */
static size_t add_part(struct reader *reader, const struct budget_part *part)
{
    struct budget *budget = reader->budget;
    const uint64_t fields[] = {
        part->cause,           (uint64_t)part->stack,   (uint64_t)part->file, (uintptr_t)part->peer,
        (uintptr_t)part->role, (uintptr_t)part->runner, part->awaits_event};
    uint64_t key = hash_words(fields, COUNT_OF(fields));
    size_t position = map_number(&reader->parts, key);
    budget->cause_s[part->cause] += part->seconds;
    if (!position) {
        *array_push(&budget->parts) = *part;
        map_set_number(&reader->parts, key, budget->parts.count);
        return budget->parts.count - 1;
    }
    struct budget_part *sum = &budget->parts.items[position - 1];
    sum->seconds += part->seconds;
    sum->alone_s += part->alone_s;
    sum->sampled_s += part->sampled_s;
    return position - 1;
}

static const char *runner_of(const struct run *run, const struct run_process *process)
{
    const struct run_process *parent = run_process_at(run, (union cell){(double)process->parent});
    return parent ? parent->role : NULL;
}

static struct budget_part part_of(struct budget *budget, const struct stack_sample *sample)
{
    const struct run_process *process =
        run_process_at(budget->run, (union cell){(double)sample->process});
    /* A running sample's file may only be the one that was last read. */
    bool has_file = budget->profile && sample->activity != ACTIVITY_CPU &&
                    sample->file < (long)budget->profile->files.count;
    bool has_peer = sample->peer != NO_ROW && sample->peer < (long)budget->peers.count;
    struct budget_part part = {.stack = sample->stack,
                               .file = has_file ? sample->file : NO_ROW,
                               .peer = has_peer ? &budget->peers.items[sample->peer] : NULL,
                               .nature = stack_nature_of(&budget->natures, sample->stack),
                               .role = process ? process->role : ""};
    part.cause = cause_of(&part, sample);
    if (part.cause == CAUSE_GPU) {
        part.file = NO_ROW;
        part.peer = NULL;
    }
    part.awaits_event = part.cause == CAUSE_WAITING && sample->activity == ACTIVITY_PIPE;
    if (part.cause == CAUSE_SLEEP && process && text_equal(part.role, "sleep"))
        part.runner = runner_of(budget->run, process);
    return part;
}

static void count_sample(void *context, const struct stack_sample *sample)
{
    struct reader *reader = context;
    struct budget *budget = reader->budget;
    struct use use;
    if (!use_of(reader, sample, &use))
        return;
    struct use_share share = steps_share(&reader->steps, &use);
    struct budget_part part = part_of(budget, sample);
    budget->uses_mpi |= part.nature->in_mpi;
    if (use.kind == USE_GIL || use.kind == USE_MUTEX || spins_at_mutex(budget, &use, sample->stack))
        budget->locked_by_stack.items[sample->stack] += share.inside_s;
    if (use.kind == USE_WORK && part.nature->task && !part.nature->imports && share.inside_s > 0)
        teams_add(&budget->teams, part.nature->task, sample, share.inside_s);
    if (!(share.path_s > 0))
        return;
    if (activity_is_cpu(sample->activity) && sample->stack != NO_ROW && part.cause != CAUSE_GPU)
        budget->wall_by_stack.items[sample->stack] += share.path_s;
    if ((use.kind == USE_WORK || use.kind == USE_FILE) && use.end_s > reader->first_sleep_s)
        budget->work_after_sleep_s += share.path_s;
    part.seconds = share.path_s;
    part.alone_s = share.alone_s;
    part.sampled_s = share.inside_s;
    size_t position = add_part(reader, &part);
    if (!budget->cells.most)
        return;
    size_t last = step_at(&reader->steps, use.end_s);
    for (size_t step = step_at(&reader->steps, use.start_s); step <= last; step++) {
        double seconds = steps_share_in(&reader->steps, &use, step).path_s;
        budget_cells_add(&budget->cells, (struct budget_cell){step, position, seconds});
    }
}

static struct error *scan(struct reader *reader, column_set more, sample_visitor *visit)
{
    const struct budget *budget = reader->budget;
    if (!budget->profile)
        return budget_proc_scan(budget->run, visit, reader);
    more |= SAMPLE_TIME_COLUMNS | COLUMN(STACK_SAMPLE_PROCESS) | COLUMN(STACK_SAMPLE_TID);
    return samples_scan(budget->run, budget->profile->stacks.count, more, visit, reader);
}

static void add_unseen(struct reader *reader)
{
    struct budget *budget = reader->budget;
    size_t position = add_part(
        reader, &(struct budget_part){.cause = budget->profile ? CAUSE_UNSEEN : CAUSE_WAITING,
                                      .stack = NO_ROW,
                                      .file = NO_ROW,
                                      .nature = stack_nature_of(&budget->natures, NO_ROW),
                                      .role = "",
                                      .seconds = reader->steps.unseen_s});
    for (size_t step = 0; budget->cells.most && step < reader->steps.all.count; step++)
        budget_cells_add(
            &budget->cells,
            (struct budget_cell){step, position, reader->steps.all.items[step].unseen_s});
}

static struct error *read_budget(struct run *run, const struct profile *profile, size_t most_cells,
                                 struct budget *out)
{
    *out = (struct budget){.run = run,
                           .profile = profile,
                           .cores = fmax(1, summary_number(run->summary, "allocation", "cores")),
                           .cells.most = most_cells,
                           .natures.profile = profile};
    array_extend(&out->wall_by_stack, profile ? profile->stacks.count : 0);
    array_extend(&out->locked_by_stack, profile ? profile->stacks.count : 0);
    struct stretch extent = run_extent(run);
    if (!(extent.end_s > extent.start_s && isfinite(extent.end_s)) || run_is_imported(run))
        return NULL;
    TRY(run_load_processes(run));
    TRY(recording_scan(&run->recording, TABLE_PEERS, ALL_COLUMNS, add_peer, out));
    __attribute__((cleanup(reader_deinit))) struct reader reader = {.budget = out,
                                                                    .first_sleep_s = INFINITY};
    steps_init(&reader.steps, run);
    out->cells.steps = reader.steps.all.count;
    out->cells.step_s = reader.steps.length_s;
    TRY(scan(&reader, 0, survey_sample));
    steps_weigh(&reader.steps, profile != NULL, out->cores);
    column_set files = profile && profile->files.count ? COLUMN(STACK_SAMPLE_FILE) : 0,
               peers = out->peers.count ? COLUMN(STACK_SAMPLE_PEER) : 0;
    TRY(scan(&reader, files | peers, count_sample));
    teams_finish(&out->teams, out->cores);
    array_each (step, &reader.steps.all)
        out->wall_s += step->wall_s;
    out->gil_stake_s = reader.steps.gil_stake_s;
    out->mutex_stake_s = reader.steps.mutex_stake_s;
    if (reader.steps.unseen_s > 0)
        add_unseen(&reader);
    return NULL;
}

struct error *budget_read(struct run *run, const struct profile *profile, struct budget *out)
{
    return read_budget(run, profile, 0, out);
}

struct error *budget_read_by_step(struct run *run, const struct profile *profile,
                                  struct budget *out)
{
    return read_budget(run, profile, MOST_CELLS, out);
}

void budget_deinit(struct budget *budget)
{
    array_free(&budget->parts);
    budget_cells_deinit(&budget->cells);
    array_free(&budget->wall_by_stack);
    array_free(&budget->locked_by_stack);
    teams_deinit(&budget->teams);
    stack_natures_deinit(&budget->natures);
    array_free(&budget->peers);
    names_deinit(&budget->texts);
}
