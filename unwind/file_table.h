/* What the whole job has read and written, file by file. It follows the ring in the same shared
 * memory, so a process that is killed loses no count.
 *
 * Entries are only ever added, and no writer waits. Once the table is crowded, further files share
 * an entry whose path has a `*`. The job can overwrite any of this, so nobody trusts it. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "proc/file_use.h"

enum {
    FILE_TABLE_BYTES = 2 << 20,
    FILE_ENTRY_LIMIT = 12288,
    FILE_BUCKETS = 32768,
    FILE_TEXT_BYTES = 1200 << 10,
    FILE_PATH_BYTES = 1024,
};

/* Entries are numbered from 1; 0 is none. */
struct file_entry {
    _Atomic uint64_t counts[FILE_COUNT_KINDS];
    _Atomic uint64_t size_bytes; /* the largest seen, or 0 */
    uint64_t hash;               /* of its path */
    uint32_t path_start, path_length;
};

struct file_table {
    _Alignas(64) _Atomic uint32_t entry_count;
    _Atomic uint32_t text_bytes, large_files, groups;
    _Atomic uint16_t buckets[FILE_BUCKETS];
    _Alignas(64) struct file_entry entries[FILE_ENTRY_LIMIT];
    char text[FILE_TEXT_BYTES];
};

_Static_assert(sizeof(struct file_table) <= FILE_TABLE_BYTES, "the table outgrew its mapping");

/* Whether it is small beside a limit on address space. */
static inline bool file_table_fits(uint64_t limit_bytes)
{
    return FILE_TABLE_BYTES <= limit_bytes / 256;
}
