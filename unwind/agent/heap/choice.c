/* Chooses the blocks to follow, so that the bytes which they stand for are an unbiased estimate of
 * what is held, and capturing their stacks costs little however fast the job allocates.
 *
 * Bytes are laid end to end and cut into stretches, each with one point at random. A block that
 * covers a point stands for that whole stretch. This is done twice: by each thread with short
 * stretches, and then by each call site with stretches that grow with its traffic. So a site that
 * churns is sampled coarsely, and a slow leak beside it finely. A stretch's length is settled
 * before its point is drawn, which is why adapting it brings no bias. */
#include "unwind/agent/heap/heap.h"

enum {
    THREAD_STRETCH_BYTES = 32 << 10,
    SHORTEST_STRETCH_BYTES = 256 << 10,
    SITE_COUNT = 1024,
    SITE_WAYS = 16,
    HALF_LIFE_MS = 1000,
    WALL_DISCOUNT = 32,
    /* A stretch is the site's recent bytes over one of these. */
    KEEPING_SHARE = 48,
    CHURNING_SHARE = 4,
    LARGE_CHURNING_SHARE = 1024,
    /* Stretches double for each so many captures beyond the budget. */
    CAPTURES_PER_DOUBLING = 16,
    MOST_DOUBLINGS = 24,
    /* Quiet sites are spared this many doublings. */
    SPARED_DOUBLINGS = 3,
    CALLER_WORDS = 16,
};

/* Threads have sites of their own while there is room. A race costs only a little accuracy. */
static struct site {
    uint64_t recent_bytes, stretch_bytes, left_bytes, rest_bytes;
    uint32_t aged_ms;
    uint16_t chosen, ended;
} sites[SITE_COUNT];
static uint16_t site_tags[SITE_COUNT]; /* 0 until it is used */

/* Memory that is kept can grow only so far, and is what we are asked about, so it gets the most. */
static struct budget {
    uint32_t capture_ms, burst; /* one capture in so long, and so many at once */
    _Atomic uint32_t owed_ms, paid_until_ms;
} keeping_budget = {50, 1024}, churning_budget = {50, 64}, large_budget = {50, 128};

THREAD_LOCAL struct countdown heap_countdown;

/* From 1 to `most`. The token keeps the children of a fork from all erring alike. */
static uint64_t random_up_to(uint64_t most)
{
    heap_countdown.random += 0x9e3779b97f4a7c15U;
    uint64_t bits =
        heap_mix(heap_mix(heap_countdown.random >> 32, heap_countdown.random), agent.token);
    return (uint64_t)((unsigned __int128)bits * most >> 64) + 1;
}

static void start_thread_stretch(void)
{
    uint64_t point = random_up_to(THREAD_STRETCH_BYTES);
    heap_countdown.left_bytes += heap_countdown.rest_bytes + point;
    heap_countdown.rest_bytes = THREAD_STRETCH_BYTES - point;
}

static uint64_t choose_in_thread(size_t length)
{
    /* No two points are this far apart, so such a block never passes. */
    if (length >= (size_t)2 * THREAD_STRETCH_BYTES)
        return length;
    uint64_t bytes = 0;
    for (; heap_countdown.left_bytes <= length; bytes += THREAD_STRETCH_BYTES)
        start_thread_stretch();
    heap_countdown.left_bytes -= length;
    return bytes;
}

/* Cost is a share of CPU time, so that is the clock. A little of the wall time counts too, for a
 * process that is idle or has no timer. Neither takes a system call. */
static uint32_t now_ms(void)
{
    return (uint32_t)(agent.sampled_us / 1000) + agent.ring->clock_ms / WALL_DISCOUNT;
}

static uint32_t captures_owed(struct budget *budget)
{
    uint32_t now = now_ms(), passed_ms = now - budget->paid_until_ms, owed_ms = budget->owed_ms;
    if (passed_ms) {
        budget->paid_until_ms = now;
        budget->owed_ms = owed_ms = owed_ms > passed_ms ? owed_ms - passed_ms : 0;
    }
    return owed_ms / budget->capture_ms;
}

static unsigned doublings(struct budget *budget)
{
    uint32_t owed = captures_owed(budget);
    uint32_t count = owed > budget->burst ? (owed - budget->burst) / CAPTURES_PER_DOUBLING : 0;
    return count < MOST_DOUBLINGS ? count : MOST_DOUBLINGS;
}

static bool churns(const struct site *site)
{
    return site->ended > site->chosen / 2 + 1;
}

static bool is_for_large(const struct site *site)
{
    return (site - sites) % 2;
}

static struct budget *budget_of(const struct site *site)
{
    if (is_for_large(site))
        return &large_budget;
    return churns(site) ? &churning_budget : &keeping_budget;
}

void choice_note_capture(uint32_t site)
{
    struct budget *budget = budget_of(&sites[site % SITE_COUNT]);
    captures_owed(budget);
    budget->owed_ms += budget->capture_ms;
}

bool choice_has_captures_to_spare(void)
{
    return captures_owed(&large_budget) < large_budget.burst / 2;
}

void choice_note_end(uint32_t site)
{
    sites[site % SITE_COUNT].ended++;
}

/* A site that keeps its blocks would be all but missed in the place of one that churns. So each
 * has several places to choose from, and shares one only if all are in use. */
static uint32_t place_site(uint64_t hash, bool is_large)
{
    uint32_t home = (uint32_t)(hash % (SITE_COUNT / 2)) * 2 + is_large;
    uint16_t tag = (uint16_t)(hash >> 48) | 1;
    for (uint32_t way = 0; way < SITE_WAYS; way++)
        if (site_tags[home ^ 2 * way] == tag)
            return home ^ 2 * way;
    for (uint32_t way = 0, now = now_ms(); way < SITE_WAYS; way++) {
        uint32_t index = home ^ 2 * way;
        if (!site_tags[index] || now - sites[index].aged_ms > 4 * HALF_LIFE_MS) {
            site_tags[index] = tag;
            sites[index] = (struct site){.aged_ms = now};
            return index;
        }
    }
    return home;
}

/* The caller is often a wrapper such as operator new, so the nearest words that point into the
 * program's code count too. */
static uint32_t site_of(size_t length, struct call_site from)
{
    uint64_t hash = from.caller ^ from.stack_pointer << 16 ^ (uint64_t)__builtin_clzll(length | 1);
    const uintptr_t *word = (const uintptr_t *)from.stack_pointer;
    size_t in_page = -from.stack_pointer % ARCH_SMALLEST_PAGE_BYTES / sizeof *word;
    for (size_t i = 0; i < CALLER_WORDS && i < in_page; i++)
        hash += word[i] - program_code.start < program_code.length ? word[i] << i : 0;
    return place_site(heap_mix(heap_mix(0, hash), 0), length >= HEAP_LARGE_BYTES);
}

static void age(struct site *site)
{
    uint32_t halvings = (now_ms() - site->aged_ms) / HALF_LIFE_MS;
    if (!halvings)
        return;
    site->aged_ms = now_ms();
    halvings = halvings < 31 ? halvings : 31;
    site->recent_bytes >>= halvings;
    /* The last few are remembered, or a coarsely sampled site would seem new each time. */
    if (site->chosen > 8) {
        site->chosen /= 2;
        site->ended /= 2;
    }
    /* A long stretch must not outlast the traffic that it was for. */
    if (site->stretch_bytes > SHORTEST_STRETCH_BYTES)
        site->stretch_bytes = 0;
}

static uint64_t doubled(uint64_t bytes, unsigned times)
{
    const uint64_t most = (uint64_t)1 << 56;
    return bytes < most >> times ? bytes << times : most;
}

static uint64_t stretch_for(const struct site *site)
{
    unsigned times = doublings(budget_of(site));
    if (is_for_large(site))
        return churns(site) ? doubled(site->recent_bytes / LARGE_CHURNING_SHARE, times) : 0;
    uint64_t bytes =
        doubled(site->recent_bytes / (churns(site) ? CHURNING_SHARE : KEEPING_SHARE), times);
    uint64_t least =
        doubled(SHORTEST_STRETCH_BYTES, times > SPARED_DOUBLINGS ? times - SPARED_DOUBLINGS : 0);
    return bytes > least ? bytes : least;
}

static uint64_t choose_in_site(struct site *site, uint64_t bytes, uint64_t stretch_bytes)
{
    if (bytes >= stretch_bytes)
        return bytes;
    uint64_t chosen = 0, left = site->left_bytes, rest = site->rest_bytes;
    uint64_t current = site->stretch_bytes;
    if (!current)
        left = rest = 0;
    while (left <= bytes) {
        chosen += current;
        uint64_t point = random_up_to(stretch_bytes);
        left += rest + point;
        rest = stretch_bytes - point;
        current = stretch_bytes;
    }
    site->left_bytes = left - bytes;
    site->rest_bytes = rest;
    site->stretch_bytes = current;
    return chosen;
}

struct choice choice_make(size_t length, struct call_site from)
{
    if (heap_state != HEAP_ON || !agent.active) {
        heap_countdown.left_bytes = heap_state == HEAP_OFF ? SIZE_MAX : 0;
        return (struct choice){0};
    }
    if (!heap_countdown.random) {
        heap_countdown.random = heap_mix(agent.ring->key, from.stack_pointer);
        start_thread_stretch();
    }
    uint64_t bytes = choose_in_thread(length);
    if (!bytes)
        return (struct choice){0};
    uint32_t index = site_of(length, from);
    struct site *site = &sites[index];
    age(site);
    uint64_t chosen = choose_in_site(site, bytes, stretch_for(site));
    site->recent_bytes += bytes;
    if (chosen && ++site->chosen > INT16_MAX) {
        site->chosen /= 2;
        site->ended /= 2;
    }
    return (struct choice){chosen && chosen < length ? length : chosen, index};
}
