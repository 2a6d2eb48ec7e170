#include "analyze/store/catalog.h"

#include <dirent.h>
#include <errno.h>

#include "proc/base/file.h"
#include "proc/base/text.h"
#include "writer/recording.h"
#include "writer/store.h"

static void add_file(struct catalog *catalog, const char *name)
{
    AUTO_FREE char *path = text_format("%s/%s", catalog->directory, name);
    AUTO_RECORDING struct recording recording;
    AUTO_ERROR struct error *error = recording_open(path, &recording);
    /* The run may have finished since the directory was read. */
    if (error && error->code == ENOENT && text_ends_with(path, JOURNAL_SUFFIX)) {
        path[strlen(path) - strlen(JOURNAL_SUFFIX)] = '\0';
        free(error);
        error = recording_open(path, &recording);
    }
    if (!error)
        *array_push(&catalog->entries) = entry_create(path, recording.summary);
    else if (error->code != ENOENT &&
             !(text_ends_with(name, JOURNAL_SUFFIX) && strstr(error->message, "cut short")))
        *array_push(&catalog->problems) = text_copy(error->message);
}

static int by_start(const void *left, const void *right)
{
    const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;
    int order = COMPARE(a->started_s, b->started_s);
    order = order ? order : strcmp(a->id, b->id);
    return order ? order : strcmp(a->path, b->path);
}

/* For a moment, or after a kill, a run is both a finished file and a journal. The file sorts first.
 */
static void drop_repeats(entry_list *entries)
{
    size_t kept = 0;
    array_each (entry, entries) {
        if (kept && text_equal(entries->items[kept - 1]->id, (*entry)->id))
            entry_destroy(*entry);
        else
            entries->items[kept++] = *entry;
    }
    entries->count = kept;
}

struct error *catalog_load(struct catalog *catalog)
{
    if (catalog->loaded)
        return NULL;
    catalog->loaded = true;
    catalog->directory = store_directory(catalog->option);
    if (!catalog->directory)
        return error_format("there is no store, since HOME is not set; give --store or a file");
    DIR *directory = opendir(catalog->directory);
    if (!directory)
        return errno == ENOENT && !catalog->option
                   ? NULL
                   : error_errno("cannot read the store %s", catalog->directory);
    for (const struct dirent *file; (file = readdir(directory));)
        if (*file->d_name != '.' &&
            (text_ends_with(file->d_name, ".h5") || text_ends_with(file->d_name, JOURNAL_SUFFIX)))
            add_file(catalog, file->d_name);
    closedir(directory);
    array_sort(&catalog->entries, by_start);
    drop_repeats(&catalog->entries);
    return NULL;
}

void catalog_deinit(struct catalog *catalog)
{
    array_each (entry, &catalog->entries)
        entry_destroy(*entry);
    array_each (entry, &catalog->outside)
        entry_destroy(*entry);
    array_free(&catalog->entries);
    array_free(&catalog->outside);
    text_array_free(&catalog->problems);
    free(catalog->directory);
}
