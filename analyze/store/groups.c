#include "analyze/store/groups.h"

#include <math.h>

#include "analyze/store/metric_names.h"
#include "proc/base/map.h"
#include "proc/base/text.h"

enum { NAMED_CAPTION_BYTES = 28 };

void history_drop_failed(entry_list *runs, struct answer *answer)
{
    size_t kept = 0, all = runs->count;
    array_each (entry, runs)
        if ((*entry)->complete && !(*entry)->failed)
            runs->items[kept++] = *entry;
    runs->count = kept;
    if (kept < all)
        answer_warn(answer, "failed-runs",
                    "%zu of %zu runs failed or did not finish, and %s left out", all - kept, all,
                    all - kept == 1 ? "is" : "are");
}

bool runs_are_steps(const entry_list *runs)
{
    bool several = false;
    array_each (entry, runs) {
        if (!(*entry)->ranks.count ||
            !text_equal(entry_field(*entry, "job"), entry_field(runs->items[0], "job")))
            return false;
        if (!text_equal(entry_field(*entry, "step"), entry_field(runs->items[0], "step")))
            several = true;
    }
    return several;
}

struct error *runs_check_fields(const entry_list *runs, const char *fields)
{
    AUTO_TEXTS text_array keys = {0};
    if (fields)
        text_split(fields, ',', &keys);
    array_each (key, &keys) {
        bool found = text_in_list(*key, "name host commit parameters");
        array_each (entry, runs)
            if (*entry_field(*entry, *key))
                found = true;
        if (!found)
            return error_format("--by: none of these runs has a tag '%s'", *key);
    }
    return NULL;
}

struct error *history_select(struct catalog *catalog, const char *text, entry_list *out,
                             struct answer *answer)
{
    TRY(select_whole_runs(catalog, text, out));
    catalog_warn(catalog, answer);
    if (runs_are_steps(out))
        answer_warn(answer, "steps-pooled",
                    "'%s' holds several steps of one job, and each counts as a run; to choose one, "
                    "add step=N",
                    text);
    history_drop_failed(out, answer);
    return out->count ? NULL : error_format("every run of '%s' failed or did not finish", text);
}

void groups_split(const entry_list *runs, const char *fields, group_list *out)
{
    AUTO_TEXTS text_array keys = {0};
    text_split(fields, ',', &keys);
    groups_split_by(runs, &keys, out);
}

void groups_split_by(const entry_list *runs, const text_array *fields, group_list *out)
{
    AUTO_BUFFER struct buffer key = {0};
    struct names seen = {0};
    array_each (entry, runs) {
        buffer_truncate(&key, 0);
        array_each (field, fields) {
            buffer_add_text(&key, entry_field(*entry, *field));
            buffer_add_char(&key, '\n');
        }
        size_t index = names_intern(&seen, buffer_text(&key));
        if (index == out->count)
            array_push(out)->key = text_copy(buffer_text(&key));
        *array_push(&out->items[index].runs) = *entry;
    }
    names_deinit(&seen);
}

const struct group *groups_find(const group_list *groups, const char *key)
{
    array_each (group, groups)
        if (text_equal(group->key, key))
            return group;
    return NULL;
}

void groups_free(group_list *groups)
{
    array_each (group, groups) {
        free(group->key);
        array_free(&group->runs);
    }
    array_free(groups);
}

/* The parameters that every group shares would only crowd out the rest. */
static void add_own_parameters(struct buffer *caption, const group_list *groups, const char *own)
{
    AUTO_TEXTS text_array settings = {0};
    AUTO_BUFFER struct buffer named = {0}, values = {0};
    text_split(own, ' ', &settings);
    array_each (setting, &settings) {
        bool shared = true;
        for (size_t i = 0; shared && i < groups->count; i++)
            shared = text_in_list(*setting, groups->items[i].runs.items[0]->parameters);
        if (shared || !**setting)
            continue;
        buffer_format(&named, " %s", *setting);
        buffer_format(&values, " %s", strchr(*setting, '=') ? strchr(*setting, '=') + 1 : *setting);
    }
    if (!named.length)
        return;
    const char *text = named.length > NAMED_CAPTION_BYTES ? values.data : named.data;
    buffer_add_text(caption, caption->length ? text : text_after(text, " "));
}

char *group_caption(const group_list *groups, const struct group *group, const char *fields)
{
    AUTO_TEXTS text_array keys = {0};
    struct buffer caption = {0};
    text_split(fields, ',', &keys);
    array_each (field, &keys) {
        const char *value = entry_field(group->runs.items[0], *field);
        bool varies = false;
        for (size_t i = 0; !varies && i < groups->count; i++)
            varies = !text_equal(value, entry_field(groups->items[i].runs.items[0], *field));
        /* A name that ends in a parameter's value, as "zstash check" may, would only repeat it. */
        AUTO_FREE char *ending =
            text_format("=%s", strrchr(value, ' ') ? strrchr(value, ' ') + 1 : value);
        if (text_equal(*field, "name") && keys.count > 1 &&
            strstr(group->runs.items[0]->parameters, ending))
            varies = false;
        bool plain = text_in_list(*field, "name host");
        if (text_equal(*field, "parameters"))
            add_own_parameters(&caption, groups, value);
        else if (varies && (*value || !plain))
            buffer_format(&caption, "%s%s%s%s", caption.length ? " " : "", plain ? "" : *field,
                          plain ? "" : "=", value);
    }
    return buffer_take(&caption);
}

void group_describe(json_t *row, const group_list *groups, const struct group *group,
                    const char *fields)
{
    AUTO_TEXTS text_array keys = {0};
    AUTO_FREE char *caption = group_caption(groups, group, fields);
    json_set_text(row, "group", caption);
    text_split(fields, ',', &keys);
    array_each (field, &keys)
        if (**field && !json_object_get(row, *field))
            json_set_text(row, *field, entry_field(group->runs.items[0], *field));
}

char *labels_caption(const json_t *labels)
{
    struct buffer caption = {0};
    const char *field;
    const json_t *label;
    json_object_foreach ((json_t *)labels, field, label) {
        if (!*json_as_text(label))
            continue;
        buffer_add_text(&caption, caption.length ? " " : "");
        if (!text_in_list(field, "name host"))
            buffer_format(&caption, "%s=", field);
        buffer_add_text(&caption, json_as_text(label));
    }
    return buffer_take(&caption);
}

void runs_tag_fields(const entry_list *runs, bool only_parameters, text_array *out)
{
    struct names seen = {0};
    array_each (field, out)
        names_intern(&seen, *field);
    array_each (entry, runs) {
        for (size_t i = 0; i < (*entry)->tags.count; i += 2) {
            const char *key = (*entry)->tags.items[i];
            if (only_parameters && !entry_is_parameter(*entry, key))
                continue;
            bool is_taken = text_in_list(key, "name host commit id parameters");
            AUTO_FREE char *field = text_format("%s%s", is_taken ? "tag." : "", key);
            size_t known = seen.texts.count;
            if (names_intern(&seen, field) == known)
                *array_push(out) = text_copy(field);
        }
    }
    names_deinit(&seen);
}

bool runs_named_after(const entry_list *runs, const text_array *fields)
{
    array_each (entry, runs) {
        bool found = false;
        array_each (field, fields) {
            const char *value = entry_field(*entry, *field);
            if (*value && text_in_list(value, (*entry)->name))
                found = true;
        }
        if (!found)
            return false;
    }
    return true;
}

char *runs_distinct(const entry_list *runs, const char *field, size_t *count)
{
    enum { NAMED = 5 };
    struct names seen = {0};
    struct buffer list = {0};
    array_each (entry, runs)
        names_intern(&seen, entry_field(*entry, field));
    for (size_t i = 0; i < seen.texts.count && i <= NAMED; i++)
        buffer_format(&list, "%s%s", i ? "," : "", i < NAMED ? seen.texts.items[i] : "...");
    if (count)
        *count = seen.texts.count;
    names_deinit(&seen);
    return buffer_take(&list);
}

void runs_values(const entry_list *runs, const char *metric, number_array *out)
{
    int known = metric_find(metric);
    array_each (entry, runs) {
        double value = known >= 0 ? (*entry)->metrics[known] : entry_metric(*entry, metric);
        if (isfinite(value))
            *array_push(out) = value;
    }
}

bool runs_higher_is_better(const entry_list *runs, const char *metric)
{
    array_each (entry, runs)
        array_each (own, &(*entry)->own_metrics)
            if (own->higher_is_better && text_equal(own->name, metric))
                return true;
    return metric_find(metric) >= 0 && metric_table[metric_find(metric)].higher_is_better;
}

struct error *runs_metrics(const entry_list *runs, const struct request *request, text_array *out)
{
    return metric_names_choose(runs, request, NULL, out);
}
