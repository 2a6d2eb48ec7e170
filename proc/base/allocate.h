/* Allocation that never returns NULL. What happens instead is the program's choice: the analyzer
 * exits, while the sampler stops measuring and sees its job out. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define NEVER_NULL __attribute__((returns_nonnull))

/* The handler must not return. The default prints one line and exits with status 2. */
void allocate_on_failure(void (*handler)(void));
_Noreturn void allocate_fail(void);

/* Zeroed. */
NEVER_NULL void *allocate(size_t count, size_t size);
NEVER_NULL void *reallocate(void *old, size_t count, size_t size);

static inline void free_indirect(void *pointer)
{
    free(*(void **)pointer);
}
#define AUTO_FREE __attribute__((cleanup(free_indirect)))
