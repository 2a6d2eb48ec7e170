/* idle: the run's phases, and what it costs while it has no work. */
#include <math.h>

#include "analyze/commands.h"
#include "analyze/model/timeline.h"
#include "analyze/tables/wakeups.h"
#include "proc/base/text.h"
#include "writer/summary/describe.h"

enum { USUAL_ROWS = 20 };
#define BURST_S 1.0

static const struct answer_column columns[] = {
    {"kind", "PHASE", CELL_WORD},
    {"start_s", "FROM", CELL_NUMBER, UNIT_SECONDS},
    {"end_s", "TO", CELL_NUMBER, UNIT_SECONDS},
    {"length_s", "LENGTH", CELL_NUMBER, UNIT_SECONDS},
    {"cpu_s", "CPU", CELL_NUMBER, UNIT_SECONDS},
    {"cpu_percent", "OF A CORE", CELL_NUMBER, UNIT_PERCENT},
    {"wakeups_per_s", "WAKEUPS", CELL_NUMBER, UNIT_PER_S},
};

static void add_phase(json_t *row, const struct phase *phase)
{
    double length_s = phase->end_s - phase->start_s;
    json_set_text(row, "kind", phase_names[phase->kind]);
    json_set_number(row, "start_s", phase->start_s);
    json_set_number(row, "end_s", phase->end_s);
    json_set_number(row, "length_s", length_s);
    json_set_number(row, "cpu_s", phase->cpu_s);
    json_set_number(row, "cpu_percent", 100 * phase->cpu_s / length_s);
    json_set_number(row, "wakeups_per_s", phase->wakeups / length_s);
}

/* A job that polls every few seconds has each poll cut out as a busy phase. */
static void add_cost(const struct phases *phases, double idle_percent, struct answer *answer)
{
    double cpu_s = 0, length_s = 0, bursts = 0;
    array_each (phase, &phases->found) {
        bool is_burst = phase->kind == PHASE_BUSY && phase->end_s - phase->start_s < BURST_S &&
                        phase != array_last(&phases->found);
        if (is_burst)
            bursts++;
        if (is_burst || phase->kind == PHASE_IDLE) {
            cpu_s += phase->cpu_s;
            length_s += phase->end_s - phase->start_s;
        }
    }
    json_set_number(answer->document, "idle_with_bursts_cpu_percent", 100 * cpu_s / length_s);
    struct short_text with_bursts = human_seconds(cpu_s / length_s * DAY_S);
    AUTO_FREE char *more = text_format("; %s if the %.0f brief bursts between idle phases go on",
                                       with_bursts.text, bursts);
    answer_field(answer, "Cost", "left idle, it would use %s of CPU time a day%s",
                 human_seconds(idle_percent / 100 * DAY_S).text, bursts > 1 ? more : "");
}

static void add_figures(const struct run *run, const struct phases *phases, struct answer *answer)
{
    struct idle_figures idle = phases_idle_figures(phases);
    summary_set_idle(answer->document, &idle);
    AUTO_JSON json_t *summary = json_deep_copy(run->summary);
    AUTO_BUFFER struct buffer text = {0};
    summary_set_idle(summary, &idle);
    describe_idle(summary, &text);
    answer_field(answer, "Idle", "%s", text.data);
    if (idle.share > 0)
        add_cost(phases, idle.cpu_percent, answer);
}

struct error *ask_idle(const struct request *request, struct answer *answer)
{
    if (request->idle_below_percent <= 0)
        return error_format("--idle-below must be above 0");
    AUTO_RUN struct run run;
    TRY(run_open(&run, request_operand(request, 0, "last"), request, answer));
    __attribute__((cleanup(phases_deinit))) struct phases phases;
    TRY(run_phases(&run, request->idle_below_percent, &phases));
    AUTO_TIMELINE struct timeline timeline;
    TRY(timeline_read(&run, SPARKLINE_STEPS, &timeline));
    run_add_title(&run, request, "Phases", answer);
    add_figures(&run, &phases, answer);
    timeline_draw_cpu(&timeline, answer);
    timeline_draw_axis(&timeline, answer);
    struct section *table = answer_table(answer, "rows", "", columns, COUNT_OF(columns));
    table->shown = request_top(request, USUAL_ROWS);
    array_each (phase, &phases.found)
        if (window_share(&run.window, phase->start_s, phase->end_s) > 0)
            add_phase(json_add_object(table->rows), phase);
    if (run_has_stacks(&run)) {
        AUTO_SLEEPERS struct sleepers sleepers;
        TRY(sleepers_read_idle(&run, request->idle_below_percent, &sleepers));
        wakeups_add_sleepers(request, &sleepers, "What wakes it while idle", answer);
    }
    answer_paragraph(answer,
                     "Idle means a second or more under %s of one core, with next to no I/O%s.",
                     human_share(phases.idle_below).text,
                     json_object_get(run.summary, "gpu") ? " or known work on a GPU" : "");
    return NULL;
}
