/* Writing a recording as HDF5 that also opens as netCDF-4, in memory that does not grow with it. */
#pragma once

#include <jansson.h>

#include "writer/schema.h"

struct hdf5_writer;

/* The file must exist already: its creator chooses the permissions. */
MUST_CHECK struct error *hdf5_writer_create(const char *path, struct hdf5_writer **out);
/* A row_visitor. A failure is kept for `hdf5_writer_finish`. */
void hdf5_writer_add(void *writer, enum table_id table, const union cell *row);
/* Completes and seals the file, and frees the writer whatever happens. */
MUST_CHECK struct error *hdf5_writer_finish(struct hdf5_writer *writer, const json_t *summary);
