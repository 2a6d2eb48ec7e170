/* What one stack holds in one process: a row of heap samples, for those who write it and those who
 * read it. It is a level, which lasts until the next row for that process and stack, or until the
 * process ends or calls exec. Rows are written in order of time, and those of one look at a process
 * share their time. After each look, the process's levels add up to its memory. */
#pragma once

#include <stdbool.h>

#include "writer/schema.h"

/* Stored values: never renumber them. But for the first, the stack is one frame: a native one with
 * the symbol's name and module for a static array, and otherwise the kind's marker. */
enum heap_kind {
    HEAP_ALLOCATED, /* by the stack, with malloc and its family, mmap or brk */
    HEAP_STATIC,
    HEAP_THREAD_STACKS,
    HEAP_MAPPED_FILES,
    HEAP_SHARED,
    HEAP_KEPT, /* by the allocator, after it was freed */
    HEAP_UNATTRIBUTED,
    HEAP_KINDS,
};

struct heap_sample {
    double time_s;
    long process, stack; /* rows of those tables */
    enum heap_kind kind;
    double resident_bytes;  /* pages shared after a fork are divided among their holders */
    double allocated_bytes; /* unknown where nothing was asked for */
    /* The part of `resident_bytes` that is scaled up from blocks taken by chance, and how many
     * those are. Both are 0 if every block was taken for certain. */
    double estimated_bytes, sampled_blocks;
};

/* The name of the marker frame for a kind that has one, such as "[thread stacks]". */
const char *heap_kind_marker(enum heap_kind kind);

void heap_sample_to_row(const struct heap_sample *sample, union cell row[HEAP_SAMPLE_COLUMNS]);
/* False for a row that only a damaged file can hold, such as one whose stack is not among the
 * `stack_count` known. The caller must check `process` against its table. */
bool heap_sample_from_row(const union cell *row, size_t stack_count, struct heap_sample *out);
