#include "writer/hdf5/table.h"

#include <zlib.h>

#include "proc/base/text.h"

/* A shorter table is stored in its columns' headers: an index of chunks would outweigh it. */
enum { COMPACT_ROWS = 400, DEFLATE_LEVEL = 1 };

_Static_assert(sizeof(union cell) == sizeof(char *), "a column of cells is passed to HDF5 as is");

static hid_t layout_for(hsize_t rows)
{
    hid_t list = hdf5_ordered_list(H5P_DATASET_CREATE);
    if (rows <= COMPACT_ROWS) {
        H5Pset_layout(list, H5D_COMPACT);
    } else {
        H5Pset_chunk(list, 1, &rows);
        H5Pset_shuffle(list);
        H5Pset_deflate(list, DEFLATE_LEVEL);
    }
    return list;
}

static hid_t create_dataset(struct table_writer *table, const char *name, hid_t type, hid_t layout,
                            hobj_ref_t *reference)
{
    hid_t dataset = hdf5_check(table->output, H5Dcreate2(table->group, name, type, table->space,
                                                         H5P_DEFAULT, layout, H5P_DEFAULT));
    hdf5_check(table->output, H5Rcreate(reference, dataset, ".", H5R_OBJECT, -1));
    return dataset;
}

static bool is_dimension(const struct table_writer *table, size_t index)
{
    return table->id == TABLE_TREE && index == TREE_TIME;
}

static hid_t stored_type(enum column_type type)
{
    if (type == COLUMN_TEXT)
        return hdf5_text_type();
    return type == COLUMN_INTEGER ? H5T_STD_I32LE : H5T_IEEE_F64LE;
}

static void create_column(struct table_writer *table, size_t index)
{
    struct column column = schema_column(table->id, index);
    struct column_writer *writer = &table->columns[index];
    writer->dataset = create_dataset(table, column.name, stored_type(column.type), table->layout,
                                     &writer->reference);
    hdf5_set_fixed_text(table->output, writer->dataset, "units", unit_symbol(column.unit));
    hdf5_set_fixed_text(table->output, writer->dataset, "long_name", column.help);
    if (is_dimension(table, index))
        return;
    /* Not by H5DSattach_scale, which rewrites the scale's whole list for every column. */
    hdf5_set_attribute(table->output, writer->dataset, "DIMENSION_LIST", table->output->references,
                       1, &(hvl_t){1, &table->scale});
}

/* The tree's dimension is its time. Any other is the row number, which has no stored values. */
static void create_group(struct table_writer *table)
{
    struct hdf5_output *output = table->output;
    /* The first block is the whole table, unless it is full. */
    hsize_t most = table->held == BLOCK_ROWS ? H5S_UNLIMITED : table->held;
    table->space = H5Screate_simple(1, &table->held, &most);
    table->layout = layout_for(table->held);
    if (table->id == TABLE_TREE) {
        table->group = hdf5_check(output, H5Gopen2(output->file, "/", H5P_DEFAULT));
        create_column(table, TREE_TIME);
        table->dimension = table->columns[TREE_TIME].dataset;
        table->scale = table->columns[TREE_TIME].reference;
        H5Iinc_ref(table->dimension);
        return;
    }
    AUTO_HDF5 hid_t list = hdf5_ordered_list(H5P_GROUP_CREATE),
                    unstored = hdf5_ordered_list(H5P_DATASET_CREATE);
    table->group = hdf5_check(
        output, H5Gcreate2(output->file, schema_name(table->id), H5P_DEFAULT, list, H5P_DEFAULT));
    table->dimension =
        create_dataset(table, "row", H5T_IEEE_F32BE,
                       table->held == BLOCK_ROWS ? table->layout : unstored, &table->scale);
}

/* What the filters would make of a block that is all one number. */
static bool pack_repeated(struct column_writer *writer)
{
    uint64_t bits;
    memcpy(&bits, writer->block, sizeof bits);
    if (writer->packed.length && writer->repeated == bits)
        return true;
    enum { BYTES = BLOCK_ROWS * sizeof bits };
    AUTO_FREE unsigned char *shuffled = allocate(BYTES, 1), *packed = allocate(BYTES, 1);
    for (size_t byte = 0; byte < sizeof bits; byte++)
        memset(shuffled + byte * BLOCK_ROWS, (unsigned char)(bits >> 8 * byte), BLOCK_ROWS);
    uLongf length = BYTES;
    if (compress2(packed, &length, shuffled, BYTES, DEFLATE_LEVEL) != Z_OK)
        return false;
    buffer_truncate(&writer->packed, 0);
    buffer_append(&writer->packed, packed, length);
    writer->repeated = bits;
    return true;
}

/* In a long run most columns stand still for hours, and deflating them would be most of the work.
 */
static bool write_if_repeated(struct table_writer *table, struct column_writer *writer)
{
    const unsigned char *bytes = (const unsigned char *)writer->block;
    if (table->held != BLOCK_ROWS ||
        memcmp(bytes, bytes + sizeof(double), (BLOCK_ROWS - 1) * sizeof(double)) != 0 ||
        !pack_repeated(writer))
        return false;
    hdf5_check(table->output, H5Dwrite_chunk(writer->dataset, H5P_DEFAULT, 0, &table->written,
                                             writer->packed.length, writer->packed.data));
    return true;
}

/* After the `last` block each column is closed at once, since an open one holds much memory. */
static void write_block(struct table_writer *table, bool last)
{
    struct hdf5_output *output = table->output;
    hsize_t rows = table->held, total = table->written + rows;
    if (!table->written)
        create_group(table);
    AUTO_HDF5 hid_t source = H5Screate_simple(1, &rows, NULL),
                    target = H5Screate_simple(1, &total, NULL), transfer = hdf5_transfer_list(rows);
    H5Sselect_hyperslab(target, H5S_SELECT_SET, &table->written, NULL, &rows, NULL);
    for (size_t i = 0; i < schema_width(table->id); i++) {
        struct column_writer *writer = &table->columns[i];
        enum column_type type = schema_column(table->id, i).type;
        bool is_text = type == COLUMN_TEXT, is_real = !is_text && type != COLUMN_INTEGER;
        if (!table->written && !is_dimension(table, i))
            create_column(table, i);
        if (table->written && !output->failure)
            hdf5_check(output, H5Dset_extent(writer->dataset, &total));
        if (!output->failure && !(is_real && write_if_repeated(table, writer)))
            hdf5_check(output,
                       H5Dwrite(writer->dataset, is_text ? hdf5_text_type() : H5T_NATIVE_DOUBLE,
                                source, target, transfer, writer->block));
        for (size_t row = 0; is_text && row < rows; row++)
            free((char *)writer->block[row].text);
        if (last)
            hdf5_release(&writer->dataset);
    }
    table->written = total;
    table->held = 0;
}

void table_writer_add(struct table_writer *table, const union cell *row)
{
    size_t width = schema_width(table->id);
    column_set texts = schema_texts(table->id);
    if (table->held == table->capacity) {
        table->capacity = table->capacity ? 2 * table->capacity : 8;
        for (size_t i = 0; i < width; i++)
            table->columns[i].block =
                reallocate(table->columns[i].block, table->capacity, sizeof *row);
    }
    for (size_t i = 0; i < width; i++)
        table->columns[i].block[table->held] =
            texts & COLUMN(i) ? (union cell){.text = text_copy(row[i].text)} : row[i];
    if (++table->held == BLOCK_ROWS)
        write_block(table, false);
}

static void finish_dimension(struct table_writer *table)
{
    struct hdf5_output *output = table->output;
    if (table->written > BLOCK_ROWS)
        hdf5_check(output, H5Dset_extent(table->dimension, &table->written));
    AUTO_FREE char *unstored =
        text_format("This is a netCDF dimension but not a netCDF variable.%10llu",
                    (unsigned long long)table->written);
    hdf5_set_fixed_text(output, table->dimension, "NAME",
                        table->id == TABLE_TREE ? "time" : unstored);
    hdf5_set_fixed_text(output, table->dimension, "CLASS", "DIMENSION_SCALE");

    struct user {
        hobj_ref_t dataset;
        int dimension;
    } users[COLUMN_LIMIT];
    memset(users, 0, sizeof users);
    hsize_t count = 0;
    for (size_t i = 0; i < schema_width(table->id); i++)
        if (!is_dimension(table, i))
            users[count++].dataset = table->columns[i].reference;
    AUTO_HDF5 hid_t type = H5Tcreate(H5T_COMPOUND, sizeof *users);
    H5Tinsert(type, "dataset", offsetof(struct user, dataset), H5T_STD_REF_OBJ);
    H5Tinsert(type, "dimension", offsetof(struct user, dimension), H5T_NATIVE_INT);
    hdf5_set_attribute(output, table->dimension, "REFERENCE_LIST", type, count, users);
}

void table_writer_finish(struct table_writer *table)
{
    if (table->held)
        write_block(table, true);
    if (table->written)
        finish_dimension(table);
    for (size_t i = 0; i < schema_width(table->id); i++) {
        hdf5_release(&table->columns[i].dataset);
        free(table->columns[i].block);
        buffer_deinit(&table->columns[i].packed);
    }
    hdf5_release(&table->dimension);
    hdf5_release(&table->layout);
    hdf5_release(&table->space);
    hdf5_release(&table->group);
}
