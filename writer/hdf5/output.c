#include "writer/hdf5/output.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>

void hdf5_output_init(struct hdf5_output *output, hid_t file)
{
    *output = (struct hdf5_output){.file = file,
                                   .scalar = H5Screate(H5S_SCALAR),
                                   .single = H5Screate_simple(1, &(hsize_t){1}, NULL),
                                   .fixed_text = H5Tcopy(H5T_C_S1),
                                   .references = H5Tvlen_create(H5T_STD_REF_OBJ)};
}

void hdf5_output_deinit(struct hdf5_output *output)
{
    hdf5_check(output, H5Fclose(output->file));
    hdf5_release(&output->scalar);
    hdf5_release(&output->single);
    hdf5_release(&output->fixed_text);
    hdf5_release(&output->references);
}

hid_t hdf5_check(struct hdf5_output *output, hid_t result)
{
    if (result < 0 && !output->failure)
        output->failure = errno ? errno : EIO;
    return result;
}

hid_t hdf5_ordered_list(hid_t class)
{
    hid_t list = H5Pcreate(class);
    if (class != H5P_DATASET_CREATE) {
        H5Pset_link_creation_order(list, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
        /* Keep links and attributes in the header: the indexes that replace it cost 10 KB. */
        H5Pset_link_phase_change(list, 128, 64);
        H5Pset_attr_phase_change(list, 128, 64);
    }
    H5Pset_attr_creation_order(list, H5P_CRT_ORDER_TRACKED);
    H5Pset_obj_track_times(list, false);
    return list;
}

void hdf5_set_attribute(struct hdf5_output *output, hid_t object, const char *name, hid_t type,
                        hsize_t count, const void *value)
{
    AUTO_HDF5 hid_t list = count > 1 ? H5Screate_simple(1, &count, NULL) : H5I_INVALID_HID;
    hid_t space = list;
    if (count <= 1)
        space = count ? output->single : output->scalar;
    AUTO_HDF5 hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    hdf5_check(output, H5Awrite(attribute, type, value));
}

void hdf5_set_text(struct hdf5_output *output, hid_t object, const char *name, const char *text)
{
    hdf5_set_attribute(output, object, name, hdf5_text_type(), 0, &text);
}

void hdf5_set_fixed_text(struct hdf5_output *output, hid_t object, const char *name,
                         const char *text)
{
    H5Tset_size(output->fixed_text, strlen(text) + 1);
    hdf5_set_attribute(output, object, name, output->fixed_text, 0, text);
}
