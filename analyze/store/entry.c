#include "analyze/store/entry.h"

#include <math.h>

#include "proc/base/buffer.h"
#include "proc/base/text.h"
#include "writer/anonymous.h"
#include "writer/summary/summary.h"

static void read_metrics(struct entry *entry, const json_t *summary)
{
    const char *key;
    const json_t *value;
    metrics_set_unknown(entry->metrics, METRIC_COUNT);
    json_object_foreach (json_object_get(summary, "metrics"), key, value) {
        int metric = metric_find(key);
        bool higher = text_equal(json_text_at(json_object_get(summary, "better"), key), "higher");
        if (metric >= 0)
            entry->metrics[metric] = json_as_number(value);
        else
            *array_push(&entry->own_metrics) =
                (struct own_metric){text_copy(key), json_as_number(value), higher};
    }
}

void entry_texts(struct entry *entry, char **texts[ENTRY_TEXTS])
{
    memcpy(texts,
           (char **[ENTRY_TEXTS]){&entry->id, &entry->name, &entry->host, &entry->commit,
                                  &entry->outcome_word, &entry->parameters},
           ENTRY_TEXTS * sizeof *texts);
}

bool entry_is_parameter(const struct entry *entry, const char *key)
{
    AUTO_FREE char *all = text_format(" %s", entry->parameters), *wanted = text_format(" %s=", key);
    return strstr(all, wanted);
}

static int alphabetically(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static char *parameters_of(const json_t *summary)
{
    AUTO_TEXTS text_array settings = {0};
    struct buffer all = {0};
    size_t i;
    const json_t *key;
    json_array_foreach (json_object_get(summary, "parameters"), i, key)
        *array_push(&settings) =
            text_format("%s=%s", json_as_text(key),
                        json_text_at(json_object_get(summary, "tags"), json_as_text(key)));
    array_sort(&settings, alphabetically);
    array_each (setting, &settings)
        buffer_format(&all, "%s%s", all.length ? " " : "", *setting);
    return buffer_take(&all);
}

struct entry *entry_create(const char *path, const json_t *summary)
{
    struct entry *entry = allocate(1, sizeof *entry);
    *entry = (struct entry){
        .path = text_copy(path),
        .id = text_copy(json_text_at(summary, "id")),
        .name = text_copy(json_text_at(summary, "name")),
        .host = text_copy(json_text_at(summary, "host")),
        .commit = text_copy(json_text_at(summary, "commit")),
        .outcome = summary_outcome(summary),
        .outcome_word = text_copy(summary_outcome_word(summary).text),
        .started_s = known_or(json_number_at(summary, "started_unix_us") / 1e6, 0),
        .complete = summary_complete(summary),
        .failed = json_number_at(summary, "exit_status") > 0 ||
                  json_number_at(summary, "signal") > 0 ||
                  json_is_true(json_object_get(summary, "interrupted")) ||
                  json_is_true(json_object_get(summary, "failed")),
        .has_stacks = json_object_get(summary, "stacks"),
        .parameters = parameters_of(summary),
    };
    read_metrics(entry, summary);
    const char *key;
    const json_t *value;
    json_object_foreach (json_object_get(summary, "tags"), key, value) {
        *array_push(&entry->tags) = text_copy(key);
        *array_push(&entry->tags) = text_copy(json_as_text(value));
    }
    return entry;
}

struct entry *entry_anonymous(const struct entry *entry, size_t host_number)
{
    AUTO_JSON json_t *known = json_pack("{s:o}", "host", json_from_text(entry->host));
    struct anonymiser anonymiser;
    anonymiser_init(&anonymiser, known);
    struct entry *copy = allocate(1, sizeof *copy);
    *copy = *entry;
    copy->anonymous = true;
    copy->path = text_copy(entry->path);
    copy->tags = (text_array){0};
    copy->ranks = (entry_list){0};
    copy->timers = (timer_list){0};
    copy->has_timers = false;
    memset(&copy->own_metrics, 0, sizeof copy->own_metrics);
    char **texts[ENTRY_TEXTS];
    entry_texts(copy, texts);
    for (size_t i = 0; i < ENTRY_TEXTS; i++) {
        if (texts[i] == &copy->host)
            copy->host = text_format("host%zu", host_number);
        else if (texts[i] == &copy->name)
            copy->name = anonymous_program(&anonymiser, entry->name);
        else
            *texts[i] = anonymous_text(&anonymiser, *texts[i]);
    }
    array_each (tag, &entry->tags)
        *array_push(&copy->tags) = anonymous_text(&anonymiser, *tag);
    array_each (own, &entry->own_metrics)
        *array_push(&copy->own_metrics) =
            (struct own_metric){text_copy(own->name), own->value, own->higher_is_better};
    anonymiser_deinit(&anonymiser);
    return copy;
}

void entry_destroy(struct entry *entry)
{
    char **texts[ENTRY_TEXTS];
    entry_texts(entry, texts);
    for (size_t i = 0; i < ENTRY_TEXTS; i++)
        free(*texts[i]);
    free(entry->path);
    array_free(&entry->ranks);
    timer_list_free(&entry->timers);
    text_array_free(&entry->tags);
    array_each (metric, &entry->own_metrics)
        free(metric->name);
    array_free(&entry->own_metrics);
    free(entry);
}

const char *entry_tag(const struct entry *entry, const char *key)
{
    for (size_t i = 0; i + 1 < entry->tags.count; i += 2)
        if (text_equal(entry->tags.items[i], key))
            return entry->tags.items[i + 1];
    return NULL;
}

const char *entry_field(const struct entry *entry, const char *key)
{
    static const char *const keys[] = {"name", "host", "commit", "id", "parameters"};
    const char *const fields[] = {entry->name, entry->host, entry->commit, entry->id,
                                  entry->parameters};
    int index = text_index(key, keys, COUNT_OF(keys));
    const char *value =
        index >= 0 ? fields[index]
                   : entry_tag(entry, text_after(key, "tag.") ? key + strlen("tag.") : key);
    return value ? value : "";
}

const struct timer_figures *entry_timer(const struct entry *entry, const char *metric)
{
    const char *label = text_after(metric, SPAN_PREFIX);
    const timer_list *timers = &entry->timers;
    if (!label)
        return NULL;
    size_t index = bisect(i, 0, timers->count, strcmp(timers->items[i].label, label) < 0);
    bool found = index < timers->count && text_equal(timers->items[index].label, label);
    return found ? &timers->items[index].figures : NULL;
}

double entry_metric(const struct entry *entry, const char *name)
{
    array_each (own, &entry->own_metrics)
        if (text_equal(own->name, name))
            return own->value;
    const struct timer_figures *timer = entry_timer(entry, name);
    if (timer)
        return timer->max_s;
    int metric = metric_find(name);
    return metric >= 0 ? entry->metrics[metric] : NAN;
}
