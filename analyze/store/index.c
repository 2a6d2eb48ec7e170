#include "analyze/store/index.h"

#include "analyze/store/cache_file.h"
#include "proc/base/buffer.h"
#include "proc/base/cursor.h"
#include "proc/base/text.h"

#define INDEX_NAME ".index.sqlite"

/* Two builds of one release may differ in their metrics. */
static uint64_t seal_of(uint64_t stamp, const void *bytes, size_t length)
{
    return cache_file_seal(stamp, bytes, length) ^ METRIC_COUNT ^ sizeof(struct entry) << 8;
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
    sqlite3_stmt *rows =
        cache_file_query(directory, INDEX_NAME, "select stamp, seal, entry from runs");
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
    cache_file_close(rows);
}

static bool fill(sqlite3_stmt *insert, const entry_list *entries)
{
    bool sound = true;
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
        sound = cache_file_insert(insert);
    }
    return sound;
}

void index_write(const char *directory, const entry_list *entries)
{
    cache_file_replace(directory, INDEX_NAME,
                       &(struct cache_contents){"create table runs (stamp, seal, entry)",
                                                "insert into runs values (?, ?, ?)", fill,
                                                entries});
}
