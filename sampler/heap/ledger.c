#include "sampler/heap/ledger.h"

enum { EXTENT_LIMIT = 1 << 21, PLACE_SHIFT = 21, PLACE_LIMIT = 1 << 18 };

/* Accounts for the end of all or part of an extent. */
static void note_end(struct ledger *ledger, const struct extent *part, uint64_t sequence)
{
    if (ledger->allocated_bytes >= ledger->high_bytes) {
        ledger->high_bytes = ledger->allocated_bytes;
        ledger->high_sequence = sequence;
        extents_clear(&ledger->departed);
    }
    ledger->allocated_bytes -= extent_allocated_bytes(part);
    ledger->freed_bytes += part->block->weight * residency_bytes(part->reading.pages);
    if (part->block->sequence > ledger->high_sequence || ledger->departed.count >= EXTENT_LIMIT)
        return;
    struct extent departed = *part;
    departed.block = extent_create(part->start, part->end, *part->block).block;
    *array_push(&ledger->departed) = departed;
}

static void forget_high(struct ledger *ledger)
{
    extents_clear(&ledger->departed);
    array_free(&ledger->departed);
    ledger->high_bytes = 0;
}

void ledger_end_tick(struct ledger *ledger)
{
    if (ledger->is_final)
        return;
    forget_high(ledger);
    ledger->old_sequence = ledger->tick_sequence;
    ledger->tick_sequence = ledger->sequence;
}

void ledger_free(struct ledger *ledger, uint64_t address, uint64_t sequence)
{
    size_t position = map_number(&ledger->by_address, address);
    if (!position)
        return;
    struct extent *extent = &ledger->mallocs.items[position - 1];
    note_end(ledger, extent, sequence);
    extent_release(extent);
    *extent = ledger->mallocs.items[--ledger->mallocs.count];
    map_set_number(&ledger->by_address, extent->start, position);
    map_remove(&ledger->by_address, address);
}

/* Until it is read again, it has its share of the pages. */
static struct extent part_of(const struct extent *whole, uint64_t start, uint64_t end)
{
    struct extent part = *whole;
    part.start = start > whole->start ? start : whole->start;
    part.end = end < whole->end ? end : whole->end;
    double share = extent_length(&part) / extent_length(whole);
    part.reading.pages.own_bytes *= share;
    part.reading.pages.shared_bytes *= share;
    part.reading.zero_bytes *= share;
    return part;
}

static void open_vacancies(struct ledger *ledger, size_t position, size_t count, uint64_t address)
{
    extent_array *mappings = &ledger->mappings;
    array_extend(mappings, mappings->count + count);
    memmove(mappings->items + position + count, mappings->items + position,
            (mappings->count - count - position) * sizeof *mappings->items);
    for (size_t i = 0; i < count; i++)
        mappings->items[position + i] = (struct extent){address, address};
    ledger->vacancies += count;
}

static void close_vacancies(struct ledger *ledger)
{
    size_t kept = 0;
    array_each (extent, &ledger->mappings)
        if (extent->block)
            ledger->mappings.items[kept++] = *extent;
    ledger->mappings.count = kept;
    ledger->vacancies = 0;
}

static void insert_mapping(struct ledger *ledger, size_t position, struct extent extent)
{
    extent_array *mappings = &ledger->mappings;
    if (position && !mappings->items[position - 1].block) {
        position--;
    } else if (!position && mappings->count && mappings->items[0].block) {
        /* Under `ulimit -s unlimited`, each mapping is higher than the last. */
        position = mappings->count / 8;
        open_vacancies(ledger, 0, position + 1, UINT64_MAX);
    } else if (position == mappings->count || mappings->items[position].block) {
        open_vacancies(ledger, position, 1, extent.start);
    }
    mappings->items[position] = extent;
    ledger->vacancies--;
}

static size_t first_mapping_below(const struct ledger *ledger, uint64_t end)
{
    return bisect(i, 0, ledger->mappings.count, ledger->mappings.items[i].start >= end);
}

/* Leaves what lies above and below the hole. */
static void cut_hole(struct ledger *ledger, size_t position, const struct extent *hole)
{
    struct extent whole = ledger->mappings.items[position];
    bool has_top = hole->end<whole.end, has_bottom = hole->start> whole.start;
    struct extent bottom = part_of(&whole, whole.start, hole->start);
    if (has_top)
        ledger->mappings.items[position] = part_of(&whole, hole->end, whole.end);
    else if (has_bottom)
        ledger->mappings.items[position] = bottom;
    if (has_top && has_bottom) {
        if (whole.block->holders > 1)
            whole.block->holders++;
        else
            bottom.block = extent_create(bottom.start, bottom.end, *whole.block).block;
        insert_mapping(ledger, position + 1, bottom);
    }
    if (!has_top && !has_bottom) {
        ledger->mappings.items[position].block = NULL;
        ledger->vacancies++;
        extent_release(&whole);
    }
}

void ledger_unmap(struct ledger *ledger, uint64_t start, uint64_t end, uint64_t sequence)
{
    extent_array *mappings = &ledger->mappings;
    for (size_t i = first_mapping_below(ledger, end);
         start < end && i < mappings->count && mappings->items[i].end > start; i++) {
        if (mappings->items[i].block) {
            struct extent hole = part_of(&mappings->items[i], start, end);
            note_end(ledger, &hole, sequence);
            cut_hole(ledger, i, &hole);
        }
        /* A new mapping may take the whole range, and the order must hold then too. */
        if (!mappings->items[i].block)
            mappings->items[i] = (struct extent){start, start};
    }
    if (ledger->vacancies > mappings->count / 2)
        close_vacancies(ledger);
}

bool ledger_begin(struct ledger *ledger, uint64_t start, uint64_t end, struct block block)
{
    if (block.source == BLOCK_MALLOC)
        ledger_free(ledger, start, block.sequence);
    else
        ledger_unmap(ledger, start, end, block.sequence);
    if (ledger->mallocs.count + ledger->mappings.count >= EXTENT_LIMIT)
        return false;
    struct extent extent = extent_create(start, end, block);
    ledger->sequence = block.sequence;
    ledger->allocated_bytes += extent_allocated_bytes(&extent);
    if (block.source != BLOCK_MALLOC) {
        insert_mapping(ledger, first_mapping_below(ledger, end), extent);
        return true;
    }
    *array_push(&ledger->mallocs) = extent;
    map_set_number(&ledger->by_address, start, ledger->mallocs.count);
    if (ledger->malloc_places.count < PLACE_LIMIT)
        map_set_number(&ledger->malloc_places, start >> PLACE_SHIFT, start);
    return true;
}

void ledger_list(struct ledger *ledger, extent_list *out)
{
    array_each (extent, &ledger->mallocs)
        *array_push(out) = extent;
    array_each (extent, &ledger->mappings)
        if (extent->block)
            *array_push(out) = extent;
}

static int by_start(const void *left, const void *right)
{
    return COMPARE((*(struct extent *const *)left)->start, (*(struct extent *const *)right)->start);
}

void extent_list_sort(extent_list *list)
{
    array_sort(list, by_start);
}

struct stale {
    uint64_t start, end;
    enum block_source source;
};

void ledger_drop_overlapped(struct ledger *ledger)
{
    extent_list all = {0};
    ARRAY(struct stale) stale = {0};
    ledger_list(ledger, &all);
    extent_list_sort(&all);
    const struct extent *kept = NULL;
    array_each (item, &all) {
        const struct extent *older = *item;
        bool overlaps = kept && older->start < kept->end;
        if (!overlaps || kept->block->sequence < older->block->sequence) {
            older = kept;
            kept = *item;
        }
        if (overlaps)
            *array_push(&stale) = (struct stale){older->start, older->end, older->block->source};
    }
    array_each (item, &stale) {
        if (item->source == BLOCK_MALLOC)
            ledger_free(ledger, item->start, ledger->high_sequence);
        else
            ledger_unmap(ledger, item->start, item->end, ledger->high_sequence);
    }
    if (stale.count)
        forget_high(ledger);
    array_free(&stale);
    array_free(&all);
}

static void copy_map(struct map *to, const struct map *from)
{
    *to = *from;
    if (from->capacity)
        to->slots = memcpy(allocate(from->capacity, sizeof *from->slots), from->slots,
                           from->capacity * sizeof *from->slots);
}

static void share_extents(extent_array *to, const extent_array *from)
{
    array_extend(to, from->count);
    for (size_t i = 0; i < from->count; i++) {
        to->items[i] = from->items[i];
        to->items[i].reading.grown_bytes = 0;
        to->items[i].block->holders++;
    }
}

void ledger_fork(struct ledger *child, struct ledger *parent)
{
    if (!parent->family) {
        parent->family = allocate(1, sizeof *parent->family);
        *parent->family = 1;
    }
    ++*parent->family;
    close_vacancies(parent);
    parent->has_forked = true;
    *child = (struct ledger){.allocated_bytes = parent->allocated_bytes,
                             .sequence = parent->sequence,
                             .tick_sequence = parent->sequence,
                             .old_sequence = parent->sequence,
                             .family = parent->family,
                             .has_forked = true,
                             .is_incomplete = parent->is_incomplete,
                             .is_closed = parent->is_closed};
    share_extents(&child->mallocs, &parent->mallocs);
    share_extents(&child->mappings, &parent->mappings);
    copy_map(&child->by_address, &parent->by_address);
    copy_map(&child->malloc_places, &parent->malloc_places);
    copy_map(&child->sites, &parent->sites);
    for (size_t i = 0; i < child->sites.capacity; i++)
        if (child->sites.slots[i].value.pointer)
            origin_keep(child->sites.slots[i].value.pointer);
}

void ledger_deinit(struct ledger *ledger)
{
    forget_high(ledger);
    extents_clear(&ledger->mallocs);
    close_vacancies(ledger);
    extents_clear(&ledger->mappings);
    array_free(&ledger->mallocs);
    array_free(&ledger->mappings);
    for (size_t i = 0; i < ledger->sites.capacity; i++)
        origin_release(ledger->sites.slots[i].value.pointer);
    map_deinit(&ledger->sites);
    map_deinit(&ledger->by_address);
    map_deinit(&ledger->malloc_places);
    if (ledger->family && !--*ledger->family)
        free(ledger->family);
    *ledger = (struct ledger){0};
}
