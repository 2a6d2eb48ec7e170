/* Finds the allocator. The first call can come before any constructor, and dlsym may itself
 * allocate, so every function starts as a stand-in that can do without. */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "unwind/agent/heap/heap.h"

enum { EARLY_BYTES = 16 << 10, EARLY_ALIGNMENT = 16 };

static _Alignas(EARLY_ALIGNMENT) char early[EARLY_BYTES];
static atomic_size_t early_used_bytes;
static THREAD_LOCAL volatile bool is_finding;

/* NOLINTNEXTLINE(bugprone-reserved-identifier): glibc's other name for sbrk */
extern void *__sbrk(intptr_t change);

bool allocator_is_early(const void *block)
{
    return (uintptr_t)block - (uintptr_t)early < EARLY_BYTES;
}

/* Zeroed. Its mark keeps it off the fast paths of free and realloc. */
static void *take_early(size_t length)
{
    size_t whole = (length / EARLY_ALIGNMENT + 1) * EARLY_ALIGNMENT;
    size_t start = length < EARLY_BYTES ? atomic_fetch_add(&early_used_bytes, whole) : EARLY_BYTES;
    if (start >= EARLY_BYTES || whole > EARLY_BYTES - start)
        return NULL;
    followed_set_mark((uintptr_t)&early[start]);
    return &early[start];
}

void *allocator_move_early(void *block, size_t length)
{
    size_t most = (size_t)(early + EARLY_BYTES - (char *)block);
    void *moved = allocator.malloc(length);
    return moved ? memcpy(moved, block, length < most ? length : most) : NULL;
}

#define STAND_IN(result, name, parameters, arguments, meanwhile)          \
    static result first_##name parameters                                 \
    {                                                                     \
        return allocator_find() ? allocator.name arguments : (meanwhile); \
    }

// clang-format off
STAND_IN(void *, malloc, (size_t length), (length), take_early(length))
STAND_IN(void *, valloc, (size_t length), (length), NULL)
STAND_IN(void *, pvalloc, (size_t length), (length), NULL)
STAND_IN(void, free, (void *block), (block), (void)0)
STAND_IN(void *, calloc, (size_t count, size_t each), (count, each),
         (count | each) < EARLY_BYTES ? take_early(count * each) : NULL)
STAND_IN(void *, realloc, (void *block, size_t length), (block, length),
         block ? NULL : take_early(length))
STAND_IN(void *, memalign, (size_t alignment, size_t length), (alignment, length), NULL)
STAND_IN(void *, aligned_alloc, (size_t alignment, size_t length), (alignment, length), NULL)
STAND_IN(int, posix_memalign, (void **out, size_t alignment, size_t length),
         (out, alignment, length), ENOMEM)
STAND_IN(void *, mmap, (void *at, size_t length, int access, int flags, int file, off_t offset),
         (at, length, access, flags, file, offset),
         (void *)as_libc_result(raw_call(SYS_mmap, (long)at, (long)length, access, flags, file,
                                         offset)))
STAND_IN(int, munmap, (void *at, size_t length), (at, length),
         (int)as_libc_result(raw_call(SYS_munmap, (long)at, (long)length, 0, 0, 0, 0)))
STAND_IN(void *, sbrk, (intptr_t change), (change), __sbrk(change))
STAND_IN(int, brk, (void *end), (end), (int)as_libc_result(-ENOMEM))
// clang-format on

/* mremap has none: its caller calls allocator_find. */
struct allocator allocator = {
    .malloc = first_malloc,
    .valloc = first_valloc,
    .pvalloc = first_pvalloc,
    .free = first_free,
    .calloc = first_calloc,
    .realloc = first_realloc,
    .memalign = first_memalign,
    .aligned_alloc = first_aligned_alloc,
    .posix_memalign = first_posix_memalign,
    .mmap = first_mmap,
    .munmap = first_munmap,
    .brk = first_brk,
    .sbrk = first_sbrk,
};

bool allocator_find(void)
{
    static atomic_bool is_found;
    if (is_found || is_finding)
        return is_found;
    int saved = errno;
    is_finding = true;
#define FIND(name) .name = dlsym(RTLD_NEXT, #name)
    struct allocator found = {
        FIND(malloc),  FIND(valloc),   FIND(pvalloc), FIND(free),          FIND(calloc),
        FIND(realloc), FIND(memalign), FIND(mmap),    FIND(aligned_alloc), FIND(posix_memalign),
        FIND(munmap),  FIND(mremap),   FIND(brk),     FIND(sbrk)};
    /* Word by word, since other threads may be calling through them. */
    for (size_t i = 0; i < sizeof found / sizeof(void *); i++) {
        void *function;
        __builtin_memcpy(&function, (char *)&found + i * sizeof function, sizeof function);
        ((void *volatile *)&allocator)[i] = function;
    }
    is_found = true;
    is_finding = false;
    errno = saved;
    return true;
}
