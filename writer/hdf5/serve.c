#include "writer/hdf5/serve.h"

#include "proc/base/text.h"
#include "writer/hdf5/library.h"
#include "writer/hdf5/worker.h"

/* Deflate packs at most about a thousand bytes into one, so a longer table is a false claim. */
enum { ROWS_PER_FILE_BYTE = 300 };

static struct {
    hid_t file;
    struct stat status;
} current;

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static struct error *open_file(const struct read_request *request)
{
    if (current.file > 0 && is_same_file(&current.status, &request->status))
        return NULL;
    hdf5_release(&current.file);
    AUTO_HDF5 hid_t access = hdf5_access_list();
    H5Pset_libver_bounds(access, H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST);
    current.file = H5Fopen(request->path, H5F_ACC_RDONLY, access);
    if (stat(request->path, &current.status) != 0)
        return error_errno("cannot be opened");
    if (!is_same_file(&current.status, &request->status))
        return error_format("it was changed while it was being read");
    return current.file < 0 ? error_format("truncated or damaged: HDF5 cannot open it") : NULL;
}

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

struct column_reader {
    size_t index;
    bool is_text;
    hid_t dataset;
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
            (struct column_reader){i, column.type == COLUMN_TEXT, dataset};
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

/* Frees the texts. */
static void send_texts(int socket, size_t index, const union cell *block, hsize_t rows)
{
    AUTO_BUFFER struct buffer texts = {0};
    for (hsize_t i = 0; i < rows; i++) {
        const char *text = block[i].text ? block[i].text : "";
        buffer_append(&texts, text, strlen(text) + 1);
        H5free_memory((char *)block[i].text);
    }
    worker_send(socket, (struct message){MESSAGE_COLUMN, (uint32_t)index, texts.length},
                texts.data);
}

static bool send_block(int socket, const struct table_reader *table, hsize_t first, hsize_t rows)
{
    AUTO_HDF5 hid_t memory = H5Screate_simple(1, &rows, NULL),
                    stored = H5Screate_simple(1, &table->rows, NULL),
                    transfer = hdf5_transfer_list(rows);
    H5Sselect_hyperslab(stored, H5S_SELECT_SET, &first, NULL, &rows, NULL);
    for (size_t i = 0; i < table->count; i++) {
        const struct column_reader *column = &table->columns[i];
        AUTO_FREE union cell *block = allocate(rows, sizeof *block);
        hid_t type = column->is_text ? hdf5_text_type() : H5T_NATIVE_DOUBLE;
        if (H5Dread(column->dataset, type, memory, stored, transfer, block) < 0)
            return false;
        if (column->is_text)
            send_texts(socket, column->index, block, rows);
        else
            worker_send(
                socket,
                (struct message){MESSAGE_COLUMN, (uint32_t)column->index, rows * sizeof *block},
                block);
    }
    worker_send(socket, (struct message){MESSAGE_ROWS, (uint32_t)rows}, NULL);
    return true;
}

static struct error *send_table(int socket, const struct read_request *request)
{
    const char *name = schema_name(request->table);
    if (request->table != TABLE_TREE && H5Lexists(current.file, name, H5P_DEFAULT) == 0)
        return NULL;
    AUTO_HDF5 hid_t group = H5Gopen2(current.file, name, H5P_DEFAULT);
    struct table_reader table = {0};
    bool sound = group >= 0 && open_columns(group, request->table, request->columns, &table);
    bool too_long = sound && table.rows > (hsize_t)request->status.st_size * ROWS_PER_FILE_BYTE;
    for (hsize_t first = 0; sound && !too_long && first < table.rows; first += BLOCK_ROWS) {
        hsize_t rows = table.rows - first < BLOCK_ROWS ? table.rows - first : BLOCK_ROWS;
        sound = send_block(socket, &table, first, rows);
    }
    for (size_t i = 0; i < table.count; i++)
        hdf5_release(&table.columns[i].dataset);
    if (too_long)
        return error_format("damaged: the table '%s' claims more rows than the file can hold",
                            name);
    return sound ? NULL : error_format("damaged: the table '%s' cannot be read", name);
}

void serve_request(int socket, const struct read_request *request)
{
    AUTO_FREE char *summary = NULL;
    AUTO_ERROR struct error *error = open_file(request);
    if (!error && request->kind == READ_SUMMARY)
        error = read_summary(current.file, &summary);
    else if (!error)
        error = send_table(socket, request);
    if (error)
        worker_send(socket,
                    (struct message){MESSAGE_FAILED, (uint32_t)error->code, strlen(error->message)},
                    error->message);
    else
        worker_send(socket, (struct message){MESSAGE_DONE, 0, summary ? strlen(summary) : 0},
                    summary);
}
