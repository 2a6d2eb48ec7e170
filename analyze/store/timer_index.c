#include "analyze/store/timer_index.h"

#include "analyze/store/cache_file.h"
#include "proc/base/cursor.h"
#include "proc/base/file.h"
#include "proc/base/text.h"

#define INDEX_NAME ".timers.sqlite"

/* Only a finished file in the store has a stamp. An anonymous run's labels are not its file's. */
static bool may_index(const struct entry *entry)
{
    return entry->stamp && !entry->anonymous;
}

/* NULL if none of them belongs in the index. */
static char *store_of(const entry_list *entries)
{
    array_each (entry, entries)
        if (may_index(*entry))
            return file_directory((*entry)->path);
    return NULL;
}

static uint64_t seal_of(const struct entry *entry, const void *bytes, size_t length)
{
    return cache_file_seal(entry->stamp, bytes, length) ^ sizeof(struct timer_figures);
}

static void read_one(sqlite3_stmt *query, struct entry *entry)
{
    sqlite3_reset(query);
    sqlite3_bind_text(query, 1, text_basename(entry->path), -1, SQLITE_STATIC);
    if (sqlite3_step(query) != SQLITE_ROW)
        return;
    const void *bytes = sqlite3_column_blob(query, 1);
    size_t length = (size_t)sqlite3_column_bytes(query, 1);
    if ((uint64_t)sqlite3_column_int64(query, 0) != seal_of(entry, bytes ? bytes : "", length))
        return;
    for (struct cursor in = cursor_over(bytes ? bytes : "", length); in.left && !in.failed;) {
        struct timer_figures *figures = timer_list_add(&entry->timers, cursor_text(&in));
        cursor_read(&in, figures, sizeof *figures);
    }
    entry->has_timers = true;
}

void timer_index_read(const entry_list *entries)
{
    AUTO_FREE char *store = store_of(entries);
    if (!store)
        return;
    sqlite3_stmt *query =
        cache_file_query(store, INDEX_NAME, "select seal, timers from runs where file = ?");
    array_each (entry, entries)
        if (query && may_index(*entry))
            read_one(query, *entry);
    cache_file_close(query);
}

static bool keep_old_rows(sqlite3_stmt *insert, const char *store)
{
    enum { COLUMNS = 3 };
    sqlite3_stmt *old = cache_file_query(store, INDEX_NAME, "select file, seal, timers from runs");
    bool sound = true;
    while (sound && old && sqlite3_step(old) == SQLITE_ROW) {
        const char *name = (const char *)sqlite3_column_text(old, 0);
        AUTO_FREE char *path = name ? text_format("%s/%s", store, name) : NULL;
        if (!path || !file_exists(path))
            continue;
        for (int column = 0; column < COLUMNS; column++)
            sqlite3_bind_value(insert, column + 1, sqlite3_column_value(old, column));
        sound = cache_file_insert(insert);
    }
    cache_file_close(old);
    return sound;
}

static bool fill(sqlite3_stmt *insert, const entry_list *entries)
{
    AUTO_FREE char *store = store_of(entries);
    AUTO_BUFFER struct buffer bytes = {0};
    bool sound = keep_old_rows(insert, store);
    array_each (entry, entries) {
        if (!sound || !may_index(*entry))
            continue;
        buffer_truncate(&bytes, 0);
        array_each (timer, &(*entry)->timers) {
            buffer_append(&bytes, timer->label, strlen(timer->label) + 1);
            buffer_append(&bytes, &timer->figures, sizeof timer->figures);
        }
        sqlite3_bind_text(insert, 1, text_basename((*entry)->path), -1, SQLITE_STATIC);
        sqlite3_bind_int64(insert, 2,
                           (sqlite3_int64)seal_of(*entry, buffer_text(&bytes), bytes.length));
        sqlite3_bind_blob(insert, 3, buffer_text(&bytes), (int)bytes.length, SQLITE_STATIC);
        sound = cache_file_insert(insert);
    }
    return sound;
}

void timer_index_add(const entry_list *entries)
{
    AUTO_FREE char *store = store_of(entries);
    if (store)
        cache_file_replace(store, INDEX_NAME,
                           &(struct cache_contents){
                               "create table runs (file primary key, seal, timers)",
                               "insert or replace into runs values (?, ?, ?)", fill, entries});
}
