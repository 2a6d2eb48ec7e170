#include "writer/reduce/allocators.h"

#include <fnmatch.h>

/* A function of the user's may be called anything, so only the customary wrappers count there. */
static bool is_allocator(const struct frame *frame)
{
    static const char *const anywhere[] = {
        "malloc",   "[cv]alloc", "realloc", "x[mcz]alloc*", "do_xmalloc",    "x*realloc*",
        "xstr*dup", "xmemdup*",  "xmmap*",  "xn[m]alloc",   "operator new*", "*_allocator<*"};
    static const char *const in_libraries[] = {"*[mMcC]alloc*", "*[rR]ealloc*", "*memalign*",
                                               "aligned_alloc", "*mmap*",       "*mremap",
                                               "*brk",          "*strdup",      "*strndup"};
    if (frame_is_interpreted(frame) || frame->kind == FRAME_MARKER)
        return false;
    for (size_t i = 0; i < COUNT_OF(anywhere); i++)
        if (fnmatch(anywhere[i], frame->function, 0) == 0)
            return true;
    for (size_t i = 0; !frame->is_own && i < COUNT_OF(in_libraries); i++)
        if (fnmatch(in_libraries[i], frame->function, 0) == 0)
            return true;
    return false;
}

long stack_without_allocator(const struct profile *profile, long stack)
{
    while (profile->stacks.items[stack].parent != NO_ROW && profile_frame(profile, stack) &&
           is_allocator(profile_frame(profile, stack)))
        stack = profile->stacks.items[stack].parent;
    return stack;
}
