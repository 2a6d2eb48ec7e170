/* A set of addresses that needs no lock. Each has one bucket in each tier, and takes the first free
 * slot. The larger tiers are mapped only once they are needed, and nothing ever moves. */
#include "unwind/agent/heap/heap.h"

enum { BUCKET_SLOTS = 8, FIRST_BUCKETS = 256, TIERS = 4, TIER_SHIFT = 3, FULL_MARK = 128 };

struct bucket {
    _Atomic uintptr_t addresses[BUCKET_SLOTS];
    struct followed blocks[BUCKET_SLOTS];
};

_Atomic uint8_t followed_marks[FOLLOWED_MARKS];
static struct bucket first_tier[FIRST_BUCKETS];
static struct bucket *_Atomic tiers[TIERS] = {first_tier};

static size_t bucket_count(int tier)
{
    return (size_t)FIRST_BUCKETS << tier * TIER_SHIFT;
}

static struct bucket *bucket_of(int tier, uintptr_t address)
{
    return &tiers[tier][heap_mix(heap_mix(0, address), tier) & (bucket_count(tier) - 1)];
}

static bool has_tier(int tier)
{
    if (tiers[tier] || !agent.active)
        return tiers[tier];
    size_t bytes = bucket_count(tier) * sizeof(struct bucket);
    long memory = limits_allow_table(bytes)
                      ? raw_call(SYS_mmap, 0, (long)bytes, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                      : -1;
    if (memory < 0)
        return false;
    struct bucket *none = NULL;
    if (!atomic_compare_exchange_strong(&tiers[tier], &none, (struct bucket *)memory))
        raw_call(SYS_munmap, memory, (long)bytes, 0, 0, 0, 0);
    return true;
}

bool followed_add(uintptr_t address, struct followed block)
{
    if (*followed_mark(address) >= FULL_MARK)
        return false;
    /* A mark is too high for a moment rather than too low, for the sake of a fork meanwhile. */
    ++*followed_mark(address);
    for (int tier = 0; tier < TIERS && has_tier(tier); tier++) {
        struct bucket *bucket = bucket_of(tier, address);
        for (int slot = 0; slot < BUCKET_SLOTS; slot++) {
            uintptr_t vacant = 0;
            if (!bucket->addresses[slot] &&
                atomic_compare_exchange_strong(&bucket->addresses[slot], &vacant, address)) {
                bucket->blocks[slot] = block;
                return true;
            }
        }
    }
    --*followed_mark(address);
    return false;
}

bool followed_remove(uintptr_t address, struct followed *out)
{
    if (!address || !*followed_mark(address))
        return false;
    for (int tier = 0; tier < TIERS && tiers[tier]; tier++) {
        struct bucket *bucket = bucket_of(tier, address);
        for (int slot = 0; slot < BUCKET_SLOTS; slot++) {
            uintptr_t expected = address;
            if (bucket->addresses[slot] != address)
                continue;
            *out = bucket->blocks[slot];
            if (!atomic_compare_exchange_strong(&bucket->addresses[slot], &expected, 0))
                return false;
            --*followed_mark(address);
            return true;
        }
    }
    return false;
}
