/* gpu: the GPUs of a run or of a parallel job, and who held their memory. */
#include "analyze/commands.h"
#include "analyze/store/select.h"
#include "analyze/tables/gpu_table.h"
#include "proc/base/text.h"

enum { USUAL_GPUS = 16, USUAL_PROCESSES = 10 };

static struct error *read_job(const struct request *request, const struct entry *job,
                              struct gpu_rows *rows, struct answer *answer)
{
    if (request->from_s > job->metrics[METRIC_WALL])
        return error_format("--from: the job is only %s long",
                            human_seconds(job->metrics[METRIC_WALL]).text);
    AUTO_FREE char *caption = select_caption(job);
    answer_title(answer, "GPUs of %s", caption);
    if (!job->complete)
        answer_warn(answer, "missing-ranks",
                    "some ranks have no whole recording here, so their part is left out, and their "
                    "processes pass for strangers");
    return gpu_rows_of_job(job, request, rows);
}

static struct error *read_run(const struct request *request, const char *text,
                              struct gpu_rows *rows, struct answer *answer)
{
    AUTO_RUN struct run run;
    TRY(run_open(&run, text, request, answer));
    run_add_title(&run, request, "GPUs", answer);
    TRY(gpu_rows_of_run(&run, rows));
    if (run_is_imported(&run))
        text_replace(&rows->why_unmeasured, "this run was imported, and has no samples");
    if (run_is_rank(&run) && run_has_gpus(&run))
        answer_warn(answer, "one-rank",
                    "this is one rank, to which the others are strangers; for the whole job, ask "
                    "about job=%s",
                    json_text_at(json_object_get(run.summary, "tags"), "job"));
    return NULL;
}

struct error *ask_gpu(const struct request *request, struct answer *answer)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    const char *text = request_operand(request, 0, "last");
    const struct entry *job;
    TRY(select_if_job(&catalog, text, &job));
    AUTO_GPU_ROWS struct gpu_rows rows = {0};
    TRY(job ? read_job(request, job, &rows, answer) : read_run(request, text, &rows, answer));
    json_set_number(answer->document, "gpu_utilization", rows.utilization);
    json_set_number(answer->document, "peak_gpu_memory_bytes", rows.peak_bytes);
    json_set_number(answer->document, "gpu_energy_j", rows.energy_j);
    json_set_number(answer->document, "allotted", rows.allotted);
    json_set_number(answer->document, "unused", rows.unused);
    json_set_text(answer->document, "reason", rows.why_unmeasured);
    AUTO_FREE char *line = gpu_rows_describe(&rows);
    answer_field(answer, "GPUs", "%s", line ? line : "none was seen in use");
    gpu_rows_draw(&rows, answer);
    timeline_draw_axis(
        &(struct timeline){rows.extent.start_s, rows.extent.end_s, .cores.count = SPARKLINE_STEPS},
        answer);
    gpu_table_add(answer, "rows", &rows, request_top(request, USUAL_GPUS));
    gpu_table_add_processes(answer, &rows, request_top(request, USUAL_PROCESSES));
    return NULL;
}
