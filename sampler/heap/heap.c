#include "sampler/heap/heap.h"

#include <math.h>

#include "proc/base/clock.h"
#include "sampler/heap/budget.h"
#include "sampler/heap/intake.h"
#include "sampler/heap/levels.h"
#include "sampler/processes/program.h"

#define SOON_S 0.25
#define ROUTINE_S 10.0
#define SMALLEST_CHANGE_BYTES (128 * KIB)

/* What is kept of a process between its snapshots. */
struct holdings {
    struct census census;
    long row;
    uint64_t token; /* of its agent, or 0 */
    struct memory_parts memory;
    double taken_s, clock_s;
    /* At the last tick, whether or not that took a snapshot. */
    struct memory_parts last_memory;
    double last_rss_bytes, last_mark_bytes;
};

struct heap {
    struct tree *tree;
    struct router *router;
    struct intake intake;
    struct levels levels;
    struct heap_budget budget;
    double flushed_s, flushed_rows;
    bool owes_flush;
};

struct candidate {
    struct process *process;
    struct memory_parts memory;
    double change_bytes;
};
typedef ARRAY(struct candidate) candidate_array;

struct heap *heap_create(struct tree *tree, struct running *running, struct naming_queue *queue)
{
    struct heap *heap = allocate(1, sizeof *heap);
    *heap = (struct heap){tree, running->router, .levels.naming_queue = queue};
    intake_listen(&heap->intake, tree, running, queue);
    return heap;
}

static double parts_sum(struct memory_parts parts)
{
    return parts.anonymous_bytes + parts.file_bytes + parts.shmem_bytes;
}

static struct memory_parts parts_of(const struct process *process)
{
    const struct memory_estimate *memory = &process->memory;
    double file = fmin(memory->file_bytes, known_or(memory->status.values[METRIC_FILE_RSS], 0));
    double shmem = memory_estimate_shmem(memory);
    return (struct memory_parts){fmax(0, process->values[METRIC_MEMORY] - file - shmem), file,
                                 shmem};
}

/* It shows no memory while the kernel frees it, which takes seconds for a large process. What was
 * known before is kept for its last snapshot. */
static bool is_ending(const struct process *process)
{
    return process->values[METRIC_RSS] == 0 && process->holdings->last_rss_bytes > 0;
}

static struct ledger *ledger_of(const struct heap *heap, const struct process *process)
{
    const struct agent_program *program =
        map_pointer(&heap->router->by_pid, (uint64_t)process->pid);
    struct holdings *holdings = process->holdings;
    if (program && program_current_row(process, program->row) == process->program.row)
        holdings->token = program->token;
    program = holdings->token ? map_pointer(&heap->router->by_token, holdings->token) : NULL;
    return program ? program->ledger : NULL;
}

static void end_levels(struct heap *heap, const struct holdings *holdings)
{
    if (holdings->taken_s)
        levels_add(&heap->levels, (struct snapshot){.process = holdings->row, .is_end = true});
}

/* A new title starts a new row, with no levels. */
static struct holdings *holdings_of(struct heap *heap, struct process *process)
{
    if (!process->holdings)
        process->holdings = allocate(1, sizeof *process->holdings);
    struct holdings *holdings = process->holdings;
    if (holdings->row != process->program.row) {
        end_levels(heap, holdings);
        *holdings = (struct holdings){holdings->census, process->program.row, holdings->token};
    }
    return holdings;
}

static void write_snapshot(struct heap *heap, struct holdings *holdings,
                           struct shares_request request)
{
    struct snapshot snapshot = {heap->tree->now_s, holdings->row};
    request.rows = heap->levels.naming_queue->rows;
    shares_divide(&request, &snapshot.samples);
    levels_add(&heap->levels, snapshot);
    holdings->memory = request.memory;
    holdings->taken_s = heap->tree->now_s;
}

static void take_snapshot(struct heap *heap, const struct candidate *candidate)
{
    struct process *process = candidate->process;
    struct holdings *holdings = process->holdings;
    struct census *census = &holdings->census;
    if (is_ending(process)) {
        struct census nothing = {0};
        write_snapshot(heap, holdings, (struct shares_request){.census = &nothing});
        holdings->clock_s = process->clock_s;
        return;
    }
    struct shares_request request = {census, ledger_of(heap, process), .memory = candidate->memory};
    struct survey before = census->survey;
    enum census_result result =
        census_take(census, heap->tree, process, request.ledger, heap->levels.naming_queue);
    request.was_read = result == CENSUS_TAKEN;
    bool has_spiked = process->values[METRIC_SPIKE] > HEAP_SMALL_CHANGE * parts_sum(request.memory);
    if (has_spiked || result == CENSUS_OVERTAKEN)
        request.moment = SHARES_AT_HIGH;
    /* What the allocator keeps now was in use at the high. */
    struct census then = *census;
    if (has_spiked && request.was_read) {
        then.survey.pages[HEAP_KEPT] = before.pages[HEAP_KEPT];
        then.survey.has_ceiling = false;
        request.census = &then;
    }
    if (result == CENSUS_REFUSED) {
        recorder_warn(heap->tree->recorder, "heap-unreadable",
                      "the kernel does not show which pages of pid %d are resident, so its memory "
                      "is not attributed",
                      process->pid);
        then = (struct census){0};
        request = (struct shares_request){&then, .memory = request.memory};
    }
    write_snapshot(heap, holdings, request);
    holdings->clock_s = process->clock_s;
    /* After a guess, the next tick is to look again. */
    if (request.ledger)
        request.ledger->freed_bytes =
            request.moment == SHARES_AT_HIGH ? parts_sum(request.memory) : 0;
}

/* Files in /dev/shm that no process maps count in the tree's memory. They go to its eldest. */
static double unmapped_shared_bytes(const struct tree *tree, const union cell *row)
{
    double bytes = row[METRIC_MEMORY].number - row[METRIC_SPIKE].number;
    if (!tree->shared.objects.count)
        return 0;
    array_each (process, &tree->processes)
        bytes -= known_or((*process)->values[METRIC_MEMORY] - (*process)->values[METRIC_SPIKE], 0);
    return fmax(0, bytes);
}

static int most_changed_first(const void *left, const void *right)
{
    return COMPARE(((const struct candidate *)right)->change_bytes,
                   ((const struct candidate *)left)->change_bytes);
}

static void note_tick(struct holdings *holdings, const struct process *process)
{
    holdings->last_memory = parts_of(process);
    holdings->last_memory.anonymous_bytes -= process->values[METRIC_SPIKE];
    holdings->last_rss_bytes = process->values[METRIC_RSS];
    holdings->last_mark_bytes = process->values[METRIC_HIGH_WATER];
}

/* Returns their changes together. */
static double list_candidates(struct heap *heap, const union cell *row, candidate_array *out)
{
    double unmapped_bytes = unmapped_shared_bytes(heap->tree, row), total = 0;
    array_each (item, &heap->tree->processes) {
        struct process *process = *item;
        if (process->gone || process->program.row == NO_ROW ||
            isnan(process->values[METRIC_MEMORY]))
            continue;
        struct holdings *holdings = holdings_of(heap, process);
        struct ledger *ledger = ledger_of(heap, process);
        struct memory_parts now = parts_of(process), then = holdings->memory;
        if (ledger)
            ledger->is_final = is_ending(process);
        if (process_is_living(process) && !is_ending(process)) {
            note_tick(holdings, process);
            now.shmem_bytes += unmapped_bytes;
            unmapped_bytes = 0;
        }
        double freed_bytes = ledger && !ledger->is_final ? ledger->freed_bytes : 0;
        double change = fmax(fabs(now.anonymous_bytes - then.anonymous_bytes), freed_bytes) +
                        fabs(now.file_bytes - then.file_bytes) +
                        fabs(now.shmem_bytes - then.shmem_bytes);
        if (change > 0 || process->clock_s != holdings->clock_s)
            *array_push(out) = (struct candidate){process, now, change};
        total += change;
    }
    array_sort(out, most_changed_first);
    return total;
}

static bool is_due(const struct heap *heap, const struct candidate *candidate)
{
    double age_s = heap->tree->now_s - candidate->process->holdings->taken_s;
    if (candidate->change_bytes < SMALLEST_CHANGE_BYTES)
        return age_s >= ROUTINE_S;
    bool is_large = candidate->change_bytes > HEAP_LARGE_CHANGE * parts_sum(candidate->memory);
    return age_s >= (is_large ? SOON_S : HEAP_SECOND_S);
}

static void take_snapshots(struct heap *heap, struct heap_grant grant, const candidate_array *all,
                           double change_bytes, double memory_bytes)
{
    double start_s = clock_seconds(CLOCK_THREAD_CPUTIME_ID), spent_s = 0;
    double tolerated_bytes = HEAP_SMALL_CHANGE * memory_bytes;
    array_each (candidate, all) {
        double grown_bytes =
            parts_sum(candidate->memory) - parts_sum(candidate->process->holdings->memory);
        bool is_urgent = (grant.for_peak && change_bytes > tolerated_bytes) ||
                         (grant.for_growth && grown_bytes > tolerated_bytes);
        if (spent_s > grant.limit_s || !(is_urgent || (grant.for_any && is_due(heap, candidate))))
            continue;
        take_snapshot(heap, candidate);
        change_bytes -= candidate->change_bytes;
        heap->owes_flush |= is_urgent;
        spent_s = clock_seconds(CLOCK_THREAD_CPUTIME_ID) - start_s;
    }
    heap->budget.spent_s += spent_s;
    heap->budget.owes_peak &= change_bytes > tolerated_bytes;
}

static void warn_if_lost(const struct heap *heap)
{
    const struct ring *ring = heap->router->reader.ring;
    if (heap->intake.refused || (ring && ring->heap_lost))
        recorder_warn(heap->tree->recorder, "heap-lost",
                      "some reports of allocations were lost from %s on, so memory may be left "
                      "unattributed, or stay with a line that has freed it",
                      human_seconds(heap->tree->now_s).text);
}

void heap_tick(struct heap *heap, const union cell row[TREE_COLUMNS])
{
    candidate_array candidates = {0};
    double change_bytes = list_candidates(heap, row, &candidates);
    double memory_bytes = row[METRIC_MEMORY].number;
    heap->budget.rows = heap->levels.rows;
    heap->budget.most_processes = fmax(heap->budget.most_processes, row[TREE_PROCESSES].number);
    struct heap_grant grant =
        heap_budget_grant(&heap->budget, heap->tree->now_s, row[METRIC_CPU].number, memory_bytes);
    take_snapshots(heap, grant, &candidates, change_bytes, memory_bytes);
    array_free(&candidates);
    array_each (program, &heap->router->programs)
        ledger_end_tick((*program)->ledger);
    warn_if_lost(heap);
    heap_release(heap);
}

/* A program that grows until it exits or is killed leaves only the kernel's mark of its end. */
static void infer_last_snapshot(struct heap *heap, struct process *process)
{
    struct holdings *holdings = process->holdings;
    double mark_bytes = process->values[METRIC_HIGH_WATER];
    double peak_bytes = known_or(recorder_peak(heap->tree->recorder, METRIC_MEMORY), 0);
    struct shares_request request = {&holdings->census, ledger_of(heap, process),
                                     .memory = holdings->last_memory, .moment = SHARES_AT_HIGH};
    if (!(mark_bytes - holdings->last_mark_bytes > fmax(MIB, HEAP_SMALL_CHANGE * peak_bytes)))
        return;
    request.memory.anonymous_bytes += mark_bytes - holdings->last_rss_bytes;
    /* One that no tick saw may have had it all from its parent. */
    bool is_unseen = !holdings->last_mark_bytes;
    if (!is_unseen || (!process->program.forked && mark_bytes > peak_bytes / 2))
        write_snapshot(heap, holdings, request);
}

void heap_program_ended(struct heap *heap, struct process *process)
{
    if (process->program.row == NO_ROW)
        return;
    struct holdings *holdings = holdings_of(heap, process);
    infer_last_snapshot(heap, process);
    end_levels(heap, holdings);
    census_deinit(&holdings->census);
    free(holdings);
    process->holdings = NULL;
}

/* A kill for memory may take runprof too, so rows of growth do not wait for the usual flush. */
bool heap_release(struct heap *heap)
{
    bool is_all = levels_release(&heap->levels);
    if (heap->owes_flush && heap->levels.rows > heap->flushed_rows &&
        heap->tree->now_s - heap->flushed_s >= SOON_S) {
        recorder_flush(heap->tree->recorder);
        heap->flushed_s = heap->tree->now_s;
        heap->flushed_rows = heap->levels.rows;
        heap->owes_flush = !is_all;
    }
    return is_all;
}
