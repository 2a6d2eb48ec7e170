#include "proc/pagemap.h"

#include <sys/ioctl.h>

#include "proc/base/file.h"
#include "proc/base/map.h"
#include "proc/base/text.h"

#define PRESENT (1ULL << 63)
#define FILE_OR_SHMEM (1ULL << 61)
#define EXCLUSIVE (1ULL << 56)

/* A call costs as much as about a hundred pages. */
enum {
    CHUNK_PAGES = 2048,
    PROBES = 64,
    MOST_EDGES = 6,
    SHORTEST_RUN_SHARE = 8,
    QUICK_PAGES = 1 << 15,
    QUICK_WINDOWS = 512,
    THOROUGH_PAGES = 1 << 20,
    THOROUGH_WINDOWS = 8192,
    WINDOW_PAGES = 16,
};

enum page_state { PAGE_ABSENT, PAGE_OWN, PAGE_SHARED };

/* Linux 6.7's PAGEMAP_SCAN, which older headers lack. */
struct scan_request {
    uint64_t size, flags, start, end, walk_end, runs, run_limit, page_limit;
    uint64_t inverted, required, any_of, returned;
};
struct scan_run {
    uint64_t start, end, categories;
};
#define SCAN_PAGES _IOWR('f', 16, struct scan_request)
enum { SCAN_ZERO_PAGE = 1 << 5, SCAN_RUNS = 128 };

bool pagemap_open(struct pagemap *pagemap, struct procfs *fs, struct task_id task)
{
    AUTO_FREE char *name =
        task.tid ? text_format("task/%d/pagemap", task.tid) : text_copy("pagemap");
    *pagemap = (struct pagemap){fs, procfs_open_regular(fs, task.pid, name),
                                (uint64_t)fs->page_bytes, .tells_zero_pages = true};
    pagemap->has_failed = pagemap->descriptor < 0;
    return !pagemap->has_failed;
}

void pagemap_close(struct pagemap *pagemap)
{
    descriptor_close(&pagemap->descriptor);
}

static void clear_zero_pages(struct pagemap *pagemap, uint64_t first, size_t count,
                             unsigned char *states)
{
    uint64_t size = pagemap->page_bytes;
    struct scan_run runs[SCAN_RUNS] = {0};
    struct scan_request request = {
        sizeof request,          .start = first * size,  .end = (first + count) * size,
        .runs = (uintptr_t)runs, .run_limit = SCAN_RUNS, .required = SCAN_ZERO_PAGE};
    for (int found = SCAN_RUNS; found == SCAN_RUNS && request.start < request.end;) {
        found = procfs_control(pagemap->fs, pagemap->descriptor, SCAN_PAGES, &request);
        pagemap->tells_zero_pages = found >= 0;
        for (int i = 0; i < found; i++)
            memset(states + (runs[i].start / size - first), PAGE_ABSENT,
                   (runs[i].end - runs[i].start) / size);
        request.start = request.walk_end;
    }
}

static void read_states(struct pagemap *pagemap, uint64_t first, size_t count,
                        unsigned char *states)
{
    uint64_t entries[CHUNK_PAGES];
    size_t bytes = count * sizeof *entries;
    if (pagemap->has_failed || procfs_read_at(pagemap->fs, pagemap->descriptor, entries, bytes,
                                              first * sizeof *entries) != (ssize_t)bytes) {
        pagemap->has_failed = true;
        memset(states, PAGE_ABSENT, count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        enum page_state state = entries[i] & EXCLUSIVE ? PAGE_OWN : PAGE_SHARED;
        states[i] = (entries[i] & (PRESENT | FILE_OR_SHMEM)) == PRESENT ? state : PAGE_ABSENT;
    }
    if (pagemap->tells_zero_pages && memchr(states, PAGE_SHARED, count))
        clear_zero_pages(pagemap, first, count, states);
}

static enum page_state state_of(struct pagemap *pagemap, uint64_t page)
{
    unsigned char state;
    read_states(pagemap, page, 1, &state);
    return state;
}

static void add_bytes(struct residency *sum, enum page_state state, uint64_t bytes)
{
    if (state == PAGE_OWN)
        sum->own_bytes += (double)bytes;
    else if (state == PAGE_SHARED)
        sum->shared_bytes += (double)bytes;
}

static struct residency count_all(struct pagemap *pagemap, uint64_t start, uint64_t end)
{
    struct residency sum = {0};
    uint64_t size = pagemap->page_bytes, limit = (end - 1) / size + 1;
    unsigned char states[CHUNK_PAGES];
    for (uint64_t first = start / size; first < limit; first += CHUNK_PAGES) {
        size_t count = limit - first < CHUNK_PAGES ? limit - first : CHUNK_PAGES;
        read_states(pagemap, first, count, states);
        for (size_t i = 0; i < count; i++) {
            uint64_t from = (first + i) * size, to = from + size;
            add_bytes(&sum, states[i], (to < end ? to : end) - (from > start ? from : start));
        }
    }
    return sum;
}

/* Somewhere in the `index`th stride. Even steps would keep time with an array's rows, and random
 * ones would make a range that has not changed seem to. */
static uint64_t place_in_stride(uint64_t first, uint64_t stride, uint64_t index, uint64_t width)
{
    uint64_t seed[] = {first, index};
    return first + index * stride + hash_bytes(seed, sizeof seed) % (stride - width + 1);
}

static struct residency count_windows(struct pagemap *pagemap, uint64_t first, uint64_t pages,
                                      uint64_t windows)
{
    struct residency sum = {0};
    uint64_t size = pagemap->page_bytes, stride = pages / windows;
    for (uint64_t i = 0; i < windows; i++) {
        uint64_t page = place_in_stride(first, stride, i, WINDOW_PAGES);
        residency_add(&sum, count_all(pagemap, page * size, (page + WINDOW_PAGES) * size),
                      (double)stride / WINDOW_PAGES);
    }
    residency_add(&sum,
                  count_all(pagemap, (first + windows * stride) * size, (first + pages) * size), 1);
    return sum;
}

/* The first page after `low` that is not in its state, given that `high` is not. */
static uint64_t find_edge(struct pagemap *pagemap, uint64_t low, uint64_t high,
                          enum page_state state)
{
    return bisect(page, low + 1, high, state_of(pagemap, page) == state);
}

/* Most ranges are a few long runs of pages in one state. False if this one seems not to be. */
static bool count_runs(struct pagemap *pagemap, uint64_t first, uint64_t pages,
                       struct residency *sum)
{
    uint64_t places[PROBES + 2], stride = (pages - 2) / PROBES;
    enum page_state states[PROBES + 2];
    int edges = 0;
    for (int i = 0; i < PROBES + 2; i++) {
        uint64_t end_page = i ? first + pages - 1 : first;
        places[i] =
            i && i <= PROBES ? place_in_stride(first + 1, stride, (uint64_t)i - 1, 1) : end_page;
        states[i] = state_of(pagemap, places[i]);
        edges += i && states[i] != states[i - 1];
        if (edges > MOST_EDGES)
            return false;
    }
    uint64_t from = first;
    for (int i = 1; i < PROBES + 2; i++) {
        if (states[i] == states[i - 1])
            continue;
        uint64_t edge = find_edge(pagemap, places[i - 1], places[i], states[i - 1]);
        /* A probe that meets so short a run suggests many more that none met. */
        if (from != first && edge - from < stride / SHORTEST_RUN_SHARE)
            return false;
        add_bytes(sum, states[i - 1], (edge - from) * pagemap->page_bytes);
        from = edge;
    }
    add_bytes(sum, states[PROBES + 1], (first + pages - from) * pagemap->page_bytes);
    return true;
}

struct residency pagemap_count(struct pagemap *pagemap, uint64_t start, uint64_t end,
                               enum pagemap_care care)
{
    struct residency sum = {0};
    uint64_t size = pagemap->page_bytes;
    bool is_quick = care == PAGEMAP_QUICK;
    if (end <= start)
        return sum;
    if ((end - start) / size <= (is_quick ? CHUNK_PAGES : THOROUGH_PAGES))
        return count_all(pagemap, start, end);
    /* The pages at the ends are read apart: an allocator has often written its header there. */
    uint64_t first = start / size + 1, pages = (end - 1) / size - first;
    if (!is_quick)
        sum = count_windows(pagemap, first, pages, THOROUGH_WINDOWS);
    else if (!count_runs(pagemap, first, pages, &sum))
        sum = pages <= QUICK_PAGES ? count_all(pagemap, first * size, (first + pages) * size)
                                   : count_windows(pagemap, first, pages, QUICK_WINDOWS);
    residency_add(&sum, count_all(pagemap, start, first * size), 1);
    residency_add(&sum, count_all(pagemap, (first + pages) * size, end), 1);
    return sum;
}
