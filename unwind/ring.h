/* The memory that the agent in each of the job's processes shares with the sampler.
 *
 * A record takes adjacent blocks within one 64-block word. A writer claims them in `used` with one
 * compare-and-swap and publishes the first in `ready`; the reader copies the record and gives them
 * back. No writer ever waits, and one that dies midway costs only its own blocks. The lowest free
 * blocks are always taken, so few pages are ever touched and the job's RSS hardly grows.
 *
 * The job can overwrite any of this, so the reader trusts none of it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "proc/ring_name.h"
#include "unwind/arch/arch.h"
#include "unwind/heap_records.h"
#include "unwind/runtime.h"

/* "PATH KEY PASSWORD DOOR": the ring's path in /proc, two numbers in hexadecimal, and the name of
 * the socket at which a process in a container asks for the ring. The last two may be missing. */
#define RING_VARIABLE "RUNPROF_RING"
/* How many seccomp filters the sampler has, and has tried our calls under. Unset for none. */
#define FILTERS_VARIABLE "RUNPROF_FILTERS"
#define AGENT_STEM "librunprof-agent"
#define AGENT_NAME AGENT_STEM ".so"
#define SHIELDED_AGENT_NAME AGENT_STEM "-shielded.so"
#define HEAP_AGENT_NAME AGENT_STEM "-heap.so"
#define SHIELDED_HEAP_AGENT_NAME AGENT_STEM "-heap-shielded.so"
#define OPERATOR_NEW_NAME AGENT_STEM "-new.so"
#define RING_MAGIC 0x32474e4952505552U

enum {
    RING_BLOCK_BYTES = 8192,
    RING_WORD_BYTES = 64 * RING_BLOCK_BYTES,
    /* Under --heap, this many words after the first hold notes, and no records. */
    RING_NOTE_WORDS = 2,
    RING_NOTE_GROUPS = 127,
    RING_BUCKETS = 256,
    RING_RUNTIME_SLOTS = 127,
    RING_SHORTEST_PERIOD_US = 500,
    STACK_COPY_LIMIT_BYTES = 128 << 10,
    BUILD_ID_LIMIT_BYTES = 32,
    DOOR_NAME_BYTES = 107,
};

struct ring {
    uint64_t magic, key; /* `key` is repeated in RING_VARIABLE */
    /* The CPU time between a thread's samples, or 0 for none. The sampler changes it as the run
     * ages, and each thread follows at its next sample. */
    _Atomic uint32_t period_us;
    uint32_t words;
    int32_t reader;
    _Atomic uint32_t closed;
    uint32_t may_read_memory; /* process_vm_readv does not kill its caller */
    uint32_t follows_heap, note_words;
    _Atomic uint32_t clock_ms;   /* as of the sampler's last look */
    _Atomic uint64_t fork_place; /* the sequence kept for a hello that is still to come, or 0 */
    _Atomic uint64_t sequence, dropped, handler_ns, heap_lost;
    /* Counts, by pid modulo their number, the calls that may unmap code: dlclose and exec. */
    _Atomic uint32_t unloads[RING_BUCKETS];
    /* How the sampler tells an agent where its interpreters are, by token modulo their number. */
    struct runtime_slot {
        _Atomic uint64_t token;
        struct runtimes runtimes;
    } runtime_slots[RING_RUNTIME_SLOTS];
    struct word_state {
        _Atomic uint64_t used, ready;
    } states[]; /* one for each word; the blocks follow */
};

/* A word of notes. Each is claimed and published as a block is. */
struct note_word {
    struct word_state states[RING_NOTE_GROUPS];
    _Alignas(64) struct heap_note notes[RING_NOTE_GROUPS][64];
};

_Static_assert(sizeof(struct note_word) <= RING_WORD_BYTES, "the notes outgrew their word");

/* The blocks that one process has mapped. It keeps this in memory of its own. */
struct ring_blocks {
    char *start;
    uint32_t words;
};

/* A process's ids in the sampler's pid namespace. A knock at the door is the password and a socket;
 * the answer, on that socket, is this and the ring's descriptor. */
struct outer_ids {
    int32_t pid, parent_pid;
};

/* The control part of a message that carries one descriptor. */
struct descriptor_message {
    size_t length;
    int level, type, descriptor, padding;
};

_Static_assert(sizeof(struct descriptor_message) == CMSG_SPACE(sizeof(int)), "not a cmsghdr");

static inline struct descriptor_message descriptor_message_of(int descriptor)
{
    return (struct descriptor_message){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS, descriptor};
}

enum record_kind {
    RECORD_HELLO = 1,
    RECORD_MODULES,
    RECORD_SAMPLE,
    RECORD_STOOD_DOWN,
    RECORD_USAGE,
    RECORD_REAPED,
    RECORD_HEAP_BEGIN, /* these three are in heap_records.h */
    RECORD_HEAP_END,
    RECORD_HEAP_GAP,
};

struct record {
    uint32_t length; /* with this header */
    uint32_t kind;
    uint64_t sequence;
    uint64_t token; /* names one program in one process */
    uint64_t time_ns;
    int32_t pid; /* as the sampler knows it */
    int32_t tid; /* as the thread knows it, until the router has translated it */
    /* Rises by two for each dlclose, and is odd during one. */
    uint32_t generation;
    uint32_t detail; /* a sample's number of periods, or the reason for standing down */
};

/* The words of the command line follow. */
struct hello {
    uint64_t parent_token; /* after a fork; 0 after an exec */
    uint64_t stack_start;
    int32_t parent_pid;
    int32_t inner_pid; /* in a pid namespace of its own; otherwise 0 */
};

/* RECORD_MODULES is a list of these, each followed by its path and a NUL. */
struct loaded_module {
    uint64_t start, end, bias;
    uint32_t build_id_length;
    unsigned char build_id[BUILD_ID_LIMIT_BYTES + 4];
};

/* The stack starts in the agent, none of whose frames belong in it. */
enum { CALLEE_HIDDEN = 1 };

/* Each interpreter's stack follows, and then the copy of the native one. */
struct sample {
    uint64_t registers[REGISTER_COUNT];
    uint64_t stack_address;
    uint64_t runtimes_key; /* as the agent knew it */
    struct {
        uint32_t length, status;
    } interpreted[RUNTIME_COUNT];
    uint32_t stack_length;
    uint32_t period_us; /* times the record's `detail`, the CPU time that it stands for */
    /* The function that the time was spent in, if the shield held the sample back. Or
     * CALLEE_HIDDEN. */
    uint64_t shielded_callee;
    uint32_t file_entry; /* in the table of files, or 0 */
    uint32_t file_flags; /* of `enum stack_flag` */
};

/* What a process has used, as its program ends. The text of its `io` and `status` follows, or only
 * NULs. */
struct usage_report {
    struct rusage own, children;
    uint64_t exits; /* rather than calls exec */
};

/* A child has been reaped. */
struct reaped_report {
    struct rusage child;    /* with its descendants'; all zero if unknown */
    struct rusage children; /* all that the sender has reaped so far */
    int64_t pid;            /* as the sender knows it */
};

enum stand_down_reason {
    STOOD_DOWN_SIGNAL = 1,
    STOOD_DOWN_SECCOMP,
    STOOD_DOWN_TIMER,
    STOOD_DOWN_SANITIZER,
    STOOD_DOWN_LOCKING,
    STOOD_DOWN_LIMIT,
    STOOD_DOWN_SIGNAL_STACK,
};

static inline size_t ring_header_bytes(uint32_t words)
{
    size_t bytes = sizeof(struct ring) + words * sizeof(struct word_state);
    /* Whole pages, so that a process can unmap some of the words. */
    size_t unit = RING_BLOCK_BYTES > (int)ARCH_LARGEST_PAGE_BYTES ? RING_BLOCK_BYTES
                                                                  : ARCH_LARGEST_PAGE_BYTES;
    return (bytes + unit - 1) / unit * unit;
}

static inline size_t ring_bytes(uint32_t words)
{
    return ring_header_bytes(words) + (size_t)words * RING_WORD_BYTES;
}

/* How many of the words to map under a limit on address space: 1/256 of it, but at least one. */
static inline uint32_t ring_words_within(uint64_t limit_bytes, uint32_t words)
{
    uint64_t affordable = limit_bytes / 256 / RING_WORD_BYTES;
    if (affordable >= words)
        return words;
    return affordable ? (uint32_t)affordable : 1;
}

static inline struct record *ring_block(struct ring_blocks blocks, size_t block)
{
    return (struct record *)(blocks.start + block * RING_BLOCK_BYTES);
}

/* The bits of a record that starts at its word's first block. `length` is 1 to RING_WORD_BYTES. */
static inline uint64_t ring_bits(size_t length)
{
    return ~(uint64_t)0 >> (64 - (length + RING_BLOCK_BYTES - 1) / RING_BLOCK_BYTES);
}

/* NULL if there is no room. */
static inline struct record *ring_claim(struct ring *ring, struct ring_blocks blocks, size_t length)
{
    for (uint32_t word = 0; length <= RING_WORD_BYTES && word < blocks.words; word++) {
        uint64_t used = atomic_load_explicit(&ring->states[word].used, memory_order_relaxed);
        uint64_t bits = ring_bits(length);
        for (unsigned shift = 0; ~used; shift++, bits <<= 1) {
            while (!(used & bits)) {
                if (!atomic_compare_exchange_weak(&ring->states[word].used, &used, used | bits))
                    continue;
                struct record *record = ring_block(blocks, (size_t)word * 64 + shift);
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

static inline void ring_publish_at(struct ring *ring, struct ring_blocks blocks,
                                   struct record *record, uint64_t sequence)
{
    size_t block = (size_t)((char *)record - blocks.start) / RING_BLOCK_BYTES;
    record->sequence = sequence;
    ring->states[block / 64].ready |= (uint64_t)1 << block % 64;
}

static inline void ring_publish(struct ring *ring, struct ring_blocks blocks, struct record *record)
{
    ring_publish_at(ring, blocks, record, ring->sequence++);
}

static inline struct note_word *ring_note_word(struct ring_blocks blocks, uint32_t index)
{
    return (struct note_word *)(blocks.start + (size_t)(index + 1) * RING_WORD_BYTES);
}

/* False if there is no room. */
static inline bool ring_add_note(struct ring *ring, struct ring_blocks blocks,
                                 const struct heap_note *note)
{
    for (uint32_t index = 0; index < ring->note_words && index + 1 < blocks.words; index++) {
        struct note_word *word = ring_note_word(blocks, index);
        for (int group = 0; group < RING_NOTE_GROUPS; group++) {
            struct word_state *state = &word->states[group];
            for (uint64_t used = state->used; ~used;) {
                int slot = __builtin_ctzll(~used);
                if (!atomic_compare_exchange_weak(&state->used, &used, used | (uint64_t)1 << slot))
                    continue;
                word->notes[group][slot] = *note;
                state->ready |= (uint64_t)1 << slot;
                return true;
            }
        }
    }
    return false;
}
