#include "analyze/import/cime_join.h"

#include <math.h>

#include "analyze/history/blessings.h"
#include "analyze/import/cime.h"
#include "proc/base/text.h"
#include "writer/recording.h"

/* One blessing stamps its two lines one after the other. */
#define SAME_BLESSING_S 600.0
#define THROUGHPUT "throughput"
#define MEMORY "largest_process_bytes"
#define CAVEAT                                                                               \
    "CIME's memory is the high-water mark of one process, the coupler's first, and not the " \
    "job's: it is " MEMORY ", which check gates with --tolerance " MEMORY "=10"

struct joining {
    json_t *kept;  /* the runs to store */
    json_t *known; /* by test, commit and time: lists of {"run", "new", "listed", METRIC: taken} */
    json_t *apart; /* the tests that release 1 stored as two histories */
    struct answer *answer;
};

static double started_s(const json_t *summary)
{
    /* A value with no commit has no date but its file's. */
    return *json_text_at(summary, "commit") ? json_number_at(summary, "started_unix_us") / 1e6 : 0;
}

static json_t *known_near(struct joining *joining, const json_t *summary, int shift)
{
    AUTO_FREE char *key = text_format(
        "%s\n%s\n%s\n%.0f", json_text_at(summary, "name"), json_text_at(summary, "host"),
        json_text_at(summary, "commit"), floor(started_s(summary) / SAME_BLESSING_S) + shift);
    return json_list(joining->known, key);
}

static json_t *remember(struct joining *joining, json_t *summary)
{
    json_t *known = json_add_object(known_near(joining, summary, 0));
    json_object_set(known, "run", summary);
    return known;
}

static char *test_key(const char *name, const char *host)
{
    return text_format("%s\n%s", name, host);
}

static void note_if_apart(struct joining *joining, const char *name, const char *host,
                          const char *parameters)
{
    AUTO_FREE char *test = test_key(name, host);
    if (text_equal(parameters, "baseline=throughput") || text_equal(parameters, "baseline=memory"))
        json_object_set_new(joining->apart, test, json_true());
}

static struct error *remember_stored(struct joining *joining, struct catalog *catalog,
                                     const json_t *names)
{
    AUTO_JSON json_t *blessings = NULL;
    const json_t *blessing;
    size_t i;
    TRY(catalog_load(catalog));
    TRY(blessings_read(catalog->directory, &blessings));
    json_array_foreach (blessings, i, blessing)
        note_if_apart(joining, json_text_at(blessing, "name"), json_text_at(blessing, "host"),
                      json_text_at(blessing, "parameters"));
    array_each (item, &catalog->entries) {
        const struct entry *entry = *item;
        if (!json_object_get(names, entry->name) || entry->outcome != OUTCOME_RECORDED)
            continue;
        note_if_apart(joining, entry->name, entry->host, entry->parameters);
        AUTO_JSON json_t *summary = NULL;
        TRY(recording_read_summary(entry->path, &summary));
        if (text_equal(json_text_at(summary, "imported_as"), "cime"))
            remember(joining, summary);
    }
    return NULL;
}

/* Gives the name of the line's metric. */
static const char *relabel(json_t *line)
{
    double memory = summary_metric(line, METRIC_PEAK_MEMORY);
    json_object_del(json_object_get(line, "tags"), "baseline");
    json_object_del(line, "parameters");
    json_set_text(line, "imported_as", "cime");
    summary_set_metric(line, METRIC_PEAK_MEMORY, NAN);
    summary_set_metric(line, METRIC_LARGEST_PROCESS, memory);
    return isnan(memory) ? THROUGHPUT : MEMORY;
}

/* The run that has this very value already, or else the nearest that lacks one. */
static json_t *find_mate(struct joining *joining, const json_t *line, const char *metric)
{
    json_t *best = NULL, *known;
    double nearest_s = SAME_BLESSING_S;
    size_t i;
    for (int shift = -1; shift <= 1; shift++) {
        json_array_foreach (known_near(joining, line, shift), i, known) {
            const json_t *run = json_object_get(known, "run");
            double value = summary_number(run, "metrics", metric),
                   apart_s = fabs(started_s(run) - started_s(line));
            if (json_object_get(known, metric) || apart_s >= SAME_BLESSING_S)
                continue;
            if (value == summary_number(line, "metrics", metric))
                return known;
            if (isnan(value) && apart_s < nearest_s) {
                best = known;
                nearest_s = apart_s;
            }
        }
    }
    return best;
}

static void add_value(json_t *run, const json_t *line, const char *metric)
{
    json_set_number(json_section(run, "metrics"), metric, summary_number(line, "metrics", metric));
    if (text_equal(metric, THROUGHPUT))
        json_set_text(json_section(run, "better"), metric, "higher");
}

static void join_line(struct joining *joining, json_t *line)
{
    const char *metric = relabel(line);
    json_t *known = find_mate(joining, line, metric);
    if (!known)
        known = remember(joining, line);
    json_t *run = json_object_get(known, "run");
    bool is_stored = run != line && !json_object_get(known, "new");
    if (run == line)
        json_object_set_new(known, "new", json_true());
    if (is_stored && isnan(summary_number(run, "metrics", metric)))
        json_object_set_new(run, IMPORT_REPLACES, json_true());
    add_value(run, line, metric);
    json_object_set_new(known, metric, json_true());
    if (!json_object_get(known, "listed"))
        json_array_append(joining->kept, run);
    json_object_set_new(known, "listed", json_true());
    if (text_equal(metric, MEMORY))
        import_run_caveat(joining->answer, run, CAVEAT);
}

/* Their blessings apply to those two histories, so the lines that follow must join them. */
static void keep_apart(struct joining *joining, json_t *line, const char *test)
{
    json_array_append(joining->kept, line);
    bool is_first = json_is_true(json_object_get(joining->apart, test));
    json_object_set_new(joining->apart, test, json_false());
    if (is_first)
        answer_warn(joining->answer, "two-histories",
                    "%s has throughput and memory as two histories in this store, and they stay so "
                    "for its blessings; there, peak_memory_bytes is one process's high-water mark. "
                    "To join them, import both logs under another --name or into another store",
                    json_text_at(line, "name"));
}

struct error *cime_join(struct catalog *catalog, json_t *runs, struct answer *answer)
{
    AUTO_JSON json_t *names = json_object(), *kept = json_array(), *known = json_object(),
                     *apart = json_object(), *seen_ids = json_object();
    struct joining joining = {kept, known, apart, answer};
    json_t *run;
    size_t i;
    json_array_foreach (runs, i, run)
        if (json_object_get(run, CIME_LINE))
            json_object_set_new(names, json_text_at(run, "name"), json_true());
    if (!json_object_size(names))
        return NULL;
    TRY(remember_stored(&joining, catalog, names));
    json_array_foreach (runs, i, run) {
        AUTO_FREE char *test = test_key(json_text_at(run, "name"), json_text_at(run, "host"));
        if (json_object_del(run, CIME_LINE) != 0) {
            json_array_append(kept, run);
        } else if (json_object_get(apart, test)) {
            keep_apart(&joining, run, test);
        } else if (!json_object_get(seen_ids, json_text_at(run, "id"))) {
            json_object_set_new(seen_ids, json_text_at(run, "id"), json_true());
            join_line(&joining, run);
        }
    }
    json_array_clear(runs);
    json_array_extend(runs, kept);
    return NULL;
}
