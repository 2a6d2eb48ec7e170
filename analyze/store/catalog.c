#include "analyze/store/catalog.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "analyze/store/index.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "writer/recording.h"
#include "writer/store.h"

static void add_problem(struct catalog *catalog, const char *path, const char *message)
{
    struct stat status;
    *array_push(&catalog->problems) = text_copy(message);
    if (stat(path, &status) != 0)
        return;
    double changed_s = (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9;
    if (changed_s > catalog->latest_problem_s) {
        catalog->latest_problem = *array_last(&catalog->problems);
        catalog->latest_problem_s = changed_s;
    }
}

static void add_file(struct catalog *catalog, const char *name, uint64_t stamp)
{
    AUTO_FREE char *path = text_format("%s/%s", catalog->directory, name);
    AUTO_JSON json_t *summary = NULL;
    AUTO_ERROR struct error *error = recording_read_summary(path, &summary);
    /* The run may have finished since the directory was read. */
    if (error && error->code == ENOENT && text_ends_with(path, JOURNAL_SUFFIX)) {
        path[strlen(path) - strlen(JOURNAL_SUFFIX)] = '\0';
        free(error);
        error = recording_read_summary(path, &summary);
    }
    if (!error) {
        struct entry *entry = entry_create(path, summary);
        entry->stamp = stamp;
        *array_push(&catalog->entries) = entry;
        return;
    }
    bool just_starting = error->code == ENODATA;
    if (error->code != ENOENT && !just_starting)
        add_problem(catalog, path, error->message);
}

static int by_start(const void *left, const void *right)
{
    const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;
    int order = COMPARE(a->started_s, b->started_s);
    if (order == 0)
        order = strcmp(a->id, b->id);
    if (order == 0)
        order = strcmp(a->path, b->path);
    return order;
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

static uint64_t stamp_of(DIR *directory, const char *name)
{
    struct stat status;
    if (text_ends_with(name, JOURNAL_SUFFIX) || fstatat(dirfd(directory), name, &status, 0) != 0)
        return 0;
    const uint64_t facts[] = {hash_bytes(name, strlen(name)), (uint64_t)status.st_size,
                              (uint64_t)status.st_ctim.tv_sec, (uint64_t)status.st_ctim.tv_nsec};
    return hash_bytes(facts, sizeof facts) | 1;
}

/* Returns whether the index was out of date. */
static bool add_files(struct catalog *catalog, DIR *directory)
{
    struct map indexed = {0};
    index_read(catalog->directory, &indexed);
    bool stale = false;
    for (const struct dirent *file; (file = readdir(directory));) {
        const char *name = file->d_name;
        if (*name == '.' || (!text_ends_with(name, ".h5") && !text_ends_with(name, JOURNAL_SUFFIX)))
            continue;
        uint64_t stamp = stamp_of(directory, name);
        struct entry *entry = stamp ? map_pointer(&indexed, stamp) : NULL;
        size_t count = catalog->entries.count;
        if (entry) {
            map_remove(&indexed, stamp);
            entry->path = text_format("%s/%s", catalog->directory, name);
            *array_push(&catalog->entries) = entry;
        } else {
            add_file(catalog, name, stamp);
            if (stamp && catalog->entries.count > count)
                stale = true;
        }
    }
    if (indexed.count > 0)
        stale = true;
    for (size_t i = 0; i < indexed.capacity; i++)
        if (indexed.slots[i].value.pointer)
            entry_destroy(indexed.slots[i].value.pointer);
    map_deinit(&indexed);
    return stale;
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
    if (add_files(catalog, directory))
        index_write(catalog->directory, &catalog->entries);
    closedir(directory);
    array_sort(&catalog->entries, by_start);
    drop_repeats(&catalog->entries);
    return NULL;
}

void catalog_warn(const struct catalog *catalog, struct answer *answer)
{
    array_each (problem, &catalog->problems)
        answer_warn(answer, "unreadable", "left out: %s",
                    catalog->anonymous ? "a file that cannot be read" : *problem);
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
    names_deinit(&catalog->hosts);
    free(catalog->directory);
}
