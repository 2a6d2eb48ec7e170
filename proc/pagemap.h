/* Which of a process's anonymous pages are resident, from /proc/PID/pagemap. It needs no privilege,
 * and the kernel lets go of the address space after each page table, so the job is not held up. */
#pragma once

#include "proc/procfs.h"

/* Pages of files and of shared memory, and those in swap, are in neither figure. */
struct residency {
    double own_bytes; /* mapped by this process alone */
    /* Mapped by a fork too, in full. Before Linux 6.7 this includes the pages that were only ever
     * read, which all map the kernel's one page of zeros. */
    double shared_bytes;
};

enum pagemap_care {
    PAGEMAP_QUICK,    /* a long range is probed, which may miss a few scattered pages */
    PAGEMAP_THOROUGH, /* only a range of gigabytes is sampled */
};

struct pagemap {
    struct procfs *fs;
    int descriptor;
    uint64_t page_bytes;
    bool tells_zero_pages; /* from shared ones; false once the kernel is found not to */
    bool has_failed;       /* as when the process has ended: no count since is any good */
};

/* False if the process is gone or may not be read. */
bool pagemap_open(struct pagemap *pagemap, struct procfs *fs, struct task_id task);
void pagemap_close(struct pagemap *pagemap);
/* A page that lies partly in the range counts for that part. */
struct residency pagemap_count(struct pagemap *pagemap, uint64_t start, uint64_t end,
                               enum pagemap_care care);

static inline void residency_add(struct residency *sum, struct residency part, double factor)
{
    sum->own_bytes += factor * part.own_bytes;
    sum->shared_bytes += factor * part.shared_bytes;
}

static inline double residency_bytes(struct residency residency)
{
    return residency.own_bytes + residency.shared_bytes;
}
