/* A set of addresses that needs no lock. Each has one bucket in each tier, and takes the first free
 * slot. The larger tiers are mapped only once they are needed, and nothing ever moves. */
#include "unwind/agent/heap/heap.h"

enum { BUCKET_SLOTS = 8, FIRST_BUCKETS = 256, TIERS = 4, TIER_SHIFT = 3, FULL_MARK = 128 };

struct bucket {
    _Atomic uintptr_t addresses[BUCKET_SLOTS];
    struct followed blocks[BUCKET_SLOTS];
};

_Atomic uint64_t followed_marks[FOLLOWED_MARKS / MARKS_PER_WORD];
static _Atomic uint8_t mark_users[FOLLOWED_MARKS];
static struct bucket first_tier[FIRST_BUCKETS];
static struct bucket *_Atomic tiers[TIERS] = {first_tier};

/* The upper half of a word counts the settings of its marks, so that none is cleared just as
 * another thread begins to use it. */
void followed_set_mark(uintptr_t address)
{
    size_t mark = followed_mark(address);
    _Atomic uint64_t *word = &followed_marks[mark / MARKS_PER_WORD];
    mark_users[mark]++;
    *word += (uint64_t)1 << MARKS_PER_WORD;
    *word |= (uint64_t)1 << mark % MARKS_PER_WORD;
}

static void drop_mark(uintptr_t address)
{
    size_t mark = followed_mark(address);
    _Atomic uint64_t *word = &followed_marks[mark / MARKS_PER_WORD];
    mark_users[mark]--;
    uint64_t seen = *word, bit = (uint64_t)1 << mark % MARKS_PER_WORD;
    while (!mark_users[mark] && !atomic_compare_exchange_weak(word, &seen, seen & ~bit))
        continue;
}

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
    if (mark_users[followed_mark(address)] >= FULL_MARK)
        return false;
    /* A mark is set too long rather than too late, for the sake of a fork meanwhile. */
    followed_set_mark(address);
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
    drop_mark(address);
    return false;
}

bool followed_remove(uintptr_t address, struct followed *out)
{
    if (!address || followed_is_ruled_out((const void *)address))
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
            drop_mark(address);
            return true;
        }
    }
    return false;
}
