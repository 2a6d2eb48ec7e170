#include "analyze/store/select.h"

#include <sys/stat.h>

#include "analyze/store/jobs.h"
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
static struct error *find_stored(const struct catalog *catalog, const entry_list *runs,
                                 const char *text, struct entry **out)
{
    size_t count = runs->count, back;
    if (parse_last(text, &back)) {
        if (back >= count && count)
            return error_format("there is no %s: %s holds %zu run%s", text, catalog->directory,
                                count, text_plural((double)count));
        if (!count)
            return catalog->problems.count
                       ? error_format("%s", catalog->problems.items[0])
                       : error_format("no runs in %s yet; record one with: runprof COMMAND",
                                      catalog->directory);
        *out = runs->items[count - 1 - back];
        return NULL;
    }
    struct entry *named = NULL;
    const char *program = text_after(text, "./");
    array_each (entry, runs)
        if (text_equal((*entry)->name, text) || (program && text_equal((*entry)->name, program)))
            named = *entry;
    struct error *ambiguous = find_by_id(catalog, text, out);
    if (ambiguous && !named)
        return ambiguous;
    if (ambiguous || !*out)
        *out = named;
    free(ambiguous);
    return NULL;
}

static bool is_in_store(struct catalog *catalog, const char *text)
{
    struct entry *entry = NULL;
    AUTO_ERROR struct error *error = catalog_load(catalog);
    if (!error)
        error = find_stored(catalog, &catalog->entries, text, &entry);
    return entry != NULL;
}

static bool is_foreign(const char *path)
{
    return file_exists(path) && !text_ends_with(path, ".h5") && !recording_recognise(path);
}

/* The file that `text` means, or NULL. One that is no recording, such as the program itself, gives
 * way to a run of that name. */
static char *meant_file(struct catalog *catalog, const char *text)
{
    AUTO_FREE char *file = existing_file(text);
    if (!file || (is_foreign(file) && is_in_store(catalog, text)))
        return NULL;
    return text_copy(file);
}

bool select_means_foreign_file(const struct request *request, const char *text)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    return is_foreign(text) && !is_in_store(&catalog, text);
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
    AUTO_FREE char *file = text ? meant_file(catalog, text) : NULL;
    struct entry *entry = NULL;
    if (file) {
        AUTO_RECORDING struct recording recording;
        TRY(recording_open(file, &recording));
        entry = entry_create(file, recording.summary);
        *array_push(&catalog->outside) = entry;
    } else if (text) {
        TRY(catalog_load(catalog));
        TRY(find_stored(catalog, &catalog->entries, text, &entry));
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
    *path = meant_file(catalog, text);
    if (*path)
        return NULL;
    entry_list found = {0};
    struct error *error = select_some(catalog, text, &found);
    if (!error && found.count > 1)
        error = error_format(
            "'%s' matches %zu runs, and this command takes one (%s)", text, found.count,
            entry_rank(found.items[0]) >= 0 ? "add rank=N, or see: runprof-analyze job"
                                            : "see: runprof-analyze list");
    if (!error)
        *path = text_copy(found.items[0]->path);
    array_free(&found);
    return error;
}

static struct entry *make_anonymous(struct catalog *catalog, const struct entry *entry)
{
    struct entry *copy = entry_anonymous(entry, names_intern(&catalog->hosts, entry->host) + 1);
    array_each (rank, &entry->ranks) {
        struct entry *anonymous = make_anonymous(catalog, *rank);
        *array_push(&copy->ranks) = anonymous;
    }
    *array_push(&catalog->outside) = copy;
    return copy;
}

static void merge_all(struct catalog *catalog, entry_list *out)
{
    array_each (entry, &catalog->entries)
        *array_push(out) = *entry;
    jobs_merge(catalog, out);
}

struct error *select_whole_runs(struct catalog *catalog, const char *text, entry_list *out)
{
    AUTO_FREE char *file = meant_file(catalog, text), *terms = text_format(",%s", text);
    TRY(select_some(catalog, text, out));
    if (!file && !looks_like_terms(text)) {
        /* "last" and names count launches. An id is still one rank's. */
        AUTO_ENTRIES entry_list merged = {0};
        merge_all(catalog, &merged);
        out->items[0] = NULL;
        TRY(find_stored(catalog, &merged, text, out->items));
        if (!out->items[0])
            TRY(find_stored(catalog, &catalog->entries, text, out->items));
    } else if (!file && !strstr(terms, ",rank=") && !strstr(terms, ",tag.rank=")) {
        jobs_merge(catalog, out);
    }
    for (size_t i = 0; catalog->anonymous && i < out->count; i++)
        out->items[i] = make_anonymous(catalog, out->items[i]);
    return NULL;
}

static bool runs_differ(const entry_list *runs, const char *key)
{
    return !text_equal(entry_field(runs->items[0], key), entry_field(*array_last(runs), key));
}

static struct error *several_launches(const char *text, const entry_list *jobs)
{
    enum { NAMED = 6 };
    AUTO_BUFFER struct buffer list = {0};
    const char *key = "turn";
    if (runs_differ(jobs, "job"))
        key = "job";
    else if (runs_differ(jobs, "step"))
        key = "step";
    for (size_t i = 0; i < jobs->count && i < NAMED; i++)
        buffer_format(&list, "%s%s=%s", i ? ", " : "", key, entry_field(jobs->items[i], key));
    return error_format(
        "'%s' holds %zu launches, which are never merged; add one of %s%s, or a period", text,
        jobs->count, list.data, jobs->count > NAMED ? ", ..." : "");
}

/* A batch script's own run has the job's tag too, and is none of its ranks. */
static void keep_launches(entry_list *runs)
{
    size_t kept = 0;
    array_each (entry, runs)
        if ((*entry)->ranks.count)
            runs->items[kept++] = *entry;
    if (kept > 0)
        runs->count = kept;
}

struct error *select_one_job(struct catalog *catalog, const char *text, const struct entry **out)
{
    AUTO_ENTRIES entry_list runs = {0}, all = {0};
    TRY(select_whole_runs(catalog, text, &runs));
    keep_launches(&runs);
    if (runs.count > 1)
        return runs.items[0]->ranks.count
                   ? several_launches(text, &runs)
                   : error_format("'%s' matches %zu runs, none of them a rank of a job", text,
                                  runs.count);
    *out = runs.items[0];
    if (entry_rank(*out) >= 0)
        merge_all(catalog, &all);
    array_each (job, &all)
        array_each (rank, &(*job)->ranks)
            if (*rank == runs.items[0])
                *out = *job;
    return NULL;
}

struct error *select_if_job(struct catalog *catalog, const char *text, const struct entry **out)
{
    AUTO_ENTRIES entry_list runs = {0};
    AUTO_FREE char *file = meant_file(catalog, text);
    *out = NULL;
    if (file)
        return NULL;
    TRY(select_whole_runs(catalog, text, &runs));
    if (strstr(text, "job="))
        keep_launches(&runs);
    if (runs.count > 1 && strstr(text, "job=") && runs.items[0]->ranks.count)
        return several_launches(text, &runs);
    *out = runs.count == 1 && runs.items[0]->ranks.count > 1 ? runs.items[0] : NULL;
    return NULL;
}

char *select_caption(const struct entry *job)
{
    return entry_tag(job, "step") ? text_format("%s (job %s, step %s)", job->name,
                                                entry_field(job, "job"), entry_field(job, "step"))
                                  : text_copy(job->name);
}
