/* The memory that the agent in each of the job's processes shares with the sampler.
 *
 * A record takes adjacent blocks within one 64-block word. A writer claims them in `used` with one
 * compare-and-swap and publishes the first in `ready`; the reader copies the record and gives them
 * back. No writer ever waits, and one that dies midway costs only its own blocks. The lowest free
 * blocks are always taken, so few pages are ever touched and the job's RSS hardly grows.
 *
 * The job can overwrite any of this, so the reader trusts none of it. */
#pragma once

#include "unwind/python/layout.h"
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RING_VARIABLE "RUNPROF_RING"
#define RING_NAME "runprof-ring"
#define AGENT_NAME "librunprof-agent.so"
#define RING_MAGIC 0x31474e4952505552U

enum {
    RING_BLOCK_BYTES = 8192,
    RING_WORD_BYTES = 64 * RING_BLOCK_BYTES,
    RING_WORD_LIMIT = 256,
    RING_BUCKETS = 256,
    RING_OFFERS = 127,
    RING_HEADER_BYTES = 4 * RING_BLOCK_BYTES,
    STACK_COPY_LIMIT_BYTES = 128 << 10,
    BUILD_ID_LIMIT_BYTES = 32,
    /* x86-64's general registers in DWARF's order, and then the instruction pointer. */
    REGISTER_FRAME = 6,
    REGISTER_STACK = 7,
    REGISTER_INSTRUCTION = 16,
    REGISTER_COUNT = 17,
};

struct ring {
    uint64_t magic, key; /* `key` is repeated in RING_VARIABLE, after the path and a space */
    uint64_t period_ns;
    uint32_t words;
    int32_t reader;
    _Atomic uint32_t closed;
    uint32_t may_read_memory; /* process_vm_readv does not kill its caller */
    _Atomic uint64_t sequence, dropped, handler_ns;
    /* Counts, by pid modulo their number, the calls that may unmap code: dlclose and exec. */
    _Atomic uint32_t unloads[RING_BUCKETS];
    _Atomic uint64_t used[RING_WORD_LIMIT], ready[RING_WORD_LIMIT];
    /* How the sampler tells an agent where its Python is, by token modulo their number. */
    struct offer {
        _Atomic uint64_t token;
        struct python python;
    } offers[RING_OFFERS];
};

_Static_assert(sizeof(struct ring) <= RING_HEADER_BYTES, "the header overlaps the blocks");

enum record_kind { RECORD_HELLO = 1, RECORD_MODULES, RECORD_SAMPLE, RECORD_STOOD_DOWN };

struct record {
    uint32_t length; /* with this header */
    uint32_t kind;
    uint64_t sequence;
    uint64_t token; /* names one program in one process */
    uint64_t time_ns;
    int32_t pid, tid;
    /* Rises by two for each dlclose, and is odd during one. */
    uint32_t generation;
    uint32_t detail; /* a sample's number of periods, or the reason for standing down */
};

/* The words of the command line follow. */
struct hello {
    uint64_t parent_token; /* after a fork; 0 after an exec */
    uint64_t stack_start;
    int32_t parent_pid, unused;
};

/* RECORD_MODULES is a list of these, each followed by its path and a NUL. */
struct loaded_module {
    uint64_t start, end, bias;
    uint32_t build_id_length;
    unsigned char build_id[BUILD_ID_LIMIT_BYTES + 4];
};

/* The Python stack follows, and then the copy of the native one. */
struct sample {
    uint64_t registers[REGISTER_COUNT];
    uint64_t stack_address;
    uint64_t python_runtime; /* as the agent knew it */
    uint32_t stack_length, python_length, python_status, unused;
};

enum stand_down_reason {
    STOOD_DOWN_SIGNAL = 1,
    STOOD_DOWN_SECCOMP,
    STOOD_DOWN_TIMER,
    STOOD_DOWN_SANITIZER,
    STOOD_DOWN_LOCKING,
};

static inline size_t ring_bytes(uint32_t words)
{
    return RING_HEADER_BYTES + (size_t)words * RING_WORD_BYTES;
}

static inline struct record *ring_block(struct ring *ring, size_t block)
{
    return (struct record *)((char *)ring + RING_HEADER_BYTES + block * RING_BLOCK_BYTES);
}

/* The bits of a record that starts at its word's first block. `length` is 1 to RING_WORD_BYTES. */
static inline uint64_t ring_bits(size_t length)
{
    return ~(uint64_t)0 >> (64 - (length + RING_BLOCK_BYTES - 1) / RING_BLOCK_BYTES);
}

/* NULL if there is no room. */
static inline struct record *ring_claim(struct ring *ring, uint32_t words, size_t length)
{
    for (uint32_t word = 0; length <= RING_WORD_BYTES && word < words; word++) {
        uint64_t used = atomic_load_explicit(&ring->used[word], memory_order_relaxed);
        uint64_t bits = ring_bits(length);
        for (unsigned shift = 0; ~used; shift++, bits <<= 1) {
            while (!(used & bits)) {
                if (!atomic_compare_exchange_weak(&ring->used[word], &used, used | bits))
                    continue;
                struct record *record = ring_block(ring, word * 64 + shift);
                record->length = (uint32_t)length;
                return record;
            }
            if (bits >> 63)
                break;
        }
    }
    ring->dropped++;
    return NULL;
}

static inline void ring_publish(struct ring *ring, struct record *record)
{
    size_t block = (size_t)((char *)record - (char *)ring_block(ring, 0)) / RING_BLOCK_BYTES;
    record->sequence = ring->sequence++;
    ring->ready[block / 64] |= (uint64_t)1 << block % 64;
}
