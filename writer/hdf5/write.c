#include "writer/hdf5/write.h"

#include <errno.h>
#include <math.h>

#include "proc/base/text.h"
#include "writer/hdf5/seal.h"
#include "writer/hdf5/table.h"
#include "writer/summary/summary.h"

struct hdf5_writer {
    char *path;
    struct hdf5_output output;
    struct table_writer tables[STORED_TABLE_COUNT];
};

struct error *hdf5_writer_create(const char *path, struct hdf5_writer **out)
{
    AUTO_HDF5 hid_t access = hdf5_access_list(), creation = hdf5_ordered_list(H5P_FILE_CREATE);

    errno = EIO;
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
    if (file < 0)
        return error_errno("cannot write the recording");
    errno = 0;
    struct hdf5_writer *writer = *out = allocate(1, sizeof *writer);
    writer->path = text_copy(path);
    hdf5_output_init(&writer->output, file);
    for (int id = 0; id < STORED_TABLE_COUNT; id++) {
        writer->tables[id].output = &writer->output;
        writer->tables[id].id = id;
    }
    return NULL;
}

void hdf5_writer_add(void *writer, enum table_id id, const union cell *row)
{
    if (id < STORED_TABLE_COUNT)
        table_writer_add(&((struct hdf5_writer *)writer)->tables[id], row);
}

static void write_summary(struct hdf5_output *output, const json_t *summary)
{
    static const char *const texts[] = {"id", "name", "host", "started"};
    hdf5_set_attribute(output, output->file, "format_version", H5T_NATIVE_INT, 0,
                       &(int){FORMAT_VERSION});
    AUTO_FREE char *json = json_to_text(summary, false);
    hdf5_set_text(output, output->file, "summary", json);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        hdf5_set_text(output, output->file, texts[i], json_text_at(summary, texts[i]));
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        double value = summary_metric(summary, metric);
        if (!isnan(value))
            hdf5_set_attribute(output, output->file, metric_table[metric].name, H5T_NATIVE_DOUBLE,
                               0, &value);
    }
}

struct error *hdf5_writer_finish(struct hdf5_writer *writer, const json_t *summary)
{
    struct hdf5_output *output = &writer->output;
    for (int id = 0; id < STORED_TABLE_COUNT; id++)
        table_writer_finish(&writer->tables[id]);
    write_summary(output, summary);
    hdf5_output_deinit(output);
    errno = output->failure;
    struct error *error =
        output->failure ? error_errno("cannot write the recording") : seal_append(writer->path);
    free(writer->path);
    free(writer);
    return error;
}
