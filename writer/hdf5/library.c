#include "writer/hdf5/library.h"

#include <malloc.h>
#include <stdlib.h>

void hdf5_release(hid_t *id)
{
    if (*id > 0)
        H5Idec_ref(*id);
    *id = H5I_INVALID_HID;
}

static hid_t text_type;

static void start(void)
{
    /* The variable outranks the access list. The job has its own copy of the environment. */
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1);
    unsetenv("HDF5_DRIVER");
    unsetenv("HDF5_VOL_CONNECTOR");
    /* Each chunk allocates and frees half a megabyte, which would go back to the kernel each time.
     */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
    /* The library's exit handler crashes on a file that failed to close. */
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    /* A foreign file must not make us load filter plugins. */
    H5PLset_loading_state(0);
    text_type = H5Tcopy(H5T_C_S1);
    H5Tset_size(text_type, H5T_VARIABLE);
    H5Tset_cset(text_type, H5T_CSET_UTF8);
}

hid_t hdf5_access_list(void)
{
    if (!text_type)
        start();
    hid_t list = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_libver_bounds(list, H5F_LIBVER_V18, H5F_LIBVER_V18);
    /* Whole chunks are read and written, once each, so a cache would only hold memory. */
    H5Pset_cache(list, 0, 1, 0, 1);
    return list;
}

hid_t hdf5_transfer_list(hsize_t rows)
{
    enum { WIDEST_CELL_BYTES = 16, SMALLEST_BYTES = 4096 };
    hid_t list = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_buffer(list, SMALLEST_BYTES + rows * WIDEST_CELL_BYTES, NULL, NULL);
    return list;
}

hid_t hdf5_text_type(void)
{
    return text_type;
}
