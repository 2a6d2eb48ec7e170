/* A library of its own, which is preloaded only in front of an allocator whose operator new goes
 * round malloc. It sends C++'s new and delete through malloc and free, as libstdc++ does. The agent
 * cannot always carry these: they would displace those of libraries that a C program loads later. */
#include <dlfcn.h>
#include <stdlib.h>

#include "unwind/agent/agent.h"

#define OPERATOR(result, function, symbol, parameters)     \
    EXPORTED result function parameters __asm__(symbol); \
    result function parameters

/* Out of memory. The allocator's own operator calls the new-handler, and throws or returns NULL. */
static void *pass_on(const char *symbol, size_t length, uintptr_t second, const void *third)
{
    void *(*next)(size_t, uintptr_t, const void *) = dlsym(RTLD_NEXT, symbol);
    if (!next)
        abort();
    return next(length, second, third);
}

static void *aligned(size_t length, size_t alignment)
{
    void *block = NULL;
    alignment = alignment < sizeof block ? sizeof block : alignment;
    return posix_memalign(&block, alignment, length ? length : 1) == 0 ? block : NULL;
}

/* Arguments that a form lacks are passed on unread. */
#define NEW(function, symbol, attempt)                                                        \
    OPERATOR(void *, function, symbol, (size_t length, uintptr_t second, const void *third)) \
    {                                                                                         \
        void *block = attempt;                                                                \
        return block ? block : pass_on(symbol, length, second, third);                        \
    }
#define DELETE(function, symbol)                    \
    OPERATOR(void, function, symbol, (void *block)) \
    {                                               \
        free(block);                                \
    }

#define ALL_FORMS(name, new, delete)                                                 \
    NEW(new_##name, new, malloc(length ? length : 1))                                \
    NEW(new_##name##_nothrow, new "RKSt9nothrow_t", malloc(length ? length : 1))     \
    NEW(new_##name##_aligned, new "St11align_val_t", aligned(length, second))        \
    NEW(new_##name##_both, new "St11align_val_tRKSt9nothrow_t", aligned(length, second)) \
    DELETE(delete_##name, delete)                                                    \
    DELETE(delete_##name##_sized, delete "m")                                        \
    DELETE(delete_##name##_nothrow, delete "RKSt9nothrow_t")                         \
    DELETE(delete_##name##_aligned, delete "St11align_val_t")                        \
    DELETE(delete_##name##_sized_aligned, delete "mSt11align_val_t")                 \
    DELETE(delete_##name##_both, delete "St11align_val_tRKSt9nothrow_t")

ALL_FORMS(object, "_Znwm", "_ZdlPv")
ALL_FORMS(array, "_Znam", "_ZdaPv")
