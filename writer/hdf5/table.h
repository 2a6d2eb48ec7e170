/* Writing one table as a group of columns on a netCDF dimension, a block of rows at a time.
 * Private to this folder. */
#pragma once

#include "proc/base/buffer.h"
#include "writer/hdf5/output.h"
#include "writer/schema.h"

struct column_writer {
    hid_t dataset;
    hobj_ref_t reference;
    union cell *block; /* a text cell holds an allocated copy */
    /* The stored form of a block that holds only the number with these bits. */
    struct buffer packed;
    uint64_t repeated;
};

/* Only `output` and `id` must be set at first. */
struct table_writer {
    struct hdf5_output *output;
    enum table_id id;
    hid_t group, space, layout, dimension;
    hobj_ref_t scale;
    struct column_writer columns[COLUMN_LIMIT];
    hsize_t written, held, capacity;
};

void table_writer_add(struct table_writer *table, const union cell *row);
/* Writes what it holds, and releases everything. A table with no rows leaves nothing. */
void table_writer_finish(struct table_writer *table);
