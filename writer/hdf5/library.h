/* What writing and reading HDF5 have in common. Private to this folder. */
#pragma once

#include <hdf5.h>

enum { BLOCK_ROWS = 8192 };

/* Closes any kind of identifier; a negative one is a failed call's, and is left alone. */
void hdf5_release(hid_t *id);
#define AUTO_HDF5 __attribute__((cleanup(hdf5_release)))

/* A file access list with locking off, since locks fail or hang on Lustre, NFS and DVS. Also
 * starts the library, with its printing of error stacks off. */
hid_t hdf5_access_list(void);
/* For reading or writing `rows` cells. The library's own list clears a megabyte to convert any. */
hid_t hdf5_transfer_list(hsize_t rows);
/* Variable-length UTF-8. Not to be released. */
hid_t hdf5_text_type(void);
