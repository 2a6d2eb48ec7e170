/* malloc and its relatives. Nearly every call is a test and a jump to the allocator. */
#include <errno.h>

#include "unwind/agent/heap/heap.h"

static void *begin(void *block, size_t length, struct call_site from)
{
    struct choice choice = block ? choice_make(length, from) : (struct choice){0};
    if (choice.bytes && !allocator_is_early(block))
        send_beginning((struct heap_block){(uintptr_t)block, length, choice.bytes, HEAP_MALLOC},
                       (uintptr_t)block, choice.site, from);
    return block;
}

/* Once we have stood down, no frame of ours lies between the job and its allocator. */
static bool is_off(void)
{
    if (heap_state == HEAP_OFF)
        heap_countdown.left_bytes = SIZE_MAX;
    return heap_state != HEAP_ON;
}

#define UNPACK(...) __VA_ARGS__
#define ALLOCATING(name, parameters, arguments, length)                          \
    static SLOW_PATH void *slow_##name(UNPACK parameters, struct call_site from) \
    {                                                                            \
        if (is_off())                                                            \
            return allocator.name arguments;                                     \
        return begin(allocator.name arguments, length, from);                    \
    }                                                                            \
    INTERPOSE(void *, name, parameters)                                          \
    {                                                                            \
        if (choice_passes(length))                                               \
            return allocator.name arguments;                                     \
        return slow_##name(UNPACK arguments, CALL_SITE);                         \
    }

// clang-format off
ALLOCATING(malloc, (size_t length), (length), length)
/* A product that overflows is refused by the allocator. */
ALLOCATING(calloc, (size_t count, size_t each), (count, each), count * each)
ALLOCATING(memalign, (size_t alignment, size_t length), (alignment, length), length)
ALLOCATING(aligned_alloc, (size_t alignment, size_t length), (alignment, length), length)
ALLOCATING(valloc, (size_t length), (length), length)
ALLOCATING(pvalloc, (size_t length), (length), length)
// clang-format on

INTERPOSE(int, posix_memalign, (void **out, size_t alignment, size_t length))
{
    if (choice_passes(length) || is_off())
        return allocator.posix_memalign(out, alignment, length);
    int result = allocator.posix_memalign(out, alignment, length);
    if (result == 0)
        begin(*out, length, CALL_SITE);
    return result;
}

static SLOW_PATH void end(void *block)
{
    struct followed entry;
    if (followed_remove((uintptr_t)block, &entry)) {
        choice_note_end(entry.site);
        send_end(HEAP_MALLOC, (uintptr_t)block, 0, PLACE_NOW);
    }
}

static SLOW_PATH void slow_free(void *block)
{
    if (allocator_is_early(block))
        return;
    end(block);
    allocator.free(block);
}

INTERPOSE(void, free, (void *block))
{
    if (followed_is_ruled_out(block))
        allocator.free(block);
    else
        slow_free(block);
}

static SLOW_PATH void *slow_realloc(void *old, size_t length, struct call_site from)
{
    if (allocator_is_early(old))
        return allocator_move_early(old, length);
    if (is_off())
        return allocator.realloc(old, length);
    /* Before the call, after which the address may be another thread's. */
    uintptr_t address = (uintptr_t)old;
    struct followed entry;
    bool was_followed = followed_remove(address, &entry);
    uint64_t place = was_followed ? send_keep_place() : PLACE_NOW;
    void *block = allocator.realloc(old, length);
    if (was_followed) {
        /* A buffer that creeps up a few bytes at a time would otherwise look like churn. */
        bool is_as_it_was =
            block ? (uintptr_t)block == address && entry.size_class == followed_size_class(length)
                  : length != 0;
        if (is_as_it_was && followed_add(address, entry))
            return block;
        choice_note_end(entry.site);
        send_end(HEAP_MALLOC, address, 0, place);
    }
    return begin(block, length, from);
}

INTERPOSE(void *, realloc, (void *old, size_t length))
{
    if (followed_is_ruled_out(old) && choice_passes(length))
        return allocator.realloc(old, length);
    return slow_realloc(old, length, CALL_SITE);
}

/* glibc's calls realloc, but an allocator's own does not. The realloc that this calls is whichever
 * comes first in the job. */
INTERPOSE(void *, reallocarray, (void *old, size_t count, size_t each))
{
    static void *(*const volatile first_realloc)(void *, size_t) = realloc;
    size_t length;
    if (!__builtin_mul_overflow(count, each, &length))
        return first_realloc(old, length);
    errno = ENOMEM;
    return NULL;
}
