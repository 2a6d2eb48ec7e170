/* bless: makes runs the baseline for their name, parameters and host; or lists the baselines. */
#include <pwd.h>
#include <unistd.h>

#include "analyze/commands.h"
#include "analyze/history/blessings.h"
#include "analyze/store/groups.h"
#include "analyze/store/metric_names.h"
#include "analyze/store/timers.h"
#include "proc/base/text.h"

static const struct answer_column columns[] = {
    {"date", "BLESSED", CELL_DATE},
    {"subject", "OF", CELL_TEXT},
    {"host", "HOST", CELL_TEXT},
    {"commit", "COMMIT", CELL_ID},
    {"user", "BY", CELL_TEXT},
    {"reason", "REASON", CELL_TEXT},
    {"name"},
    {"parameters"},
    {"only"},
    {"runs"},
};

static void add_row(json_t *rows, const json_t *blessing)
{
    json_t *row = json_deep_copy(blessing);
    const char *parameters = json_text_at(row, "parameters"), *only = json_text_at(row, "only");
    AUTO_FREE char *subject =
        text_format("%s%s%s%s%s", json_text_at(row, "name"), *parameters ? " " : "", parameters,
                    *only ? ": " : "", only);
    json_set_text(row, "subject", subject);
    json_array_insert_new(rows, 0, row);
}

static void add_metric(json_t *blessing, const entry_list *runs, const char *metric)
{
    AUTO_NUMBERS number_array values = {0};
    runs_values(runs, metric, &values);
    array_each (value, &values)
        json_array_append_new(json_list(json_section(blessing, "metrics"), metric),
                              json_from_number(*value));
    if (values.count && runs_higher_is_better(runs, metric))
        json_set_text(json_section(blessing, "better"), metric, "higher");
}

/* Any metric can be given a tolerance later. */
static struct error *add_all_metrics(const entry_list *runs, text_array *metrics)
{
    AUTO_NAMES struct names all = {0};
    array_each (metric, metrics)
        names_intern(&all, *metric);
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        if (!metric_in_summary(metric))
            continue;
        TRY(metric_names_load(runs, metric_table[metric].name));
        names_intern(&all, metric_table[metric].name);
    }
    TRY(timers_load(runs));
    metric_names_add_timers(runs, 0, &all);
    while (metrics->count < all.texts.count) {
        const char *name = all.texts.items[metrics->count];
        *array_push(metrics) = text_copy(name);
    }
    return NULL;
}

static struct error *make_blessing(const struct request *request, const entry_list *runs,
                                   json_t *blessing)
{
    const struct entry *latest = *array_last(runs);
    const struct passwd *user = getpwuid(getuid());
    AUTO_TEXTS text_array metrics = {0};
    AUTO_BUFFER struct buffer only = {0};
    TRY(runs_metrics(runs, request, &metrics));
    array_each (metric, &metrics)
        buffer_format(&only, "%s%s", only.length ? "," : "", *metric);
    if (!request->metrics.count)
        TRY(add_all_metrics(runs, &metrics));
    json_set_text(blessing, "name", latest->name);
    json_set_text(blessing, "parameters", latest->parameters);
    json_set_text(blessing, "host", latest->host);
    json_set_text(blessing, "commit", *latest->commit ? latest->commit : NULL);
    json_set_text(blessing, "user", user ? user->pw_name : short_text_format("%u", getuid()).text);
    json_set_text(blessing, "reason", request->reason);
    json_set_text(blessing, "only", request->metrics.count ? only.data : NULL);
    array_each (entry, runs)
        json_array_append_new(json_list(blessing, "runs"), json_from_text((*entry)->id));
    array_each (metric, &metrics)
        add_metric(blessing, runs, *metric);
    if (json_object_get(blessing, "metrics"))
        return NULL;
    if (request->metrics.count)
        return error_format("%s of %s: %s", metrics.items[0], latest->name,
                            blessing_why_impossible(latest, metrics.items[0]));
    return error_format("the runs of %s have no value to bless", latest->name);
}

static struct error *list_blessings(const struct request *request, struct catalog *catalog,
                                    struct answer *answer)
{
    AUTO_JSON json_t *all = NULL;
    AUTO_ENTRIES entry_list runs = {0};
    TRY(blessings_read(catalog->directory, &all));
    if (request->operands.count)
        TRY(select_whole_runs(catalog, request->operands.items[0], &runs));
    size_t i;
    const json_t *blessing;
    json_array_foreach (all, i, blessing) {
        bool wanted = !runs.count;
        array_each (entry, &runs)
            if (blessing_applies(blessing, *entry))
                wanted = true;
        if (wanted)
            add_row(answer->main->rows, blessing);
    }
    if (!json_array_size(answer->main->rows))
        answer_paragraph(answer, "Nothing is blessed yet.");
    return NULL;
}

struct error *ask_bless(const struct request *request, struct answer *answer)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    TRY(catalog_load(&catalog));
    answer_table(answer, "rows", "", columns, COUNT_OF(columns))->shown = request_top(request, 0);
    if (request->list)
        return list_blessings(request, &catalog, answer);
    if (!request->operands.count)
        return error_format("usage: runprof-analyze bless SELECT, or bless --list");
    AUTO_ENTRIES entry_list runs = {0};
    AUTO_GROUPS group_list groups = {0};
    AUTO_JSON json_t *made = json_array();
    TRY(history_select(&catalog, request->operands.items[0], &runs, answer));
    groups_split(&runs, ALIKE, &groups);
    array_each (group, &groups)
        TRY(make_blessing(request, &group->runs, json_add_object(made)));
    size_t i;
    json_t *blessing;
    json_array_foreach (made, i, blessing) {
        TRY(blessings_append(catalog.directory, blessing));
        add_row(answer->main->rows, blessing);
    }
    return NULL;
}
