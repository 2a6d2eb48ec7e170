#include "sampler/heap/shares.h"

#include <math.h>

#define NEARLY_FULL 0.8
/* So little of a process's memory may be anybody's, and is no sign that an idle block has filled.
 */
#define SLIGHT_SHARE 0.1
/* An allocator's header alone may bring in a huge page. */
#define FILLING_BYTES (4 * MIB)
#define FILLING_SHARE 0.01
/* With less than this share of it shared, what a process lacks is not put down to sharing. */
#define NOTABLE_SHARING 0.01

/* Unseen pages go first to blocks that were new or filling. */
enum { ROOM_FILLING, ROOM_IDLE, ROOM_TIERS };

struct share {
    struct heap_sample sample;
    struct residency pages;
    double divided_bytes; /* the shared pages, each divided by the processes that hold its block */
    double sampled_bytes, grown_bytes, room_bytes[ROOM_TIERS];
};

struct division {
    const struct shares_request *request;
    ARRAY(struct share) shares;
    struct map by_stack; /* to a position, plus one */
    unsigned family_size;
};

static struct share *share_of(struct division *division, long stack, enum heap_kind kind)
{
    if (!map_number(&division->by_stack, (uint64_t)stack)) {
        array_push(&division->shares)->sample =
            (struct heap_sample){.stack = stack, .kind = kind, .allocated_bytes = NAN};
        map_set_number(&division->by_stack, (uint64_t)stack, division->shares.count);
    }
    return &division->shares.items[map_number(&division->by_stack, (uint64_t)stack) - 1];
}

static struct share *marker_of(struct division *division, enum heap_kind kind)
{
    return share_of(division, stack_rows_marker(division->request->rows, heap_kind_marker(kind)),
                    kind);
}

static void add_extent(struct division *division, const struct extent *extent, bool was_read)
{
    const struct block *block = extent->block;
    const struct census *census = division->request->census;
    bool is_static = block->source == BLOCK_STATIC, is_sampled = extent_is_sampled(extent);
    struct share *share =
        share_of(division, origin_stack(block->origin), is_static ? HEAP_STATIC : HEAP_ALLOCATED);
    struct residency pages = extent_pages(extent);
    double weight = survey_weight(&census->survey, extent);
    residency_add(&share->pages, pages, weight);
    double holders = extent_holders(extent, division->family_size);
    share->divided_bytes += weight * pages.shared_bytes / holders;
    /* A block that has gone was last read by the census before this one. */
    double recent_s = was_read ? census->read_s : census->previous_read_s;
    double grown = extent->reading.time_s >= recent_s ? extent->reading.grown_bytes : 0;
    share->grown_bytes += weight * grown;
    /* A block was asked for once, however many forks have inherited it. */
    double allocated = pages.own_bytes + (extent_length(extent) - pages.own_bytes) / holders;
    share->sample.allocated_bytes =
        known_sum(share->sample.allocated_bytes, block->weight * allocated);
    share->sampled_bytes += is_sampled ? weight * residency_bytes(pages) : 0;
    share->sample.sampled_blocks += is_sampled;
    const struct ledger *ledger = division->request->ledger;
    bool is_filling = (ledger && block->sequence > ledger->old_sequence) ||
                      grown > fmin(FILLING_BYTES, FILLING_SHARE * extent_length(extent));
    if (!was_read && !extent->is_hugetlb)
        share->room_bytes[is_filling ? ROOM_FILLING : ROOM_IDLE] +=
            weight * (extent_length(extent) - residency_bytes(pages));
}

static void add_extents(struct division *division)
{
    const struct shares_request *request = division->request;
    struct ledger *ledger = request->ledger;
    bool is_past =
        request->moment == SHARES_AT_HIGH && ledger && ledger->high_bytes > ledger->allocated_bytes;
    extent_list extents = {0};
    census_list(request->census, ledger, &extents);
    array_each (extent, &extents)
        if (!is_past || (*extent)->block->sequence <= ledger->high_sequence)
            add_extent(division, *extent, request->was_read);
    array_free(&extents);
    if (is_past)
        array_each (extent, &ledger->departed)
            add_extent(division, extent, false);
}

static void add_survey(struct division *division)
{
    for (int kind = HEAP_STATIC; kind < HEAP_KINDS; kind++) {
        struct residency pages = division->request->census->survey.pages[kind];
        if (residency_bytes(pages) <= 0)
            continue;
        struct share *share = marker_of(division, kind);
        residency_add(&share->pages, pages, 1);
        share->divided_bytes += pages.shared_bytes / division->family_size;
    }
}

/* The kernel knows the process's share of its shared pages, and the ledger how to spread that.
 * Returns what is left of its anonymous memory. */
static double give_pages(struct division *division)
{
    double whole = division->request->memory.anonymous_bytes, own = 0, divided = 0, left = whole;
    array_each (share, &division->shares) {
        own += share->pages.own_bytes;
        divided += share->divided_bytes;
    }
    double factor = divided > 0 ? fmax(0, whole - own) / divided : 0;
    if (divided < NOTABLE_SHARING * whole || division->request->moment == SHARES_AT_HIGH)
        factor = fmin(factor, 1);
    array_each (share, &division->shares) {
        share->sample.resident_bytes =
            share->pages.own_bytes + fmin(share->pages.shared_bytes, factor * share->divided_bytes);
        left -= share->sample.resident_bytes;
    }
    return left;
}

/* Unless the unseen pages nearly fill all the room, a stack gets only those that fit nowhere else.
 * Returns by how much they exceed the room. */
static double fill_rooms(struct division *division, int tier, double *left)
{
    double room = 0, unseen = *left;
    array_each (share, &division->shares)
        room += share->room_bytes[tier];
    array_each (share, &division->shares) {
        double own_room = share->room_bytes[tier], given = fmax(0, unseen - (room - own_room));
        if (room > 0 && unseen >= NEARLY_FULL * room)
            given = own_room * fmin(1, unseen / room);
        given = fmin(given, own_room);
        share->sample.resident_bytes += given;
        *left -= given;
    }
    return unseen - room;
}

/* Returns what is still left. */
static double place_unseen(struct division *division, double left)
{
    double least_bytes = SLIGHT_SHARE * division->request->memory.anonymous_bytes;
    if (left > 0 && fill_rooms(division, ROOM_FILLING, &left) > least_bytes)
        fill_rooms(division, ROOM_IDLE, &left);
    return left;
}

/* Pages are counted a moment after the total, so an excess is in the holders that are growing.
 * Freed memory may have been used again since it was surveyed. */
static void take_back(struct division *division, double excess)
{
    double grown = 0, total = 0;
    array_each (share, &division->shares) {
        if (share->sample.kind == HEAP_KEPT)
            share->grown_bytes = share->sample.resident_bytes;
        share->grown_bytes = fmin(share->grown_bytes, share->sample.resident_bytes);
        grown += share->grown_bytes;
        total += share->sample.resident_bytes;
    }
    double taken = fmin(excess, grown);
    double scale = total > taken ? fmax(0, total - excess) / (total - taken) : 0;
    array_each (share, &division->shares) {
        if (taken > 0)
            share->sample.resident_bytes -= taken * share->grown_bytes / grown;
        share->sample.resident_bytes *= scale;
    }
}

static void add_to_marker(struct division *division, enum heap_kind kind, double bytes)
{
    if (bytes > 0)
        marker_of(division, kind)->sample.resident_bytes += bytes;
}

/* A block is reported as freed before the kernel has taken its pages back. */
static bool is_being_freed(const struct shares_request *request, double left)
{
    if (!request->ledger || left < SLIGHT_SHARE * request->memory.anonymous_bytes)
        return false;
    double freed = 0;
    array_each (extent, &request->ledger->departed)
        freed += extent->block->weight * extent_length(extent);
    return freed >= NEARLY_FULL * left;
}

/* Returns what is left of the anonymous memory. */
static double begin_division(const struct shares_request *request, struct division *out)
{
    *out = (struct division){request, .family_size = request->census->family_size};
    add_extents(out);
    add_survey(out);
    return give_pages(out);
}

static void division_deinit(struct division *division)
{
    array_free(&division->shares);
    map_deinit(&division->by_stack);
}

void shares_divide(const struct shares_request *request, heap_sample_array *out)
{
    struct shares_request at_high = *request;
    at_high.moment = SHARES_AT_HIGH;
    struct division division;
    double left = begin_division(request, &division);
    if (request->moment == SHARES_AS_READ && is_being_freed(request, left)) {
        division_deinit(&division);
        request = &at_high;
        left = begin_division(request, &division);
    }
    if (request->moment == SHARES_AT_HIGH)
        left = place_unseen(&division, left);
    if (left < 0)
        take_back(&division, -left);
    add_to_marker(&division, HEAP_UNATTRIBUTED, left);
    add_to_marker(&division, HEAP_MAPPED_FILES, request->memory.file_bytes);
    add_to_marker(&division, HEAP_SHARED, request->memory.shmem_bytes);
    array_each (share, &division.shares) {
        if (share->sampled_bytes > 0)
            share->sample.estimated_bytes =
                share->sample.resident_bytes * share->sampled_bytes / residency_bytes(share->pages);
        *array_push(out) = share->sample;
    }
    division_deinit(&division);
}
