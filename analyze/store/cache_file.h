/* An SQLite file in the store that is only a cache: it is replaced whole by rename and never
 * locked, and whatever is wrong with it only costs time. */
#pragma once

#include <sqlite3.h>

#include "analyze/store/entry.h"

/* A row is good only if it is intact, and this release wrote it for the run's file as it is now. */
uint64_t cache_file_seal(uint64_t stamp, const void *bytes, size_t length);

/* NULL if the file cannot answer. */
sqlite3_stmt *cache_file_query(const char *store, const char *name, const char *sql);
/* Takes NULL too. */
void cache_file_close(sqlite3_stmt *query);

struct cache_contents {
    const char *create_sql, *insert_sql;
    bool (*fill)(sqlite3_stmt *insert, const entry_list *entries);
    const entry_list *entries;
};
/* A store that cannot take the file does without. */
void cache_file_replace(const char *store, const char *name, struct cache_contents *contents);
/* For `fill`: adds the row that has been bound. */
bool cache_file_insert(sqlite3_stmt *insert);
