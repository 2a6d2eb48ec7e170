/* A block of memory, and the extent of it that one process holds. */
#pragma once

#include "proc/pagemap.h"
#include "sampler/heap/origins.h"

enum block_source { BLOCK_MALLOC, BLOCK_MAPPING, BLOCK_STATIC };

/* After a fork, several processes hold the same one. */
struct block {
    unsigned holders;
    enum block_source source;
    struct origin *origin;
    double weight; /* how many such blocks it stands for */
    uint64_t sequence;
};

struct reading {
    double time_s; /* 0 if its pages have never been read */
    struct residency pages;
    double grown_bytes; /* since the reading before */
    double zero_bytes;  /* only ever read, as last seen before any fork */
};

struct extent {
    uint64_t start, end;
    struct block *block;
    struct reading reading;
    bool is_hugetlb; /* such pages are no part of a process's memory */
};
typedef ARRAY(struct extent) extent_array;
typedef ARRAY(struct extent *) extent_list;

/* The extent's block is a copy of `like`, with a reference of its own to the origin. */
struct extent extent_create(uint64_t start, uint64_t end, struct block like);
void extent_release(struct extent *extent);
/* Releases each, and keeps the array's room. */
void extents_clear(extent_array *extents);
/* Until they are read, the pages of a small block are taken to be resident, and others not. */
struct residency extent_pages(const struct extent *extent);

static inline double extent_length(const struct extent *extent)
{
    return (double)(extent->end - extent->start);
}

static inline double extent_allocated_bytes(const struct extent *extent)
{
    return extent->block->weight * extent_length(extent);
}

/* How many processes may share its pages. Each has its own list of static arrays. */
static inline unsigned extent_holders(const struct extent *extent, unsigned family_size)
{
    return extent->block->source == BLOCK_STATIC ? family_size : extent->block->holders;
}

/* Whether it was taken by chance, and stands for others too. */
static inline bool extent_is_sampled(const struct extent *extent)
{
    return extent->block->weight != 1;
}
