/* mmap, brk and their relatives.
 *
 * They are exported only under glibc's version, and not as its default. Programs then call ours,
 * but dlsym finds libc's. Open MPI and UCX patch what dlsym finds, to learn when registered memory
 * goes away; had they patched ours, they would miss the munmap within free, and send stale data. */
#include "unwind/agent/heap/heap.h"

#define EXPORT_PAST_DLSYM(function, name) EXPORT_VERSION(function, name, #name "@" ARCH_FIRST_GLIBC)

enum {
    PAGE_BYTES = ARCH_SMALLEST_PAGE_BYTES,
    RECENT_COUNT = 64,
    /* A recent mapping is one word: its first page, its number of pages, and this bit. */
    RECENT_ANONYMOUS = 1,
    RECENT_PAGE_BITS = 23,
};

/* Mappings that were not chosen, and whose end is therefore no news. Any other munmap is sent,
 * since it may cut into a chosen one. */
static _Atomic uint64_t recent[RECENT_COUNT];

static size_t whole_pages(size_t length)
{
    size_t page_bytes = (size_t)getpagesize();
    return (length + page_bytes - 1) & -page_bytes;
}

/* No block of malloc's has an odd address, though it may start where a mapping does. */
static uintptr_t key_of(uintptr_t address)
{
    return address | 1;
}

static _Atomic uint64_t *recent_slot(uintptr_t address)
{
    return &recent[heap_mix(0, address / PAGE_BYTES) % RECENT_COUNT];
}

/* 0 if it does not fit. */
static uint64_t recent_word(uintptr_t address, size_t length)
{
    uint64_t page = address / PAGE_BYTES, pages = length / PAGE_BYTES;
    if (pages >> RECENT_PAGE_BITS || page >> (63 - RECENT_PAGE_BITS))
        return 0;
    return (page << RECENT_PAGE_BITS | pages) << 1;
}

static void forget_recent_within(uintptr_t address, size_t length)
{
    for (_Atomic uint64_t *slot = recent; slot < recent + RECENT_COUNT; slot++) {
        uint64_t word = *slot, start = (word >> (RECENT_PAGE_BITS + 1)) * PAGE_BYTES;
        uint64_t bytes = (word >> 1) % (1U << RECENT_PAGE_BITS) * PAGE_BYTES;
        if (word && start < address + length && address < start + bytes)
            atomic_compare_exchange_strong(slot, &word, 0);
    }
}

static bool is_watched(struct call_site from)
{
    return heap_state == HEAP_ON && !code_is_allocator(from.caller);
}

static bool begin(enum heap_origin origin, uintptr_t address, size_t length, struct call_site from)
{
    struct choice choice = choice_passes(length) ? (struct choice){0} : choice_make(length, from);
    return choice.bytes &&
           send_beginning((struct heap_block){address, length, choice.bytes, origin},
                          origin == HEAP_MMAP ? key_of(address) : 0, choice.site, from);
}

static void begin_mapping(uintptr_t address, size_t length, bool is_anonymous,
                          struct call_site from)
{
    followed_remove(key_of(address), &(struct followed){0});
    if (is_anonymous && begin(HEAP_MMAP, address, length, from))
        forget_recent_within(address, length);
    else
        *recent_slot(address) =
            recent_word(address, length) | (is_anonymous ? RECENT_ANONYMOUS : 0);
}

struct ending {
    bool is_news, is_anonymous;
};

static struct ending forget(uintptr_t address, size_t length)
{
    uint64_t word = *recent_slot(address), wanted = recent_word(address, length);
    if (wanted && (word & ~(uint64_t)RECENT_ANONYMOUS) == wanted) {
        atomic_compare_exchange_strong(recent_slot(address), &(uint64_t){word}, 0);
        return (struct ending){false, word & RECENT_ANONYMOUS};
    }
    struct followed entry;
    bool was_followed = followed_remove(key_of(address), &entry);
    if (was_followed)
        choice_note_end(entry.site);
    return (struct ending){true, was_followed};
}

static void end_range(uintptr_t address, size_t length)
{
    if (forget(address, length).is_news)
        send_end(HEAP_MMAP, address, length, PLACE_NOW);
}

static void *map(void *at, size_t length, int access, int flags, int file, off_t offset)
{
    struct call_site from = CALL_SITE;
    if (!is_watched(from))
        return allocator.mmap(at, length, access, flags, file, offset);
    void *mapping = allocator.mmap(at, length, access, flags, file, offset);
    if (mapping == MAP_FAILED)
        return mapping;
    if (flags & MAP_FIXED)
        end_range((uintptr_t)mapping, whole_pages(length));
    int kind = flags & (MAP_TYPE | MAP_ANONYMOUS | MAP_STACK | MAP_GROWSDOWN);
    begin_mapping((uintptr_t)mapping, whole_pages(length), kind == (MAP_PRIVATE | MAP_ANONYMOUS),
                  from);
    return mapping;
}
EXPORT_PAST_DLSYM(map, mmap);
EXPORT_PAST_DLSYM(map, mmap64);

static int unmap(void *at, size_t length)
{
    uintptr_t address = (uintptr_t)at;
    bool is_valid = whole_pages(address) == address && (intptr_t)whole_pages(length) > 0;
    if (is_valid && is_watched(CALL_SITE))
        end_range(address, whole_pages(length));
    return allocator.munmap(at, length);
}
EXPORT_PAST_DLSYM(unmap, munmap);

/* The last argument counts only under flags that say so, and is passed on as it came. */
static void *remap(void *old, size_t old_length, size_t length, int flags, void *target)
{
    struct call_site from = CALL_SITE;
    if (!allocator_find())
        return (void *)as_libc_result(raw_call(SYS_mremap, (long)old, (long)old_length,
                                               (long)length, flags, (long)target, 0));
    if (!is_watched(from))
        return allocator.mremap(old, old_length, length, flags, target);
    uint64_t place = send_keep_place();
    void *mapping = allocator.mremap(old, old_length, length, flags, target);
    if (mapping == MAP_FAILED)
        return mapping;
    uintptr_t address = (uintptr_t)old;
    old_length = whole_pages(old_length);
    length = whole_pages(length);
    struct ending ending = old_length ? forget(address, old_length) : (struct ending){0};
    /* Of a mapping that we cannot tell from a file's, what stayed in place is left as it was. */
    bool stays = ending.is_news && !ending.is_anonymous && mapping == old;
    size_t kept = stays ? length : 0;
    if (ending.is_news && kept < old_length)
        send_end(HEAP_MMAP, address + kept, old_length - kept, place);
    if (flags & MREMAP_FIXED)
        end_range((uintptr_t)mapping, length);
    if (!stays)
        begin_mapping((uintptr_t)mapping, length, ending.is_anonymous, from);
    return mapping;
}
EXPORT_PAST_DLSYM(remap, mremap);

static void follow_break(uintptr_t old, uintptr_t end, struct call_site from)
{
    if (end > old)
        begin(HEAP_BRK, old, end - old, from);
    else if (end < old)
        send_end(HEAP_BRK, end, old - end, PLACE_NOW);
}

static void *move_break(intptr_t change)
{
    struct call_site from = CALL_SITE;
    void *old = allocator.sbrk(change);
    if ((intptr_t)old != -1 && is_watched(from))
        follow_break((uintptr_t)old, (uintptr_t)old + (uintptr_t)change, from);
    return old;
}
EXPORT_PAST_DLSYM(move_break, sbrk);

static int set_break(void *end)
{
    struct call_site from = CALL_SITE;
    if (!is_watched(from))
        return allocator.brk(end);
    uintptr_t old = (uintptr_t)allocator.sbrk(0);
    int result = allocator.brk(end);
    /* A request that is too low succeeds, and changes nothing. */
    if (result == 0)
        follow_break(old, (uintptr_t)allocator.sbrk(0), from);
    return result;
}
EXPORT_PAST_DLSYM(set_break, brk);
