/* Reading a recording's HDF5 file a block at a time, through a child process that takes the fall
 * if the file is damaged. For one thread only. Errors do not name the file. */
#pragma once

#include "writer/schema.h"

struct hdf5_reader;

/* `descriptor` is open on `path`. Gives the summary's JSON, allocated. */
MUST_CHECK struct error *hdf5_reader_open(const char *path, int descriptor,
                                          struct hdf5_reader **out, char **summary);
/* A table that the file lacks has no rows. Columns that it lacks, or not asked for, are blank. */
MUST_CHECK struct error *hdf5_reader_scan(struct hdf5_reader *reader, enum table_id table,
                                          column_set columns, row_visitor *visit, void *context);
void hdf5_reader_close(struct hdf5_reader *reader);
