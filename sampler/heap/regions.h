/* What each of a process's private mappings is for, judging by /proc/PID/maps. */
#pragma once

#include "proc/maps.h"
#include "sampler/heap/ledger.h"
#include "writer/heap_sample.h"

struct region {
    uint64_t start, end;
    /* HEAP_KEPT for all that belongs to malloc, and HEAP_UNATTRIBUTED if nothing is known. */
    enum heap_kind kind;
    bool is_hugetlb;
};

struct regions {
    ARRAY(struct region) list;       /* by address; only those that can hold anonymous pages */
    code_mapping_array with_statics; /* the code of each module that may have large static data */
};

void regions_parse(const char *maps, struct regions *out);
/* Marks the regions in which malloc has placed blocks, and forgets places that are unmapped. */
void regions_mark_malloc(struct regions *regions, struct map *malloc_places);
void regions_deinit(struct regions *regions);
