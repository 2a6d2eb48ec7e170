#include "unwind/generated/index.h"

#include <math.h>

#include "proc/base/text.h"

enum { PAGE_BITS = 12, PAGE_COST_BYTES = 160 };

struct page {
    ARRAY(struct indexed_function *) functions; /* those that touch it, by address */
    double replaced_s;                          /* whatever was removed had gone by then */
};

static uint64_t first_page(const struct indexed_function *function)
{
    return function->start >> PAGE_BITS;
}

static uint64_t last_page(const struct indexed_function *function)
{
    return (function->end - 1) >> PAGE_BITS;
}

static size_t cost_of(const struct indexed_function *function)
{
    return sizeof *function + strlen(function->name) + function->details_bytes +
           (last_page(function) - first_page(function) + 1) * sizeof(void *);
}

/* Of the first function that ends above the address. */
static size_t position_of(const struct page *page, uint64_t address)
{
    return bisect(i, 0, page->functions.count, page->functions.items[i]->end <= address);
}

static struct page *page_for(struct code_index *index, uint64_t number)
{
    struct page *page = map_pointer(&index->pages, number);
    if (!page) {
        page = allocate(1, sizeof *page);
        map_set_pointer(&index->pages, number, page);
        index->bytes += PAGE_COST_BYTES;
    }
    return page;
}

void code_index_remove(struct code_index *index, struct indexed_function *function, double known_s)
{
    for (uint64_t number = first_page(function); number <= last_page(function); number++) {
        struct page *page = page_for(index, number);
        size_t position = position_of(page, function->start);
        array_remove(&page->functions, position);
        page->replaced_s = fmax(page->replaced_s, known_s);
    }
    index->bytes -= cost_of(function);
    free(function->details);
    free(function->shapes);
    free(function);
}

static void place(struct code_index *index, struct page *page, struct indexed_function *function,
                  double known_s)
{
    size_t position = position_of(page, function->start);
    while (position < page->functions.count &&
           page->functions.items[position]->start < function->end)
        code_index_remove(index, page->functions.items[position], known_s);
    array_extend(&page->functions, page->functions.count + 1);
    struct indexed_function **slot = &page->functions.items[position];
    memmove(slot + 1, slot, (page->functions.count - 1 - position) * sizeof(void *));
    *slot = function;
    function->since_s = fmax(function->since_s, page->replaced_s);
}

struct indexed_function *code_index_add(struct code_index *index, uint64_t start, uint64_t bytes,
                                        const char *name, double known_s)
{
    if (!bytes || bytes > INDEX_FUNCTION_LIMIT_BYTES || start + bytes < start)
        return NULL;
    size_t length = strnlen(name, INDEX_NAME_LIMIT_BYTES);
    struct indexed_function *function = allocate(1, sizeof *function + length + 1);
    *function = (struct indexed_function){start, start + bytes, index->cleared_s};
    memcpy(function->name, name, length);
    for (uint64_t number = first_page(function); number <= last_page(function); number++)
        place(index, page_for(index, number), function, known_s);
    index->bytes += cost_of(function);
    return function;
}

void code_index_attach(struct code_index *index, struct indexed_function *function,
                       const void *details, size_t bytes)
{
    function->details = memcpy(allocate(bytes, 1), details, bytes);
    function->details_bytes = bytes;
    index->bytes += bytes;
}

struct indexed_function *code_index_find(const struct code_index *index, uint64_t address,
                                         double time_s)
{
    const struct page *page = map_pointer(&index->pages, address >> PAGE_BITS);
    size_t position = page ? position_of(page, address) : 0;
    if (!page || position == page->functions.count)
        return NULL;
    struct indexed_function *function = page->functions.items[position];
    return function->start <= address && function->since_s <= time_s ? function : NULL;
}

void code_index_move(struct code_index *index, uint64_t old_start, uint64_t start, uint64_t bytes,
                     double known_s)
{
    struct indexed_function *old = code_index_find(index, old_start, INFINITY);
    bool is_known = old && old->start == old_start && old->end - old->start == bytes;
    AUTO_FREE char *name = text_copy(is_known ? old->name : "");
    size_t details_bytes = is_known ? old->details_bytes : 0;
    AUTO_FREE void *details = is_known ? old->details : NULL;
    if (is_known) {
        old->details = NULL;
        code_index_remove(index, old, known_s);
    }
    struct indexed_function *moved = code_index_add(index, start, bytes, name, known_s);
    if (moved && details)
        code_index_attach(index, moved, details, details_bytes);
    if (moved && !is_known)
        code_index_remove(index, moved, known_s);
}

void code_index_clear(struct code_index *index, double known_s)
{
    for (size_t i = 0; i < index->pages.capacity; i++) {
        struct page *page = index->pages.slots[i].value.pointer;
        while (page && page->functions.count)
            code_index_remove(index, *array_last(&page->functions), known_s);
        if (page)
            array_free(&page->functions);
    }
    map_free_values(&index->pages);
    *index = (struct code_index){.cleared_s = known_s};
}
