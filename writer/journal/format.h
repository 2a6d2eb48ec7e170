/* The journal: what is written while the job runs. docs/format.md describes the bytes.
 *
 * After the header come blocks, each with a length and a checksum, so any prefix of the file reads
 * up to its last whole block. A row holds only the cells that differ from its table's last row. */
#pragma once

#include <stdint.h>

#define JOURNAL_MAGIC "RUNPROF JOURNAL\n"

struct journal_header {
    char magic[sizeof JOURNAL_MAGIC - 1];
    uint32_t version;
};

struct block_header {
    uint32_t length, checksum;
};

enum { BLOCK_LIMIT_BYTES = 16 << 20, JOURNAL_TABLE_LIMIT = 128 };

enum record_type {
    RECORD_SCHEMA = 'T',
    RECORD_DESCRIPTION = 'S',
    RECORD_CHECKPOINT = 'C',
    RECORD_ROW = 0x80, /* plus the table */
};

/* A checkpoint is a brief summary in a block of its own, for those who list runs. A journal longer
 * than this has one, never much further than that from its end. */
enum { CHECKPOINTS_FROM_BYTES = 2 << 20, CHECKPOINT_DISTANCE_BYTES = 1 << 20 };

/* The low two bits of a number's varint. The rest is a zigzag difference from the last value. */
enum number_code { NUMBER_WHOLE, NUMBER_FINE, NUMBER_RAW, NUMBER_UNKNOWN };

/* Times are multiples of this binary fraction of a second, about a microsecond. */
#define FINE_STEPS 1048576.0
