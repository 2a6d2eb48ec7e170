/* A library of its own, which is preloaded only in front of an allocator whose operator new goes
 * round malloc. It sends C++'s new and delete through malloc and free, as libstdc++ does. The agent
 * cannot always carry these: they would displace those of libraries that a C program loads later.
 *
 * As the standard has it, every form leads to one of four, which the program may have replaced. */
#include <dlfcn.h>
#include <stdlib.h>

#include "unwind/agent/agent.h"

#define OPERATOR(result, function, symbol, parameters)   \
    EXPORTED result function parameters __asm__(symbol); \
    result function parameters

#define NOTHROW "RKSt9nothrow_t"
#define ALIGNED "St11align_val_t"

/* The allocator's own operator calls the new-handler, and throws or catches. Arguments that a form
 * lacks are passed on unread. */
static void *pass_on(const char *symbol, size_t length, size_t alignment, const void *tag)
{
    void *(*next)(size_t, size_t, const void *) = dlsym(RTLD_NEXT, symbol);
    if (!next)
        abort();
    return next(length, alignment, tag);
}

static void *try_plain(size_t length)
{
    return malloc(length ? length : 1);
}

static void *try_aligned(size_t length, size_t alignment)
{
    void *block = NULL;
    alignment = alignment < sizeof block ? sizeof block : alignment;
    return posix_memalign(&block, alignment, length ? length : 1) == 0 ? block : NULL;
}

OPERATOR(void *, new_plain, "_Znwm", (size_t length))
{
    void *block = try_plain(length);
    return block ? block : pass_on("_Znwm", length, 0, NULL);
}

OPERATOR(void *, new_aligned, "_Znwm" ALIGNED, (size_t length, size_t alignment))
{
    void *block = try_aligned(length, alignment);
    return block ? block : pass_on("_Znwm" ALIGNED, length, alignment, NULL);
}

OPERATOR(void *, new_array, "_Znam", (size_t length))
{
    return new_plain(length);
}

OPERATOR(void *, new_aligned_array, "_Znam" ALIGNED, (size_t length, size_t alignment))
{
    return new_aligned(length, alignment);
}

/* C cannot catch, so where the program has replaced a form that throws, these are passed on. */
#define OWN(function, symbol) \
    static __typeof__(function) own_##function __attribute__((alias(symbol)))
OWN(new_plain, "_Znwm");
OWN(new_array, "_Znam");
OWN(new_aligned, "_Znwm" ALIGNED);
OWN(new_aligned_array, "_Znam" ALIGNED);

#define IS_OWN(function)                 \
    ({                                   \
        void *volatile first = function; \
        first == (void *)own_##function; \
    })

#define NEW_NOTHROW(function, symbol, is_own, attempt)                                            \
    OPERATOR(void *, function, symbol NOTHROW, (size_t length, size_t second, const void *third)) \
    {                                                                                             \
        void *block = (is_own) ? (attempt) : NULL;                                                \
        return block ? block : pass_on(symbol NOTHROW, length, second, third);                    \
    }

NEW_NOTHROW(try_new, "_Znwm", IS_OWN(new_plain), try_plain(length))
NEW_NOTHROW(try_new_array, "_Znam", IS_OWN(new_plain) && IS_OWN(new_array), try_plain(length))
NEW_NOTHROW(try_new_aligned, "_Znwm" ALIGNED, IS_OWN(new_aligned), try_aligned(length, second))
NEW_NOTHROW(try_new_aligned_array, "_Znam" ALIGNED,
            IS_OWN(new_aligned) && IS_OWN(new_aligned_array), try_aligned(length, second))

#define DELETE(function, symbol, call)                                           \
    OPERATOR(void, function, symbol, (void *block, size_t second, size_t third)) \
    {                                                                            \
        (void)second, (void)third;                                               \
        call;                                                                    \
    }

DELETE(delete_plain, "_ZdlPv", free(block))
DELETE(delete_sized, "_ZdlPvm", delete_plain(block, 0, 0))
DELETE(delete_nothrow, "_ZdlPv" NOTHROW, delete_plain(block, 0, 0))
DELETE(delete_array, "_ZdaPv", delete_plain(block, 0, 0))
DELETE(delete_sized_array, "_ZdaPvm", delete_array(block, 0, 0))
DELETE(delete_nothrow_array, "_ZdaPv" NOTHROW, delete_array(block, 0, 0))
DELETE(delete_aligned, "_ZdlPv" ALIGNED, free(block))
DELETE(delete_sized_aligned, "_ZdlPvm" ALIGNED, delete_aligned(block, third, 0))
DELETE(delete_nothrow_aligned, "_ZdlPv" ALIGNED NOTHROW, delete_aligned(block, second, 0))
DELETE(delete_aligned_array, "_ZdaPv" ALIGNED, delete_aligned(block, second, 0))
DELETE(delete_sized_aligned_array, "_ZdaPvm" ALIGNED, delete_aligned_array(block, third, 0))
DELETE(delete_nothrow_aligned_array, "_ZdaPv" ALIGNED NOTHROW,
       delete_aligned_array(block, second, 0))
