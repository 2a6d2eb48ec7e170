#include "analyze/store/cache_file.h"

#include "proc/base/map.h"
#include "proc/base/publish.h"
#include "proc/base/text.h"
#include "proc/base/version.h"

#define NO_LOCKS "unix-none"

uint64_t cache_file_seal(uint64_t stamp, const void *bytes, size_t length)
{
    return hash_bytes(bytes, length) ^ stamp ^ hash_bytes(RUNPROF_VERSION, sizeof RUNPROF_VERSION);
}

sqlite3_stmt *cache_file_query(const char *store, const char *name, const char *sql)
{
    AUTO_FREE char *path = text_format("%s/%s", store, name);
    sqlite3 *database = NULL;
    sqlite3_stmt *query = NULL;
    if (sqlite3_open_v2(path, &database, SQLITE_OPEN_READONLY, NO_LOCKS) == SQLITE_OK)
        sqlite3_prepare_v2(database, sql, -1, &query, NULL);
    if (!query)
        sqlite3_close(database);
    return query;
}

void cache_file_close(sqlite3_stmt *query)
{
    sqlite3 *database = sqlite3_db_handle(query);
    sqlite3_finalize(query);
    sqlite3_close(database);
}

bool cache_file_insert(sqlite3_stmt *insert)
{
    return sqlite3_step(insert) == SQLITE_DONE && sqlite3_reset(insert) == SQLITE_OK;
}

static bool execute(sqlite3 *database, const char *sql)
{
    return sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK;
}

static struct error *write_database(const char *temporary, int descriptor, void *context)
{
    (void)descriptor;
    const struct cache_contents *contents = context;
    sqlite3 *database = NULL;
    sqlite3_stmt *insert = NULL;
    bool sound =
        sqlite3_open_v2(temporary, &database, SQLITE_OPEN_READWRITE, NO_LOCKS) == SQLITE_OK &&
        execute(database, "pragma journal_mode = off; pragma synchronous = off; begin") &&
        execute(database, contents->create_sql) &&
        sqlite3_prepare_v2(database, contents->insert_sql, -1, &insert, NULL) == SQLITE_OK &&
        contents->fill(insert, contents->entries) && execute(database, "commit");
    sqlite3_finalize(insert);
    if (sqlite3_close(database) != SQLITE_OK || !sound)
        return error_format("cannot write %s", temporary);
    return NULL;
}

void cache_file_replace(const char *store, const char *name, struct cache_contents *contents)
{
    AUTO_FREE char *path = text_format("%s/%s", store, name);
    free(publish_file(path, NULL, write_database, contents));
}
