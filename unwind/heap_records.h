/* What the agent tells the sampler under --heap: blocks of memory as they begin and end.
 *
 * Records are in the order of the calls when sorted by `sequence`: an end is sent before the
 * memory is given back, and a beginning after it was got. A forked child holds what its parent
 * held at the child's RECORD_HELLO, and sends the ends of those blocks under its own token. After
 * an exec there are none. realloc and mremap are an end and then a beginning.
 *
 * Of mappings, only private anonymous ones are blocks, and not those that malloc makes for itself.
 * Records without a stack travel as notes (ring.h), which the ring's reader turns into records. */
#pragma once

#include <stdint.h>
#include <string.h>

enum {
    /* A block of this length or more is always sent, and stands for itself alone; unless its call
     * site makes and frees many hundreds of them a second. */
    HEAP_LARGE_BYTES = 1 << 20,
    HEAP_SITES = 4096,
};

enum heap_origin { HEAP_MALLOC = 1, HEAP_MMAP, HEAP_BRK };

/* RECORD_HEAP_BEGIN is this, and then all that a RECORD_SAMPLE has, from `struct sample` on. If
 * nothing follows, the stack is that of the program's last record with a stack and the same `site`.
 * A block that overlaps older ones of its origin has replaced them.
 *
 * RECORD_HEAP_END is this alone. For HEAP_MALLOC it ends the block at `address`. Otherwise it ends
 * whatever part of any HEAP_MMAP or HEAP_BRK block lies in the range, which may be nothing; what is
 * left of a block keeps its ratio of `bytes` to `length`. */
struct heap_block {
    uint64_t address, length;
    /* The allocated bytes that it stands for, an unbiased estimate: at least `length`. */
    uint64_t bytes;
    uint16_t origin;
    uint16_t site; /* below HEAP_SITES */
    /* How many of this process's heap records have found no room so far. `heap_lost` in the ring
     * counts those of the whole job. */
    uint32_t lost;
};

/* Such a record in 64 bytes. */
struct heap_note {
    uint64_t sequence, token, time_ns;
    int32_t pid;
    uint32_t kind;
    struct heap_block block;
};

/* The `detail` of RECORD_HEAP_GAP: why some of a process's blocks are not followed. */
enum heap_gap {
    /* No block is sent. */
    HEAP_GAP_OWN_ALLOCATOR = 1, /* the program has a malloc of its own */
    HEAP_GAP_EARLIER_ALLOCATOR, /* one was preloaded ahead of the agent */
    HEAP_GAP_SANITIZER,
    /* Ends are no longer sent either, so what is known of the process is stale from here on. A
     * RECORD_STOOD_DOWN has just given the reason. */
    HEAP_GAP_STOOD_DOWN,
    /* The other blocks are still followed. */
    HEAP_GAP_OWN_NEW, /* C++'s new does not go through malloc */
    HEAP_GAP_CROWDED, /* too many blocks are being followed */
};

/* The first entry of a list as in LD_PRELOAD that is one of the common replacements for malloc,
 * which all bring a C++ new; or NULL. */
static inline const char *heap_listed_allocator(const char *list)
{
    static const char *const stems[] = {"libjemalloc", "libtcmalloc", "libmimalloc",
                                        "libtbbmalloc"};
    for (const char *end; *list; list = end + (*end != '\0')) {
        const char *name = end = list + strcspn(list, ": ");
        while (name > list && name[-1] != '/')
            name--;
        for (size_t i = 0; i < sizeof stems / sizeof *stems; i++)
            if (strncmp(name, stems[i], strlen(stems[i])) == 0)
                return list;
    }
    return NULL;
}
