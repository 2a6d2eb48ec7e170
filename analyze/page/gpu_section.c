#include "analyze/page/gpu_section.h"

#include "analyze/page/live_table.h"
#include "analyze/page/step_data.h"
#include "analyze/tables/gpu_table.h"
#include "proc/base/text.h"

enum { SHOWN_GPUS = 16, SHOWN_PROCESSES = 10, MOST_STEPS = 1000 };
#define FINEST_STEP_S 0.05
#define SHARE_RESOLUTION (1.0 / 1024)

/* False if there is nothing to say. `answer` gets the table of GPUs as its main one. */
static bool add_section(struct page *page, const struct gpu_rows *rows, struct answer *answer)
{
    AUTO_FREE char *line = gpu_rows_describe(rows);
    if (!line)
        return false;
    answer_field(answer, "In all", "%s", line);
    gpu_table_add(answer, "rows", rows, SHOWN_GPUS);
    gpu_table_add_processes(answer, rows, SHOWN_PROCESSES);
    page_open_section(page, "gpus", "GPUs");
    page_add_scope(page);
    render_html(answer, &page->body);
    page_close_section(page);
    return true;
}

/* The table's rules divide the busy time by the time in which that is known. */
static struct error *add_ledgers(const struct run_choices *choices, const struct live_table *table)
{
    const struct run *run = choices->run;
    double most =
        fmin(MOST_STEPS, USUAL_LEDGER_CELLS / summary_number(run->summary, "gpu", "used"));
    struct gpu_grid grid = {{0, run->wall_s},
                            (size_t)fmax(1, fmin(run->wall_s / FINEST_STEP_S, most))};
    AUTO_GPU_USES struct gpu_uses uses;
    TRY(gpu_uses_read(run, grid, &uses));
    AUTO_LEDGER struct ledger busy = ledger_start(choices, "gpus", "utilization", UNIT_SECONDS);
    AUTO_LEDGER struct ledger known = ledger_start(choices, "gpus", "known_s", UNIT_SECONDS);
    AUTO_LEDGER struct ledger energy = ledger_start(choices, "gpus", "energy_j", UNIT_JOULES);
    AUTO_LEDGER struct ledger memory =
        ledger_start(choices, "gpus", "peak_memory_bytes", UNIT_BYTES);
    AUTO_LEDGER struct ledger power = ledger_start(choices, "gpus", "peak_power_w", UNIT_WATTS);
    memory.keeps_highest = power.keeps_highest = true;
    for (size_t i = 0; i < uses.all.count; i++) {
        const struct gpu_track *own = uses.all.items[i].tracks[GPU_OF_JOB];
        long item =
            live_table_item(table, TEXTS(gpu_label(json_object_get(run->summary, "gpus"), i).text));
        for (size_t step = 0; step < grid.steps; step++) {
            struct stretch when = gpu_grid_step(&grid, step);
            ledger_add(&busy, item, NO_OWNER, when, own[GPU_UTILIZATION].amount.items[step]);
            ledger_add(&known, item, NO_OWNER, when, own[GPU_UTILIZATION].known_s.items[step]);
            ledger_add(&energy, item, NO_OWNER, when, own[GPU_ENERGY].amount.items[step]);
            ledger_add(&memory, item, NO_OWNER, when, own[GPU_MEMORY].highest.items[step]);
            ledger_add(&power, item, NO_OWNER, when, own[GPU_POWER].highest.items[step]);
        }
    }
    return NULL;
}

struct error *page_add_gpus(const struct run_page *on, struct run *run)
{
    AUTO_GPU_ROWS struct gpu_rows rows;
    TRY(gpu_rows_of_run(run, &rows));
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    if (!add_section(on->page, &rows, &answer) || !run_has_gpus(run))
        return NULL;
    json_t *following = json_section(json_section(on->page->data, "following"), "gpus");
    for (size_t i = 0; i < json_array_size(rows.gpus); i++)
        json_add_object(json_list(following, "rows"));
    AUTO_LIVE_TABLE struct live_table table;
    live_table_add(json_list(following, "live"), "gpus", answer.main, TEXTS("gpu"), &table);
    return add_ledgers(on->choices, &table);
}

static void add_line(json_t *chart, const char *name, number_array values, double kept_share)
{
    json_t *line = json_add_object(json_list(chart, "lines"));
    json_set_text(line, "instance", name);
    values.count = (size_t)ceil(kept_share * (double)values.count);
    step_data_set(line, "highest", &values, SHARE_RESOLUTION);
}

/* As time_data.c gives those of one run. Two lines serve for any number of GPUs. */
static void add_job_chart(json_t *time, const struct gpu_rows *rows, enum gpu_figure figure)
{
    const struct gpu_range *range = figure == GPU_MEMORY ? &rows->memory : &rows->use;
    if (!time || !range->most.count)
        return;
    /* The axis is as long as the longest rank, and the job is longer if they start apart. */
    double kept_share = fmin(1, json_number_at(time, "length") / rows->extent.end_s);
    bool has_several = json_array_size(rows->gpus) > 1;
    json_t *chart = json_add_object(json_list(time, "series"));
    json_set_text(chart, "caption", gpu_series[GPU_OF_JOB][figure].title);
    json_set_text(chart, "help",
                  "The job's own on one GPU, where known, from the first rank's start");
    json_set_text(chart, "kind", figure == GPU_MEMORY ? "bytes" : "share");
    json_object_set_new(chart, "nodeWide", json_false());
    add_line(chart, has_several ? "most" : "", range->most, kept_share);
    if (has_several)
        add_line(chart, "least", range->least, kept_share);
}

struct error *page_add_job_gpus(struct page *page, const struct entry *job)
{
    AUTO_GPU_ROWS struct gpu_rows rows;
    TRY(gpu_rows_of_job(job, NULL, &rows));
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    add_section(page, &rows, &answer);
    add_job_chart(json_object_get(page->data, "time"), &rows, GPU_UTILIZATION);
    add_job_chart(json_object_get(page->data, "time"), &rows, GPU_MEMORY);
    return NULL;
}
