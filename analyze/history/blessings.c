#include "analyze/history/blessings.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>

#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/base/publish.h"
#include "proc/base/text.h"
#include "writer/store.h"

enum { BLESSING_VERSION = 1 };

static int is_blessing(const struct dirent *file)
{
    return *file->d_name != '.' && text_ends_with(file->d_name, ".json");
}

static struct error *read_one(const char *directory, const char *name, json_t *all)
{
    AUTO_FREE char *path = text_format("%s/%s", directory, name);
    json_error_t problem;
    AUTO_JSON json_t *blessing = json_load_file(path, 0, &problem);
    if (json_number_at(blessing, "format_version") > BLESSING_VERSION)
        return error_format("%s was written by a newer runprof", path);
    if (!json_is_object(json_object_get(blessing, "metrics")))
        return error_format("%s is damaged or unreadable: %s", path,
                            blessing ? "it has no metrics" : problem.text);
    json_array_append(all, blessing);
    return NULL;
}

struct error *blessings_read(const char *store, json_t **out)
{
    AUTO_FREE char *directory = text_format("%s/blessings", store);
    AUTO_FREE struct dirent **files = NULL;
    *out = json_array();
    int count = scandir(directory, &files, is_blessing, alphasort);
    struct error *error =
        count < 0 && errno != ENOENT ? error_errno("cannot read %s", directory) : NULL;
    for (int i = 0; i < count; i++) {
        if (!error)
            error = read_one(directory, files[i]->d_name, *out);
        free(files[i]);
    }
    return error;
}

struct error *blessings_append(const char *store, json_t *blessing)
{
    double now_s = clock_seconds(CLOCK_REALTIME);
    json_set_number(blessing, "format_version", BLESSING_VERSION);
    json_set_text(blessing, "date", clock_iso(now_s).text);
    AUTO_FREE char *directory = text_format("%s/blessings", store),
                   *text = json_to_text(blessing, true);
    AUTO_FREE char *path =
        text_format("%s/%017.0f-%s.json", directory, now_s * 1e6, store_new_id().text);
    TRY(file_make_directories(directory));
    return publish_text(path, text);
}

bool blessing_applies(const json_t *blessing, const struct entry *entry)
{
    return text_equal(json_text_at(blessing, "name"), entry->name) &&
           text_equal(json_text_at(blessing, "host"), entry->host) &&
           text_equal(json_text_at(blessing, "parameters"), entry->parameters);
}

const json_t *blessings_find(const json_t *blessings, const struct entry *entry, const char *metric)
{
    for (size_t i = json_array_size(blessings); i-- > 0;) {
        const json_t *blessing = json_array_get(blessings, i);
        if (!blessing_applies(blessing, entry))
            continue;
        if (json_object_get(json_object_get(blessing, "metrics"), metric))
            return blessing;
        /* A whole blessing retires the metrics that it lacks. */
        if (!*json_text_at(blessing, "only"))
            break;
    }
    return NULL;
}

void blessing_values(const json_t *blessing, const char *metric, number_array *out)
{
    size_t i;
    const json_t *value;
    json_array_foreach (json_object_get(json_object_get(blessing, "metrics"), metric), i, value)
        if (json_is_number(value))
            *array_push(out) = json_number_value(value);
}

const char *blessing_why_impossible(const struct entry *entry, const char *metric)
{
    if (text_in_list(metric, "io_wait_s wall_excluding_io_s") && !entry->has_stacks)
        return "there is nothing to bless until runs are recorded with --stacks";
    if (entry->ranks.count && !isnan(entry_metric(entry->ranks.items[0], metric)))
        return "there is nothing to bless: a rank has this metric, but a whole job does not; add "
               "rank=N";
    return "there is nothing to bless: the runs have no value, and may be too short";
}
