#include "writer/heap_sample.h"

#include <math.h>

const char *heap_kind_marker(enum heap_kind kind)
{
    static const char *const markers[HEAP_KINDS] = {
        [HEAP_ALLOCATED] = "[allocated, with no stack]",
        [HEAP_STATIC] = "[other static data]",
        [HEAP_THREAD_STACKS] = "[thread stacks]",
        [HEAP_MAPPED_FILES] = "[code and mapped files]",
        [HEAP_SHARED] = "[shared memory]",
        [HEAP_KEPT] = "[freed, kept by the allocator]",
        [HEAP_UNATTRIBUTED] = "[not attributed]",
    };
    return markers[kind];
}

void heap_sample_to_row(const struct heap_sample *sample, union cell row[HEAP_SAMPLE_COLUMNS])
{
    row[HEAP_SAMPLE_TIME].number = sample->time_s;
    row[HEAP_SAMPLE_PROCESS].number = (double)sample->process;
    row[HEAP_SAMPLE_STACK].number = (double)sample->stack;
    row[HEAP_SAMPLE_KIND].number = sample->kind;
    row[HEAP_SAMPLE_RESIDENT].number = sample->resident_bytes;
    row[HEAP_SAMPLE_ALLOCATED].number = sample->allocated_bytes;
    row[HEAP_SAMPLE_ESTIMATED].number = sample->estimated_bytes;
    row[HEAP_SAMPLE_BLOCKS].number = sample->sampled_blocks;
}

static bool is_amount(double value)
{
    return value >= 0 && value < 0x1p62;
}

static double amount_or(union cell cell, double otherwise)
{
    return is_amount(cell.number) ? cell.number : otherwise;
}

bool heap_sample_from_row(const union cell *row, size_t stack_count, struct heap_sample *out)
{
    long kind = row_number(row[HEAP_SAMPLE_KIND], HEAP_KINDS);
    *out = (struct heap_sample){
        .time_s = row[HEAP_SAMPLE_TIME].number,
        .process = cell_integer(row[HEAP_SAMPLE_PROCESS]),
        .stack = row_number(row[HEAP_SAMPLE_STACK], stack_count),
        .kind = kind == NO_ROW ? HEAP_UNATTRIBUTED : (enum heap_kind)kind,
        .resident_bytes = row[HEAP_SAMPLE_RESIDENT].number,
        .allocated_bytes = amount_or(row[HEAP_SAMPLE_ALLOCATED], NAN),
        .estimated_bytes = amount_or(row[HEAP_SAMPLE_ESTIMATED], 0),
        .sampled_blocks = amount_or(row[HEAP_SAMPLE_BLOCKS], 0),
    };
    return out->stack != NO_ROW && out->process != NO_ROW && isfinite(out->time_s) &&
           is_amount(out->resident_bytes);
}
