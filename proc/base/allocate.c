#include "proc/base/allocate.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static void (*failure_handler)(void);

void allocate_on_failure(void (*handler)(void))
{
    failure_handler = handler;
}

void allocate_fail(void)
{
    if (failure_handler)
        failure_handler();
    fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
    _exit(2);
}

void *allocate(size_t count, size_t size)
{
    void *block = calloc(count ? count : 1, size);
    if (!block)
        allocate_fail();
    return block;
}

void *reallocate(void *old, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count ? count : 1, size, &bytes))
        allocate_fail();
    void *block = realloc(old, bytes);
    if (!block)
        allocate_fail();
    return block;
}
