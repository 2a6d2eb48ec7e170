/* A key for several numbers. Where each sample needs one, hash_bytes would be most of the work. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline uint64_t hash_words(const uint64_t *words, size_t count)
{
    uint64_t hash = count;
    for (size_t i = 0; i < count; i++) {
        hash = (hash ^ words[i]) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    return hash;
}
