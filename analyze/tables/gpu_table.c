#include "analyze/tables/gpu_table.h"

#include "proc/base/text.h"

enum { NAMED_GPUS = 4 };

static void describe_used(const struct gpu_rows *rows, struct buffer *out)
{
    size_t count = json_array_size(rows->gpus), i;
    const json_t *row;
    double fullest = NAN;
    bool is_unsure = false;
    json_array_foreach (rows->gpus, i, row) {
        fullest = fmax(fullest, json_number_at(row, "peak_memory_bytes"));
        is_unsure |= text_equal(json_text_at(row, "covers"), "device");
    }
    buffer_format(out, "%zu %s", count, is_unsure ? "in use, perhaps by others" : "used");
    if (!isnan(rows->utilization))
        buffer_format(out, ", %s busy%s", human_share(rows->utilization).text,
                      count > 1 ? " on average" : "");
    if (!isnan(rows->peak_bytes))
        buffer_format(out, count > 1 ? ", at most %s on one" : ", %s peak",
                      human_bytes(fullest).text);
    if (!isnan(rows->energy_j))
        buffer_format(out, ", %s", human(UNIT_JOULES, rows->energy_j).text);
}

char *gpu_rows_describe(const struct gpu_rows *rows)
{
    struct buffer text = {0};
    if (json_array_size(rows->gpus))
        describe_used(rows, &text);
    if (rows->unused > 0 && text.length)
        buffer_format(&text, "; %.0f of the %.0f allotted never used", rows->unused,
                      rows->allotted);
    else if (rows->unused > 0)
        buffer_format(&text, "%.0f allotted, and never used", rows->unused);
    if (rows->why_unmeasured)
        buffer_format(&text, "%s: %s", text.length ? "; there may be more" : "unknown",
                      rows->why_unmeasured);
    return text.length ? buffer_take(&text) : NULL;
}

static bool has_several_hosts(const json_t *gpus)
{
    const json_t *last = json_array_get(gpus, json_array_size(gpus) - 1);
    return !text_equal(json_text_at(json_array_get(gpus, 0), "host"), json_text_at(last, "host"));
}

/* "0-3, 8" */
static void set_rank_list(json_t *row)
{
    const json_t *ranks = json_object_get(row, "ranks");
    AUTO_BUFFER struct buffer text = {0};
    for (size_t first = 0, last = 0; first < json_array_size(ranks); first = ++last) {
        while (json_as_number(json_array_get(ranks, last + 1)) ==
               json_as_number(json_array_get(ranks, last)) + 1)
            last++;
        buffer_format(&text, "%s%.0f", first ? "," : "",
                      json_as_number(json_array_get(ranks, first)));
        if (last > first)
            buffer_format(&text, "-%.0f", json_as_number(json_array_get(ranks, last)));
    }
    json_set_text(row, "rank_list", text.length ? text.data : NULL);
}

static const char *coverage_words(const json_t *row)
{
    const char *covers = json_text_at(row, "covers");
    if (text_equal(covers, "device"))
        return "only the whole GPU's figures are known, and they may be others' work";
    if (text_equal(covers, "mig"))
        return "a MIG instance. Its memory is counted apart, but power and energy are of the GPU "
               "that it is part of";
    if (text_equal(covers, "shared"))
        return json_array_size(json_object_get(row, "ranks"))
                   ? "the figures are the job's own part, without the processes outside it"
                   : "the figures are this run's own part, without the other processes on it";
    if (json_array_size(json_object_get(row, "ranks")) > 1)
        return "only this job's ranks were on it, so the figures are all of the GPU's, counted "
               "once";
    return "no other process was seen on it, so the figures are all of the GPU's";
}

/* GPUs of which the same is to be said share a paragraph. */
static void add_coverage(const json_t *gpus, struct answer *answer)
{
    AUTO_JSON json_t *by_words = json_object();
    size_t i;
    json_t *row, *alike;
    const char *words;
    json_array_foreach (gpus, i, row) {
        const char *reason = json_text_at(row, "reason");
        AUTO_FREE char *text =
            text_format("%s.%s%s%s", coverage_words(row),
                        *reason ? " Some figures are unknown: " : "", reason, *reason ? "." : "");
        json_array_append(json_list(by_words, text), row);
    }
    json_object_foreach (by_words, words, alike) {
        AUTO_BUFFER struct buffer names = {0};
        for (i = 0; i < json_array_size(alike) && i < NAMED_GPUS; i++) {
            row = json_array_get(alike, i);
            buffer_format(&names, "%s%s", i ? ", " : "", json_text_at(row, "gpu"));
            if (has_several_hosts(gpus))
                buffer_format(&names, " of %s", json_text_at(row, "host"));
        }
        if (i < json_array_size(alike))
            buffer_format(&names, " and %zu more", json_array_size(alike) - i);
        bool is_all = json_object_size(by_words) == 1 && i > 1;
        answer_paragraph(answer, "%s: %s", is_all ? "Each GPU" : buffer_text(&names), words);
    }
}

static void add_devices(struct answer *answer, const json_t *gpus, size_t top)
{
    const struct answer_column columns[] = {
        {"host", has_several_hosts(gpus) ? "NODE" : NULL, CELL_TEXT},
        {"gpu", "GPU", CELL_WORD},
        {"device_utilization", "BUSY", CELL_NUMBER, UNIT_SHARE},
        {"device_peak_memory_bytes", "MEMORY", CELL_NUMBER, UNIT_BYTES},
        {"device_peak_power_w", "PEAK POWER", CELL_NUMBER, UNIT_WATTS},
        {"device_energy_j", "ENERGY", CELL_NUMBER, UNIT_JOULES}};
    struct section *table = NULL;
    size_t i;
    json_t *row;
    json_array_foreach (gpus, i, row) {
        if (isnan(known_sum(json_number_at(row, "device_utilization"),
                            json_number_at(row, "device_peak_memory_bytes"))))
            continue;
        if (!table)
            table = answer_table(answer, NULL, "The whole GPU, with anyone's work", columns,
                                 COUNT_OF(columns));
        table->shown = top;
        json_array_append(table->rows, row);
    }
}

void gpu_table_add(struct answer *answer, const char *key, const struct gpu_rows *rows, size_t top)
{
    const struct answer_column columns[] = {
        {"host", has_several_hosts(rows->gpus) ? "NODE" : NULL, CELL_TEXT},
        {"gpu", "GPU", CELL_WORD},
        {"name", "NAME", CELL_TEXT},
        {"rank_list", "RANKS", CELL_TEXT},
        {"utilization", "BUSY", CELL_NUMBER, UNIT_SHARE},
        {"peak_memory_bytes", "MEMORY", CELL_NUMBER, UNIT_BYTES},
        {"total_memory_bytes", "OF", CELL_NUMBER, UNIT_BYTES},
        {"energy_j", "ENERGY", CELL_NUMBER, UNIT_JOULES},
        {"peak_power_w", "PEAK POWER", CELL_NUMBER, UNIT_WATTS},
        {"uuid"},
        {"index"},
        {"covers"},
        {"reason"},
        {"device_utilization"},
        {"device_peak_memory_bytes"},
        {"device_peak_power_w"},
        {"device_energy_j"}};
    size_t i;
    json_t *row;
    json_array_foreach (rows->gpus, i, row)
        set_rank_list(row);
    struct section *table = answer_table(answer, key, "", columns, COUNT_OF(columns));
    table->shown = top;
    table->hidden = !json_array_size(rows->gpus);
    json_array_extend(table->rows, rows->gpus);
    add_coverage(rows->gpus, answer);
    add_devices(answer, rows->gpus, top);
}

void gpu_table_add_processes(struct answer *answer, const struct gpu_rows *rows, size_t top)
{
    const struct answer_column columns[] = {
        {"peak_memory_bytes", "PEAK", CELL_NUMBER, UNIT_BYTES},
        {"host", has_several_hosts(rows->gpus) ? "NODE" : NULL, CELL_TEXT},
        {"gpu", "GPU", CELL_WORD},
        {"rank", "RANK"},
        {"pid", "PID"},
        {"role", "ROLE", CELL_TEXT}};
    struct section *table =
        answer_table(answer, "processes", "GPU memory by process", columns, COUNT_OF(columns));
    table->shown = top;
    table->hidden = !json_array_size(rows->processes);
    json_array_extend(table->rows, rows->processes);
}

void gpu_rows_draw(const struct gpu_rows *rows, struct answer *answer)
{
    /* A label has no room for the node. */
    for (size_t i = 0; i < COUNT_OF(rows->sparklines) && !has_several_hosts(rows->gpus); i++) {
        const struct gpu_sparkline *line = &rows->sparklines[i];
        const json_t *row = json_array_get(rows->gpus, i);
        double top = NAN;
        array_each (busy, &line->busy)
            top = fmax(top, *busy);
        if (!isnan(top))
            answer_sparkline(answer, json_text_at(row, "gpu"), &line->busy, 1,
                             short_text_format("%s %s", line->is_anyones ? "anyone" : "up to",
                                               human_share(top).text)
                                 .text);
    }
}

struct error *run_draw_gpus(struct run *run, struct answer *answer)
{
    if (!run_has_gpus(run))
        return NULL;
    AUTO_GPU_ROWS struct gpu_rows rows;
    TRY(gpu_rows_of_run(run, &rows));
    gpu_rows_draw(&rows, answer);
    return NULL;
}
