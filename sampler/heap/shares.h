/* Divides a process's memory among its holders, so that the shares add up to it. */
#pragma once

#include "sampler/heap/census.h"

typedef ARRAY(struct heap_sample) heap_sample_array;

/* A process's part of the tree's memory. */
struct memory_parts {
    double anonymous_bytes, file_bytes, shmem_bytes;
};

enum shares_moment {
    SHARES_AS_READ,
    /* The process has since let go of memory or ended. Its holders are those of the moment when it
     * had allocated the most, and the pages that nobody saw go to the blocks with room for them,
     * unless that leaves doubt. */
    SHARES_AT_HIGH,
};

struct shares_request {
    struct census *census;
    struct ledger *ledger; /* may be NULL */
    struct stack_rows *rows;
    struct memory_parts memory;
    enum shares_moment moment;
    bool was_read; /* just now, for the blocks that are still held */
};

/* Appends a sample for each stack, without its time and process. Stacks may still be unnamed. */
void shares_divide(const struct shares_request *request, heap_sample_array *out);
