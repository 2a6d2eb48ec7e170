#include "writer/hdf5/read.h"

#include <stdio.h>
#include <unistd.h>

#include "proc/base/cursor.h"
#include "proc/base/text.h"
#include "writer/hdf5/library.h"
#include "writer/hdf5/seal.h"
#include "writer/hdf5/serve.h"
#include "writer/hdf5/worker.h"

struct hdf5_reader {
    char *path;
    struct stat status;
};

/* One request and what has come of it so far. */
struct reading {
    struct read_request request;
    row_visitor *visit;
    void *context;
    struct buffer columns[COLUMN_LIMIT]; /* the block that is arriving */
    struct buffer text;                  /* of the last message */
    bool visited, worker_died;
};

/* It waits here between requests. A scan inside a scan finds none, and starts another. */
static struct worker spare;

__attribute__((destructor)) static void stop_spare(void)
{
    worker_stop(&spare);
}

static bool visit_block(struct reading *reading, size_t rows)
{
    enum table_id table = reading->request.table;
    struct arrived {
        size_t index;
        struct cursor cells;
    } arrived[COLUMN_LIMIT];
    size_t count = 0;
    for (size_t i = 0; i < schema_width(table); i++)
        if (reading->columns[i].length)
            arrived[count++] = (struct arrived){
                i, cursor_over(reading->columns[i].data, reading->columns[i].length)};
    column_set texts = schema_texts(table);
    union cell row[COLUMN_LIMIT];
    schema_blank_row(table, row);
    for (; rows > 0; rows--) {
        for (struct arrived *column = arrived; column < arrived + count; column++) {
            if (texts & COLUMN(column->index))
                row[column->index].text = cursor_text(&column->cells);
            else
                cursor_read(&column->cells, &row[column->index].number, sizeof(double));
            if (column->cells.failed)
                return false;
        }
        reading->visited = true;
        reading->visit(reading->context, table, row);
    }
    return true;
}

static bool take_cells(struct reading *reading, const struct message *message)
{
    if (reading->request.kind != READ_TABLE)
        return false;
    if (message->kind == MESSAGE_ROWS)
        return message->number <= BLOCK_ROWS && visit_block(reading, message->number);
    if (message->kind != MESSAGE_COLUMN || message->number >= COLUMN_LIMIT)
        return false;
    struct buffer used = reading->columns[message->number];
    reading->columns[message->number] = reading->text;
    reading->text = used;
    return true;
}

static struct error *converse(const struct worker *worker, struct reading *reading)
{
    struct message message;
    bool alive = worker_ask(worker, &reading->request);
    while (alive && worker_receive(worker, &reading->request, &message, &reading->text)) {
        if (message.kind == MESSAGE_DONE)
            return NULL;
        if (message.kind == MESSAGE_FAILED) {
            struct error *error = error_format("%s", buffer_text(&reading->text));
            error->code = (int)message.number;
            return error;
        }
        alive = take_cells(reading, &message);
    }
    reading->worker_died = true;
    if (reading->request.kind == READ_SUMMARY)
        return error_format("damaged: the HDF5 library crashes or hangs on its summary");
    return error_format("damaged: the HDF5 library crashes or hangs on the table '%s'",
                        schema_name(reading->request.table));
}

/* A worker that has met damage is not used again. */
static struct error *ask_worker(struct reading *reading)
{
    struct worker worker = spare;
    spare = (struct worker){0};
    if (!worker.pid)
        TRY(worker_start(&worker, serve_request));
    struct error *error = converse(&worker, reading);
    if (error || spare.pid)
        worker_stop(&worker);
    else
        spare = worker;
    return error;
}

static struct error *read_through_worker(const struct hdf5_reader *reader, struct reading *reading)
{
    reading->request.status = reader->status;
    snprintf(reading->request.path, sizeof reading->request.path, "%s", reader->path);
    bool worker_was_used = spare.pid != 0;
    struct error *error = ask_worker(reading);
    /* An earlier file may have done the harm. */
    if (reading->worker_died && worker_was_used && !reading->visited) {
        free(error);
        error = ask_worker(reading);
    }
    for (size_t i = 0; i < COLUMN_LIMIT; i++)
        buffer_deinit(&reading->columns[i]);
    return error;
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
    struct hdf5_reader *reader = allocate(1, sizeof *reader);
    *reader = (struct hdf5_reader){text_copy(path), status};
    struct reading reading = {.request.kind = READ_SUMMARY};
    struct error *error = read_through_worker(reader, &reading);
    if (error) {
        buffer_deinit(&reading.text);
        hdf5_reader_close(reader);
        return error;
    }
    *summary = buffer_take(&reading.text);
    *out = reader;
    return NULL;
}

struct error *hdf5_reader_scan(struct hdf5_reader *reader, enum table_id table, column_set columns,
                               row_visitor *visit, void *context)
{
    struct reading reading = {{READ_TABLE, table, columns}, visit, context};
    struct error *error = read_through_worker(reader, &reading);
    buffer_deinit(&reading.text);
    return error;
}

void hdf5_reader_close(struct hdf5_reader *reader)
{
    if (reader)
        free(reader->path);
    free(reader);
}
