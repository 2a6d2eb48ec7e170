/* The part of the agent that only --heap preloads. It stands in front of the allocator, chooses a
 * few blocks, and tells the sampler when each begins and ends (unwind/heap_records.h).
 *
 * Nothing here takes a lock, allocates or changes errno, so it is as safe as the allocator itself
 * in a signal handler and around a fork. */
#pragma once

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "unwind/agent/agent.h"

#pragma GCC visibility push(hidden)

#define USUALLY(condition) __builtin_expect(!!(condition), 1)
#define SLOW_PATH __attribute__((noinline))

/* Where the job called us from. */
struct call_site {
    uintptr_t caller, stack_pointer;
};
#define CALL_SITE                                                                   \
    ((struct call_site){arch_plain_address((uintptr_t)__builtin_return_address(0)), \
                        (uintptr_t)__builtin_dwarf_cfa()})

static inline uint64_t heap_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

/* allocator.c. The functions that we stand in front of. Each can be called at any time. */
extern struct allocator {
    __typeof__(malloc) *malloc, *valloc, *pvalloc;
    __typeof__(free) *free;
    __typeof__(calloc) *calloc;
    __typeof__(realloc) *realloc;
    __typeof__(memalign) *memalign, *aligned_alloc;
    __typeof__(posix_memalign) *posix_memalign;
    __typeof__(mmap) *mmap;
    __typeof__(munmap) *munmap;
    void *(*mremap)(void *, size_t, size_t, int, ...);
    __typeof__(brk) *brk;
    __typeof__(sbrk) *sbrk;
} allocator;
/* False while this thread is already looking for them. */
bool allocator_find(void);
/* What dlsym was given meanwhile is ours, and is never freed. */
bool allocator_is_early(const void *block);
void *allocator_move_early(void *block, size_t length);

/* start.c */
extern enum heap_state { HEAP_NOT_STARTED, HEAP_ON, HEAP_OFF } heap_state;
void heap_report_gap(enum heap_gap gap); /* once for each program and cause */

/* code.c. The code that was loaded at the start. */
extern struct code_range {
    uintptr_t start, length;
    bool is_allocator;
} program_code;
void code_find(void);
const struct code_range *code_at(uintptr_t address);
bool code_is_allocator(uintptr_t address);

/* choice.c */
extern THREAD_LOCAL struct countdown {
    size_t left_bytes; /* until the next point */
    size_t rest_bytes; /* from there to the end of its stretch */
    uint64_t random;
} heap_countdown;

/* The fast path: whether the block is certain not to be chosen. If not, call choice_make. */
static inline bool choice_passes(size_t length)
{
    size_t left_bytes = heap_countdown.left_bytes;
    if (!USUALLY(length < left_bytes))
        return false;
    heap_countdown.left_bytes = left_bytes - length;
    return true;
}

struct choice {
    uint64_t bytes; /* that the block stands for; 0 if it is not chosen */
    uint32_t site;
};
struct choice choice_make(size_t length, struct call_site from);
void choice_note_end(uint32_t site);
void choice_note_capture(uint32_t site);
/* Whether captures of large blocks are still too few to be worth saving. */
bool choice_has_captures_to_spare(void);

/* followed.c. The chosen blocks that have not ended, by address. */
enum { FOLLOWED_MARKS = 1 << 16, MARKS_PER_WORD = 32 };
/* A bit for each mark, which is set while a block has it. Small enough to stay in the nearest
 * cache. */
extern _Atomic uint64_t followed_marks[FOLLOWED_MARKS / MARKS_PER_WORD];

/* Neighbouring blocks have neighbouring marks. */
static inline size_t followed_mark(uintptr_t address)
{
    return (uint16_t)(address >> 4 ^ address >> 20);
}

/* The fast path. */
static inline bool followed_is_ruled_out(const void *block)
{
    size_t mark = followed_mark((uintptr_t)block);
    uint32_t word = (uint32_t)atomic_load_explicit(&followed_marks[mark / MARKS_PER_WORD],
                                                   memory_order_relaxed);
    return USUALLY(!(word >> mark % MARKS_PER_WORD & 1));
}

/* Keeps an address off the fast path, without following it. */
void followed_set_mark(uintptr_t address);

struct followed {
    uint16_t site;
    uint16_t size_class; /* 0 unless it stands for itself alone */
};
bool followed_add(uintptr_t address, struct followed block);
bool followed_remove(uintptr_t address, struct followed *out);

/* Lengths within 3% of each other. Never 0. */
static inline uint16_t followed_size_class(size_t length)
{
    int octave = 63 - __builtin_clzll(length | 32);
    return (uint16_t)(octave << 5 | (length >> (octave - 5) & 31));
}

/* send.c */
/* Follows a chosen block under `key`, if that is not 0. Returns whether the sampler was told. */
bool send_beginning(struct heap_block block, uintptr_t key, uint32_t site, struct call_site from);
/* A call that may fail keeps a place in the order of records before it, and sends the end after. */
enum { PLACE_NOW = 0 };
uint64_t send_keep_place(void);
void send_end(enum heap_origin origin, uintptr_t address, size_t length, uint64_t place);

/* fingerprint.c. Equal for two calls whose stacks are all but certainly the same. */
uint64_t fingerprint_take(struct call_site from);

#pragma GCC visibility pop
