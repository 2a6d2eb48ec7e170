/* An HDF5 file that is being written, and its attributes. Private to this folder. */
#pragma once

#include "writer/hdf5/library.h"

struct hdf5_output {
    hid_t file;
    int failure; /* errno of the first */
    /* Made once, since a small file is mostly attributes. */
    hid_t scalar, single, fixed_text, references;
};

void hdf5_output_init(struct hdf5_output *output, hid_t file);
/* Closes the file too, and notes a failure of that. */
void hdf5_output_deinit(struct hdf5_output *output);

/* Notes a failed call, and returns its result. */
hid_t hdf5_check(struct hdf5_output *output, hid_t result);
/* A creation list of that class. netCDF needs the order of creation kept. */
hid_t hdf5_ordered_list(hid_t class);

/* With a `count` of 0, the attribute is a scalar. */
void hdf5_set_attribute(struct hdf5_output *output, hid_t object, const char *name, hid_t type,
                        hsize_t count, const void *value);
/* Of variable length, which h5py reads as `str`. */
void hdf5_set_text(struct hdf5_output *output, hid_t object, const char *name, const char *text);
/* Of fixed length, which is netCDF's classic kind and much quicker to write. */
void hdf5_set_fixed_text(struct hdf5_output *output, hid_t object, const char *name,
                         const char *text);
