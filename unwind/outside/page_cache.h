/* Reads another process's memory a page at a time, for a reader that follows many pointers. A page
 * costs the kernel little more than a word does. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "unwind/runtime_stack.h"

enum { CACHED_PAGE_BYTES = 4096, CACHED_PAGES = 251 };

struct page_cache {
    struct runtime_memory source;
    struct {
        uint64_t number; /* plus one */
        bool is_readable;
    } slots[CACHED_PAGES];
    unsigned char pages[CACHED_PAGES][CACHED_PAGE_BYTES];
};

/* Empties the cache, and returns memory that is read through it. */
struct runtime_memory page_cache_over(struct page_cache *cache, struct runtime_memory source);
