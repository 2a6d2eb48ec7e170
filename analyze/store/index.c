#include "analyze/store/index.h"

#include <sqlite3.h>

#include "proc/base/buffer.h"
#include "proc/base/cursor.h"
#include "proc/base/publish.h"
#include "proc/base/text.h"
#include "proc/base/version.h"

#define INDEX_NAME ".index.sqlite"
#define NO_LOCKS "unix-none"

/* A row is good only if it is intact, and was written by a release with the same metrics. */
static uint64_t seal_of(uint64_t stamp, const void *bytes, size_t length)
{
    return hash_bytes(bytes, length) ^ stamp ^ hash_bytes(RUNPROF_VERSION, sizeof RUNPROF_VERSION) ^
           METRIC_COUNT ^ sizeof(struct entry) << 8;
}

static void add_text(struct buffer *out, const char *text)
{
    buffer_append(out, text, strlen(text) + 1);
}

static void encode(struct entry *entry, struct buffer *out)
{
    char **texts[ENTRY_TEXTS];
    entry_texts(entry, texts);
    for (size_t i = 0; i < ENTRY_TEXTS; i++)
        add_text(out, *texts[i]);
    const double facts[] = {entry->started_s,  entry->complete,           entry->failed,
                            entry->has_stacks, (double)entry->tags.count, entry->outcome};
    buffer_append(out, facts, sizeof facts);
    buffer_append(out, entry->metrics, sizeof entry->metrics);
    array_each (tag, &entry->tags)
        add_text(out, *tag);
    array_each (own, &entry->own_metrics) {
        add_text(out, own->name);
        buffer_append(out, &own->value, sizeof own->value);
        buffer_add_char(out, (char)own->higher_is_better);
    }
}

static struct entry *decode(struct cursor in)
{
    struct entry *entry = allocate(1, sizeof *entry);
    char **texts[ENTRY_TEXTS];
    entry_texts(entry, texts);
    for (size_t i = 0; i < ENTRY_TEXTS; i++)
        *texts[i] = text_copy(cursor_text(&in));
    double facts[6];
    cursor_read(&in, facts, sizeof facts);
    entry->started_s = facts[0];
    entry->complete = facts[1] != 0;
    entry->failed = facts[2] != 0;
    entry->has_stacks = facts[3] != 0;
    entry->outcome = (enum outcome)facts[5];
    cursor_read(&in, entry->metrics, sizeof entry->metrics);
    while (in.left && (double)entry->tags.count < facts[4])
        *array_push(&entry->tags) = text_copy(cursor_text(&in));
    while (in.left) {
        struct own_metric *own = array_push(&entry->own_metrics);
        own->name = text_copy(cursor_text(&in));
        cursor_read(&in, &own->value, sizeof own->value);
        own->higher_is_better = cursor_byte(&in);
    }
    return entry;
}

void index_read(const char *directory, struct map *out)
{
    AUTO_FREE char *path = text_format("%s/" INDEX_NAME, directory);
    sqlite3 *database = NULL;
    sqlite3_stmt *rows = NULL;
    if (sqlite3_open_v2(path, &database, SQLITE_OPEN_READONLY, NO_LOCKS) == SQLITE_OK)
        sqlite3_prepare_v2(database, "select stamp, seal, entry from runs", -1, &rows, NULL);
    while (rows && sqlite3_step(rows) == SQLITE_ROW) {
        uint64_t stamp = (uint64_t)sqlite3_column_int64(rows, 0);
        const void *bytes = sqlite3_column_blob(rows, 2);
        size_t length = (size_t)sqlite3_column_bytes(rows, 2);
        if (!bytes || (uint64_t)sqlite3_column_int64(rows, 1) != seal_of(stamp, bytes, length) ||
            map_pointer(out, stamp))
            continue;
        struct entry *entry = decode(cursor_over(bytes, length));
        entry->stamp = stamp;
        map_set_pointer(out, stamp, entry);
    }
    sqlite3_finalize(rows);
    sqlite3_close(database);
}

static bool fill(sqlite3 *database, const entry_list *entries)
{
    sqlite3_stmt *insert = NULL;
    bool sound = sqlite3_exec(database,
                              "pragma journal_mode = off; pragma synchronous = off; begin; create "
                              "table runs (stamp, seal, entry)",
                              NULL, NULL, NULL) == SQLITE_OK &&
                 sqlite3_prepare_v2(database, "insert into runs values (?, ?, ?)", -1, &insert,
                                    NULL) == SQLITE_OK;
    AUTO_BUFFER struct buffer bytes = {0};
    array_each (entry, entries) {
        if (!sound || !(*entry)->stamp)
            continue;
        buffer_truncate(&bytes, 0);
        encode(*entry, &bytes);
        sqlite3_bind_int64(insert, 1, (sqlite3_int64)(*entry)->stamp);
        sqlite3_bind_int64(insert, 2,
                           (sqlite3_int64)seal_of((*entry)->stamp, bytes.data, bytes.length));
        sqlite3_bind_blob(insert, 3, bytes.data, (int)bytes.length, SQLITE_STATIC);
        sound = sqlite3_step(insert) == SQLITE_DONE && sqlite3_reset(insert) == SQLITE_OK;
    }
    sqlite3_finalize(insert);
    return sound && sqlite3_exec(database, "commit", NULL, NULL, NULL) == SQLITE_OK;
}

static struct error *write_database(const char *temporary, int descriptor, void *entries)
{
    (void)descriptor;
    sqlite3 *database = NULL;
    bool sound =
        sqlite3_open_v2(temporary, &database, SQLITE_OPEN_READWRITE, NO_LOCKS) == SQLITE_OK &&
        fill(database, entries);
    if (sqlite3_close(database) != SQLITE_OK || !sound)
        return error_format("cannot write %s", temporary);
    return NULL;
}

void index_write(const char *directory, const entry_list *entries)
{
    AUTO_FREE char *path = text_format("%s/" INDEX_NAME, directory);
    /* The index only saves time, so a store that cannot take one does without. */
    free(publish_file(path, NULL, write_database, (void *)entries));
}
