#include "writer/hdf5/write.h"

#include <errno.h>
#include <math.h>

#include "proc/base/buffer.h"
#include "proc/base/text.h"
#include "writer/hdf5/library.h"
#include "writer/hdf5/seal.h"
#include "writer/summary/summary.h"

/* A shorter table is stored in its columns' headers: an index of chunks would outweigh it. */
enum { COMPACT_ROWS = 400 };

struct table_writer {
    hid_t group, datasets[COLUMN_LIMIT];
    ARRAY(union cell) block[COLUMN_LIMIT]; /* a text cell holds an allocated copy */
    hsize_t written;
};

struct hdf5_writer {
    char *path;
    hid_t file;
    int failure; /* errno of the first */
    struct table_writer tables[TABLE_COUNT];
};

static hid_t check(struct hdf5_writer *writer, hid_t result)
{
    if (result < 0 && !writer->failure)
        writer->failure = errno ? errno : EIO;
    return result;
}

static void set_attribute(struct hdf5_writer *writer, hid_t object, const char *name, hid_t type,
                          hsize_t count, const void *value)
{
    AUTO_HDF5 hid_t space = count ? H5Screate_simple(1, &count, NULL) : H5Screate(H5S_SCALAR);
    AUTO_HDF5 hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    check(writer, H5Awrite(attribute, type, value));
}

static void set_text(struct hdf5_writer *writer, hid_t object, const char *name, const char *text)
{
    set_attribute(writer, object, name, hdf5_text_type(), 0, &text);
}

/* The dimension scale convention asks for strings of fixed length. */
static void set_fixed_text(struct hdf5_writer *writer, hid_t object, const char *name,
                           const char *text)
{
    AUTO_HDF5 hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, strlen(text) + 1);
    set_attribute(writer, object, name, type, 0, text);
}

/* netCDF lists things in the order of their creation, so that must be kept. */
static hid_t ordered_list(hid_t class)
{
    hid_t list = H5Pcreate(class);
    if (class != H5P_DATASET_CREATE)
        H5Pset_link_creation_order(list, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    H5Pset_attr_creation_order(list, H5P_CRT_ORDER_TRACKED);
    H5Pset_obj_track_times(list, false);
    return list;
}

static hid_t create_dataset(struct hdf5_writer *writer, hid_t group, const char *name, hid_t type,
                            hsize_t rows, hid_t layout)
{
    hsize_t most = rows == BLOCK_ROWS ? H5S_UNLIMITED : rows;
    AUTO_HDF5 hid_t space = H5Screate_simple(1, &rows, &most);
    return check(writer, H5Dcreate2(group, name, type, space, H5P_DEFAULT, layout, H5P_DEFAULT));
}

static hid_t layout_for(hsize_t rows)
{
    hid_t list = ordered_list(H5P_DATASET_CREATE);
    if (rows <= COMPACT_ROWS) {
        H5Pset_layout(list, rows ? H5D_COMPACT : H5D_CONTIGUOUS);
    } else {
        H5Pset_chunk(list, 1, &rows);
        H5Pset_shuffle(list);
        H5Pset_deflate(list, 1);
    }
    return list;
}

/* `rows` is the whole table's length, unless it is a full block. */
static void create_table(struct hdf5_writer *writer, enum table_id id, hsize_t rows)
{
    struct table_writer *table = &writer->tables[id];
    AUTO_HDF5 hid_t list = ordered_list(H5P_GROUP_CREATE), layout = layout_for(rows);
    table->group = check(writer, id == TABLE_TREE ? H5Gopen2(writer->file, "/", H5P_DEFAULT)
                                                  : H5Gcreate2(writer->file, schema_name(id),
                                                               H5P_DEFAULT, list, H5P_DEFAULT));
    for (size_t i = 0; i < schema_width(id); i++) {
        struct column column = schema_column(id, i);
        hid_t type = column.type == COLUMN_TEXT      ? hdf5_text_type()
                     : column.type == COLUMN_INTEGER ? H5T_STD_I32LE
                                                     : H5T_IEEE_F64LE;
        table->datasets[i] = create_dataset(writer, table->group, column.name, type, rows, layout);
        set_text(writer, table->datasets[i], "units", unit_symbol(column.unit));
        set_text(writer, table->datasets[i], "long_name", column.help);
    }
}

static void write_block(struct hdf5_writer *writer, enum table_id id)
{
    struct table_writer *table = &writer->tables[id];
    hsize_t rows = table->block[0].count, total = table->written + rows;
    if (!table->group)
        create_table(writer, id, rows);
    AUTO_HDF5 hid_t source = H5Screate_simple(1, &rows, NULL),
                    target = H5Screate_simple(1, &total, NULL), transfer = hdf5_transfer_list(rows);
    H5Sselect_hyperslab(target, H5S_SELECT_SET, &table->written, NULL, &rows, NULL);
    for (size_t i = 0; rows && i < schema_width(id); i++) {
        bool is_text = schema_column(id, i).type == COLUMN_TEXT;
        if (table->written && !writer->failure)
            check(writer, H5Dset_extent(table->datasets[i], &total));
        if (!writer->failure)
            check(writer,
                  H5Dwrite(table->datasets[i], is_text ? hdf5_text_type() : H5T_NATIVE_DOUBLE,
                           source, target, transfer, table->block[i].items));
        for (size_t row = 0; is_text && row < rows; row++)
            free((char *)table->block[i].items[row].text);
        table->block[i].count = 0;
    }
    table->written = total;
}

_Static_assert(sizeof(union cell) == sizeof(char *), "a column of cells is passed to HDF5 as is");

void hdf5_writer_add(void *context, enum table_id id, const union cell *row)
{
    struct hdf5_writer *writer = context;
    struct table_writer *table = &writer->tables[id];
    size_t width = schema_width(id);
    for (size_t i = 0; i < width; i++) {
        union cell *cell = array_push(&table->block[i]);
        *cell = row[i];
        if (schema_column(id, i).type == COLUMN_TEXT)
            cell->text = text_copy(row[i].text);
    }
    if (table->block[0].count == BLOCK_ROWS)
        write_block(writer, id);
}

/* A dimension with no values, which is what a table's row number is. */
static hid_t create_row_dimension(struct hdf5_writer *writer, const struct table_writer *table)
{
    bool extended = table->written >= BLOCK_ROWS;
    AUTO_HDF5 hid_t layout = extended ? layout_for(BLOCK_ROWS) : ordered_list(H5P_DATASET_CREATE);
    hid_t dimension = create_dataset(writer, table->group, "row", H5T_IEEE_F32BE,
                                     extended ? BLOCK_ROWS : table->written, layout);
    if (extended)
        check(writer, H5Dset_extent(dimension, &table->written));
    AUTO_FREE char *name =
        text_format("This is a netCDF dimension but not a netCDF variable.%10llu",
                    (unsigned long long)table->written);
    set_fixed_text(writer, dimension, "NAME", name);
    return dimension;
}

/* Written out here because H5DSattach_scale rewrites the scale's whole list for every column. */
static void attach_dimension(struct hdf5_writer *writer, enum table_id id, hid_t dimension)
{
    const struct table_writer *table = &writer->tables[id];
    struct user {
        hobj_ref_t dataset;
        int dimension;
    } users[COLUMN_LIMIT];
    memset(users, 0, sizeof users);
    hsize_t count = 0;
    hobj_ref_t scale = 0;
    check(writer, H5Rcreate(&scale, dimension, ".", H5R_OBJECT, -1));
    AUTO_HDF5 hid_t list_type = H5Tvlen_create(H5T_STD_REF_OBJ);
    for (size_t i = 0; i < schema_width(id); i++) {
        if (table->datasets[i] == dimension)
            continue;
        set_attribute(writer, table->datasets[i], "DIMENSION_LIST", list_type, 1,
                      &(hvl_t){1, &scale});
        check(writer, H5Rcreate(&users[count++].dataset, table->datasets[i], ".", H5R_OBJECT, -1));
    }
    AUTO_HDF5 hid_t user_type = H5Tcreate(H5T_COMPOUND, sizeof *users);
    H5Tinsert(user_type, "dataset", offsetof(struct user, dataset), H5T_STD_REF_OBJ);
    H5Tinsert(user_type, "dimension", offsetof(struct user, dimension), H5T_NATIVE_INT);
    set_fixed_text(writer, dimension, "CLASS", "DIMENSION_SCALE");
    set_attribute(writer, dimension, "REFERENCE_LIST", user_type, count, users);
}

static void finish_table(struct hdf5_writer *writer, enum table_id id)
{
    struct table_writer *table = &writer->tables[id];
    if (table->block[0].count)
        write_block(writer, id);
    if (table->group && id == TABLE_TREE) {
        set_fixed_text(writer, table->datasets[TREE_TIME], "NAME", "time");
        attach_dimension(writer, id, table->datasets[TREE_TIME]);
    } else if (table->group) {
        AUTO_HDF5 hid_t dimension = create_row_dimension(writer, table);
        attach_dimension(writer, id, dimension);
    }
    for (size_t i = 0; i < schema_width(id); i++) {
        hdf5_release(&table->datasets[i]);
        array_free(&table->block[i]);
    }
    hdf5_release(&table->group);
}

static void write_summary(struct hdf5_writer *writer, const json_t *summary)
{
    static const char *const texts[] = {"id", "name", "host", "started"};
    set_attribute(writer, writer->file, "format_version", H5T_NATIVE_INT, 0,
                  &(int){FORMAT_VERSION});
    AUTO_FREE char *json = json_to_text(summary, false);
    set_text(writer, writer->file, "summary", json);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        set_text(writer, writer->file, texts[i], json_text_at(summary, texts[i]));
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        double value = summary_metric(summary, metric);
        if (!isnan(value))
            set_attribute(writer, writer->file, metric_table[metric].name, H5T_NATIVE_DOUBLE, 0,
                          &value);
    }
}

struct error *hdf5_writer_create(const char *path, struct hdf5_writer **out)
{
    AUTO_HDF5 hid_t access = hdf5_access_list(), creation = ordered_list(H5P_FILE_CREATE);
    /* Keep links and attributes in the header: the indexes that replace it cost 10 KB. */
    H5Pset_link_phase_change(creation, 128, 64);
    H5Pset_attr_phase_change(creation, 128, 64);
    errno = EIO;
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
    if (file < 0)
        return error_errno("cannot write the recording");
    errno = 0;
    *out = allocate(1, sizeof **out);
    (*out)->path = text_copy(path);
    (*out)->file = file;
    return NULL;
}

struct error *hdf5_writer_finish(struct hdf5_writer *writer, const json_t *summary)
{
    for (int id = 0; id < TABLE_COUNT; id++)
        finish_table(writer, id);
    write_summary(writer, summary);
    check(writer, H5Fclose(writer->file));
    errno = writer->failure;
    struct error *error =
        writer->failure ? error_errno("cannot write the recording") : seal_append(writer->path);
    free(writer->path);
    free(writer);
    return error;
}
