/* The sampler's end of the ring. */
#pragma once

#include "proc/base/array.h"
#include "proc/base/error.h"
#include "unwind/file_table.h"
#include "unwind/ring.h"

typedef ARRAY(struct record *) record_array;

struct ring_reader {
    struct ring *ring;
    struct ring_blocks blocks;
    int descriptor;
    char *address;            /* the value of RING_VARIABLE */
    struct file_table *files; /* NULL if a limit leaves no room for it */
    bool follows_heap, is_closed;
    uint32_t note_words;
    record_array held; /* until the next take */
};

/* A number that other users cannot guess. */
uint64_t ring_reader_secret(void);
/* The ring is a file with no name, which only the same user can reach, through our descriptor. */
MUST_CHECK struct error *ring_reader_init(struct ring_reader *reader, double cores);
/* Asks for the records of heap_records.h. Call it before any agent starts. */
void ring_reader_follow_heap(struct ring_reader *reader);
void ring_reader_deinit(struct ring_reader *reader);
/* The CPU time between a thread's samples. Until it is set, agents take none. */
void ring_reader_set_period(struct ring_reader *reader, double period_s);
/* Appends allocated copies of the published records, in order. Only their lengths are checked. */
void ring_reader_take(struct ring_reader *reader, record_array *out);
/* Tells the agents to go quiet. */
void ring_reader_close(struct ring_reader *reader);
