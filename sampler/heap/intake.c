#include "sampler/heap/intake.h"

#include "sampler/heap/gaps.h"
#include "writer/heap_sample.h"

/* No processor gives a program higher addresses. */
#define ADDRESS_LIMIT (1ULL << 56)

static void on_started(void *context, struct agent_program *program,
                       const struct announcement *announcement)
{
    (void)context;
    program->ledger = allocate(1, sizeof *program->ledger);
    /* Copying a large ledger is wasted on a fork that has gone on to exec. */
    if (announcement->parent && !announcement->superseded)
        ledger_fork(program->ledger, announcement->parent->ledger);
    else
        program->ledger->is_incomplete = announcement->forked;
}

static void on_unloading(void *context, const struct agent_program *program)
{
    origins_unwind(&((struct intake *)context)->origins, program);
}

/* Its forks may still hold blocks that it allocated. */
static void on_forgotten(void *context, struct agent_program *program)
{
    ledger_deinit(program->ledger);
    free(program->ledger);
    on_unloading(context, program);
}

static bool is_range(const struct heap_block *block)
{
    return block->address < ADDRESS_LIMIT && block->length < ADDRESS_LIMIT - block->address;
}

static bool is_block(const struct heap_block *block)
{
    return is_range(block) && block->address && block->length && block->site < HEAP_SITES &&
           block->origin >= HEAP_MALLOC && block->origin <= HEAP_BRK && block->bytes &&
           block->bytes < ADDRESS_LIMIT;
}

static struct origin *origin_at(struct intake *intake, struct agent_program *program,
                                const struct record *record, uint16_t site)
{
    struct origin *known = map_pointer(&program->ledger->sites, site);
    bool has_stack = record_payload(record).left > sizeof(struct heap_block);
    if (known && !has_stack)
        return known;
    origin_release(known);
    struct stack_rows *rows = intake->origins.naming_queue->rows;
    struct origin *origin =
        has_stack ? origin_from_record(&intake->origins, program, record)
                  : origin_from_stack(stack_rows_marker(rows, heap_kind_marker(HEAP_ALLOCATED)));
    map_set_pointer(&program->ledger->sites, site, origin);
    return origin;
}

static bool take_begin(struct intake *intake, struct agent_program *program,
                       const struct record *record, const struct heap_block *told)
{
    if (!is_block(told))
        return false;
    struct block block = {.source = told->origin == HEAP_MALLOC ? BLOCK_MALLOC : BLOCK_MAPPING,
                          .origin = origin_at(intake, program, record, told->site),
                          .weight = (double)told->bytes / (double)told->length,
                          .sequence = record->sequence};
    return ledger_begin(program->ledger, told->address, told->address + told->length, block);
}

static bool take_end(struct ledger *ledger, const struct record *record,
                     const struct heap_block *told)
{
    if (told->origin == HEAP_MALLOC)
        ledger_free(ledger, told->address, record->sequence);
    else if (is_range(told))
        ledger_unmap(ledger, told->address, told->address + told->length, record->sequence);
    else
        return false;
    return true;
}

static void take_gap(struct tree *tree, const struct agent_program *program, uint32_t gap)
{
    struct ledger *ledger = program->ledger;
    const struct process *process = tree_find(tree, program->pid);
    const char *role =
        process && process->program.row == program->row ? process->program.role : NULL;
    AUTO_FREE char *message = gaps_describe(gap, program->stood_down, role);
    if (message)
        recorder_warn_about(tree->recorder, "heap-missing", role ? role : "", "%s", message);
    if (gap == HEAP_GAP_STOOD_DOWN) {
        ledger_deinit(ledger);
        ledger->is_closed = true;
    }
    ledger->is_incomplete = true;
}

static void on_record(void *context, struct agent_program *program, const struct record *record)
{
    struct intake *intake = context;
    struct ledger *ledger = program->ledger;
    struct cursor in = record_payload(record);
    struct heap_block told;
    if (record->kind == RECORD_HEAP_GAP)
        take_gap(intake->tree, program, record->detail);
    if (record->kind == RECORD_HEAP_GAP || ledger->is_closed)
        return;
    bool is_taken = cursor_read(&in, &told, sizeof told) &&
                    (record->kind == RECORD_HEAP_BEGIN ? take_begin(intake, program, record, &told)
                                                       : take_end(ledger, record, &told));
    intake->refused += !is_taken;
    ledger->is_incomplete |= !is_taken || told.lost;
}

void intake_listen(struct intake *intake, struct tree *tree, struct running *running,
                   struct naming_queue *queue)
{
    *intake = (struct intake){.origins = {running, queue}, .tree = tree};
    running->router->heap =
        (struct heap_listener){intake, on_started, on_record, on_unloading, on_forgotten};
}
