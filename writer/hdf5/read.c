#include "writer/hdf5/read.h"

#include <sys/stat.h>
#include <unistd.h>

#include "proc/base/text.h"
#include "writer/hdf5/library.h"
#include "writer/hdf5/seal.h"

/* Deflate packs at most about a thousand bytes into one, so a longer table is a false claim. */
enum { ROWS_PER_FILE_BYTE = 300 };

struct hdf5_reader {
    hid_t file;
    hsize_t row_limit;
};

static bool read_attribute(hid_t file, const char *name, hid_t type, void *out)
{
    AUTO_HDF5 hid_t attribute = H5Aopen(file, name, H5P_DEFAULT);
    AUTO_HDF5 hid_t space = H5Aget_space(attribute);
    return H5Sget_simple_extent_npoints(space) == 1 && H5Aread(attribute, type, out) >= 0;
}

static struct error *read_summary(hid_t file, char **summary)
{
    int version;
    char *text = NULL;
    if (!read_attribute(file, "format_version", H5T_NATIVE_INT, &version))
        return error_format("an HDF5 file, but not a runprof recording");
    if (version > FORMAT_VERSION)
        return error_format("written by a newer runprof (format %d; this one reads up to %d)",
                            version, FORMAT_VERSION);
    if (!read_attribute(file, "summary", hdf5_text_type(), &text) || !text)
        return error_format("not a runprof recording, or damaged: it has no summary");
    *summary = text_copy(text);
    H5free_memory(text);
    return NULL;
}

struct error *hdf5_reader_open(const char *path, int descriptor, struct hdf5_reader **out,
                               char **summary)
{
    static const char signature[] = "\211HDF\r\n\032\n";
    char start[sizeof signature] = "";
    struct stat status;
    if (fstat(descriptor, &status) != 0 || pread(descriptor, start, sizeof start - 1, 0) < 0)
        return error_errno("cannot be read");
    if (!seal_intact(descriptor))
        return error_format("damaged: its checksum does not match");
    if (!text_equal(start, signature))
        return error_format(status.st_size ? "not a runprof recording"
                                           : "empty, not a runprof recording");
    AUTO_HDF5 hid_t access = hdf5_access_list();
    H5Pset_libver_bounds(access, H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST);
    AUTO_HDF5 hid_t file = H5Fopen(path, H5F_ACC_RDONLY, access);
    if (file < 0)
        return error_format("truncated or damaged: HDF5 cannot open it");
    TRY(read_summary(file, summary));
    *out = allocate(1, sizeof **out);
    **out = (struct hdf5_reader){file, (hsize_t)status.st_size * ROWS_PER_FILE_BYTE};
    file = H5I_INVALID_HID;
    return NULL;
}

void hdf5_reader_close(struct hdf5_reader *reader)
{
    if (reader)
        hdf5_release(&reader->file);
    free(reader);
}

struct column_reader {
    size_t index;
    bool is_text;
    hid_t dataset;
    union cell *block;
};

struct table_reader {
    struct column_reader columns[COLUMN_LIMIT];
    size_t count;
    hsize_t rows;
};

static bool open_columns(hid_t group, enum table_id id, column_set wanted,
                         struct table_reader *table)
{
    for (size_t i = 0; i < schema_width(id); i++) {
        struct column column = schema_column(id, i);
        htri_t exists = wanted & COLUMN(i) ? H5Lexists(group, column.name, H5P_DEFAULT) : 0;
        if (exists == 0)
            continue;
        hid_t dataset = H5Dopen2(group, column.name, H5P_DEFAULT);
        table->columns[table->count++] =
            (struct column_reader){i, column.type == COLUMN_TEXT, dataset, NULL};
        AUTO_HDF5 hid_t space = H5Dget_space(dataset);
        hsize_t rows;
        if (H5Sget_simple_extent_ndims(space) != 1 ||
            H5Sget_simple_extent_dims(space, &rows, NULL) != 1 ||
            (table->count > 1 && rows != table->rows))
            return false;
        table->rows = rows;
    }
    return true;
}

static bool read_block(struct table_reader *table, hsize_t first, hsize_t rows)
{
    AUTO_HDF5 hid_t memory = H5Screate_simple(1, &rows, NULL),
                    stored = H5Screate_simple(1, &table->rows, NULL),
                    transfer = hdf5_transfer_list(rows);
    H5Sselect_hyperslab(stored, H5S_SELECT_SET, &first, NULL, &rows, NULL);
    for (struct column_reader *column = table->columns; column < table->columns + table->count;
         column++) {
        if (!column->block)
            column->block = allocate(rows, sizeof *column->block);
        if (H5Dread(column->dataset, column->is_text ? hdf5_text_type() : H5T_NATIVE_DOUBLE, memory,
                    stored, transfer, column->block) < 0)
            return false;
    }
    return true;
}

static void visit_block(struct table_reader *table, enum table_id id, hsize_t rows,
                        row_visitor *visit, void *context)
{
    union cell row[COLUMN_LIMIT];
    schema_blank_row(id, row);
    const struct column_reader *end = table->columns + table->count;
    for (hsize_t i = 0; i < rows; i++) {
        for (const struct column_reader *column = table->columns; column < end; column++) {
            row[column->index] = column->block[i];
            if (column->is_text && !row[column->index].text)
                row[column->index].text = "";
        }
        visit(context, id, row);
        for (const struct column_reader *column = table->columns; column < end; column++)
            if (column->is_text)
                H5free_memory((char *)column->block[i].text);
    }
}

struct error *hdf5_reader_scan(struct hdf5_reader *reader, enum table_id id, column_set columns,
                               row_visitor *visit, void *context)
{
    if (id != TABLE_TREE && H5Lexists(reader->file, schema_name(id), H5P_DEFAULT) == 0)
        return NULL;
    AUTO_HDF5 hid_t group = H5Gopen2(reader->file, schema_name(id), H5P_DEFAULT);
    struct table_reader table = {0};
    bool opened = group >= 0 && open_columns(group, id, columns, &table);
    bool sound = opened && table.rows <= reader->row_limit;
    for (hsize_t first = 0; sound && first < table.rows; first += BLOCK_ROWS) {
        hsize_t rows = table.rows - first < BLOCK_ROWS ? table.rows - first : BLOCK_ROWS;
        sound = read_block(&table, first, rows);
        if (sound)
            visit_block(&table, id, rows, visit, context);
    }
    for (size_t i = 0; i < table.count; i++) {
        hdf5_release(&table.columns[i].dataset);
        free(table.columns[i].block);
    }
    if (opened && table.rows > reader->row_limit)
        return error_format("damaged: the table '%s' claims more rows than the file can hold",
                            schema_name(id));
    return sound ? NULL : error_format("damaged: the table '%s' cannot be read", schema_name(id));
}
