#include "analyze/store/select.h"

#include <sys/stat.h>

#include "analyze/store/terms.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "writer/recording.h"
#include "writer/store.h"

/* A killed run leaves FILE.journal where FILE was asked for. */
static char *existing_file(const char *text)
{
    struct stat status;
    if (stat(text, &status) == 0 && !S_ISDIR(status.st_mode))
        return text_copy(text);
    AUTO_FREE char *journal = text_format("%s" JOURNAL_SUFFIX, text);
    return file_exists(journal) ? text_copy(journal) : NULL;
}

bool select_names_one(const char *text)
{
    AUTO_FREE char *file = existing_file(text);
    return file || !looks_like_terms(text);
}

static struct error *find_by_id(const struct catalog *catalog, const char *prefix,
                                struct entry **out)
{
    array_each (entry, &catalog->entries) {
        if (!*prefix || !text_after((*entry)->id, prefix))
            continue;
        if (*out)
            return error_format("more than one run's id starts with '%s'", prefix);
        *out = *entry;
    }
    return NULL;
}

/* Leaves NULL if `text` is no RUN of the store's. */
static struct error *find_stored(struct catalog *catalog, const char *text, struct entry **out)
{
    TRY(catalog_load(catalog));
    size_t count = catalog->entries.count, back;
    if (parse_last(text, &back)) {
        if (back >= count && count)
            return error_format("there is no %s: %s holds %zu run%s", text, catalog->directory,
                                count, text_plural((double)count));
        if (!count)
            return catalog->problems.count
                       ? error_format("%s", catalog->problems.items[0])
                       : error_format("no runs in %s yet; record one with: runprof COMMAND",
                                      catalog->directory);
        *out = catalog->entries.items[count - 1 - back];
        return NULL;
    }
    struct entry *named = NULL;
    array_each (entry, &catalog->entries)
        if (text_equal((*entry)->name, text))
            named = *entry;
    struct error *ambiguous = find_by_id(catalog, text, out);
    if (ambiguous && !named)
        return ambiguous;
    if (ambiguous || !*out)
        *out = named;
    free(ambiguous);
    return NULL;
}

static struct error *not_found(const struct catalog *catalog, const char *text)
{
    array_each (problem, &catalog->problems)
        if (*text && text_after(*problem + strlen(catalog->directory) + 1, text))
            return error_format("%s", *problem);
    if (file_exists(text))
        return error_format("%s is a directory, not a recording (for a store, use --store)", text);
    return error_format("'%s' is not a file, nor the id or name of a run in %s", text,
                        catalog->directory);
}

struct error *select_runs(struct catalog *catalog, const char *text, entry_list *out)
{
    AUTO_FREE char *file = text ? existing_file(text) : NULL;
    struct entry *entry = NULL;
    if (file) {
        AUTO_RECORDING struct recording recording;
        TRY(recording_open(file, &recording));
        entry = *array_push(&catalog->outside) = entry_create(file, recording.summary);
    } else if (text) {
        TRY(find_stored(catalog, text, &entry));
    }
    if (entry) {
        *array_push(out) = entry;
        return NULL;
    }
    TRY(catalog_load(catalog));
    if (text && !looks_like_terms(text))
        return not_found(catalog, text);
    return terms_select(&catalog->entries, text, out);
}

struct error *select_some(struct catalog *catalog, const char *text, entry_list *out)
{
    TRY(select_runs(catalog, text, out));
    return out->count ? NULL : error_format("no run in %s matches '%s'", catalog->directory, text);
}

struct error *select_path(struct catalog *catalog, const char *text, char **path)
{
    *path = existing_file(text);
    if (*path)
        return NULL;
    entry_list found = {0};
    struct error *error = select_some(catalog, text, &found);
    if (!error && found.count > 1)
        error = error_format(
            "'%s' matches %zu runs, and this command takes one (see: runprof-analyze list)", text,
            found.count);
    if (!error)
        *path = text_copy(found.items[0]->path);
    array_free(&found);
    return error;
}
