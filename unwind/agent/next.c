/* Finds the functions that we stand in front of, all at the start. Later, dlsym could run in a
 * signal handler or after a fork, where it is not safe, and would wipe the job's dlerror. */
#include <dlfcn.h>

#include "unwind/agent/agent.h"

/* The linker's names for the two ends of the section. */
extern struct next_function first[] __asm__("__start_next_functions")
    __attribute__((visibility("hidden")));
extern struct next_function end[] __asm__("__stop_next_functions")
    __attribute__((visibility("hidden")));

/* Of two versions, dlsym finds the first before glibc 2.36, and the default one since. dlvsym alone
 * will not do: it passes over other interposers, such as a sanitizer's. */
static void *look_up(const struct next_function *function)
{
    void *next = dlsym(RTLD_NEXT, function->name);
    if (function->version && next == dlvsym(RTLD_NEXT, function->name, function->other_version))
        return dlvsym(RTLD_NEXT, function->name, function->version);
    /* dlsym does not see a name that glibc keeps only for old programs. */
    return next ? next : dlvsym(RTLD_NEXT, function->name, ARCH_FIRST_GLIBC);
}

void *next_find(struct next_function *function)
{
    if (!function->address)
        function->address = look_up(function);
    return function->address;
}

void next_find_all(void)
{
    for (struct next_function *function = first; function < end; function++)
        if (!next_find(function))
            dlerror();
}
