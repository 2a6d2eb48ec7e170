#include "unwind/outside/page_cache.h"

#include <errno.h>
#include <string.h>

/* NULL if it cannot be read. */
static const unsigned char *page_of(struct page_cache *cache, uint64_t number)
{
    size_t slot = number % CACHED_PAGES;
    if (cache->slots[slot].number != number + 1) {
        struct iovec local = {cache->pages[slot], CACHED_PAGE_BYTES};
        struct iovec remote = {(void *)(number * CACHED_PAGE_BYTES), CACHED_PAGE_BYTES};
        cache->slots[slot].number = number + 1;
        cache->slots[slot].is_readable =
            cache->source.read(cache->source.context, &local, &remote, 1) == CACHED_PAGE_BYTES;
    }
    return cache->slots[slot].is_readable ? cache->pages[slot] : NULL;
}

static size_t read_piece(struct page_cache *cache, uint64_t address, unsigned char *out,
                         size_t length)
{
    size_t done = 0;
    while (done < length) {
        const unsigned char *page = page_of(cache, (address + done) / CACHED_PAGE_BYTES);
        if (!page)
            break;
        size_t into = (address + done) % CACHED_PAGE_BYTES, left = CACHED_PAGE_BYTES - into;
        size_t part = length - done < left ? length - done : left;
        memcpy(out + done, page + into, part);
        done += part;
    }
    return done;
}

static ssize_t read_cached(void *cache, const struct iovec *local, const struct iovec *remote,
                           size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        size_t length =
            read_piece(cache, (uintptr_t)remote[i].iov_base, local[i].iov_base, local[i].iov_len);
        total += length;
        if (length < local[i].iov_len)
            return total ? (ssize_t)total : -EFAULT;
    }
    return (ssize_t)total;
}

struct runtime_memory page_cache_over(struct page_cache *cache, struct runtime_memory source)
{
    cache->source = source;
    memset(cache->slots, 0, sizeof cache->slots);
    return (struct runtime_memory){read_cached, cache};
}
