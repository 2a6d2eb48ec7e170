#include "analyze/model/run.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>

#include "analyze/model/spans.h"
#include "analyze/store/select.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "writer/store.h"

static void add_process(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct run *run = context;
    const char *role = names_keep(&run->roles, row[PROCESS_ROLE].text);
    struct run_process process = {
        cell_integer(row[PROCESS_PID]), row_number(row[PROCESS_PARENT], run->processes.count), role,
        !run->role || text_equal(run->role, role) || fnmatch(run->role, role, 0) == 0};
    *array_push(&run->processes) = process;
}

struct stretch run_extent(const struct run *run)
{
    if (!run->window.count)
        return (struct stretch){0, 0};
    return (struct stretch){fmax(0, run->window.items[0].start_s),
                            fmin(run->wall_s, array_last(&run->window)->end_s)};
}

struct error *run_load_processes(struct run *run)
{
    if (run->has_processes)
        return NULL;
    run->has_processes = true;
    return recording_scan(&run->recording, TABLE_PROCESSES,
                          COLUMN(PROCESS_PID) | COLUMN(PROCESS_PARENT) | COLUMN(PROCESS_ROLE),
                          add_process, run);
}

const struct run_process *run_process_at(const struct run *run, union cell cell)
{
    long row = row_number(cell, run->processes.count);
    return row == NO_ROW ? NULL : &run->processes.items[row];
}

bool run_counts_process(const struct run *run, union cell cell)
{
    return !run->role || (run_process_at(run, cell) && run_process_at(run, cell)->chosen);
}

struct error *run_phases(const struct run *run, double idle_below_percent, struct phases *out)
{
    if (isnan(idle_below_percent))
        idle_below_percent = summary_number(run->summary, "sampling", "idle_below_percent");
    phases_init(out, known_or(idle_below_percent, IDLE_BELOW_PERCENT));
    TRY(recording_scan(&run->recording, TABLE_TREE, PHASE_COLUMNS, phases_add, out));
    phases_finish(out);
    return NULL;
}

struct error *run_phase_window(const struct run *run, enum phase_kind kind,
                               double idle_below_percent, window *out)
{
    struct phases phases;
    struct error *error = run_phases(run, idle_below_percent, &phases);
    array_each (phase, &phases.found)
        if (phase->kind == kind)
            *array_push(out) = (struct stretch){phase->start_s, phase->end_s};
    phases_deinit(&phases);
    return error;
}

static struct error *narrow_to_phase(struct run *run, const struct request *request,
                                     struct answer *answer)
{
    int kind;
    TRY(request_choice("phase", request->phase, phase_names, PHASE_KINDS, &kind));
    window matching = {0};
    struct error *error = run_phase_window(run, kind, request->idle_below_percent, &matching);
    if (!matching.count)
        answer_warn(answer, "no-such-phase", "this run has no %s phase", request->phase);
    window_intersect(&run->window, matching.items, matching.count);
    array_free(&matching);
    return error;
}

static struct error *check_role(struct run *run)
{
    TRY(run_load_processes(run));
    array_each (process, &run->processes)
        if (process->chosen)
            return NULL;
    return error_format("--role: no process of this run matches '%s' (see: runprof-analyze procs)",
                        run->role);
}

static struct error *open_recording(struct run *run, const char *text,
                                    const struct request *request, struct answer *answer)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    AUTO_FREE char *path = NULL;
    TRY(select_path(&catalog, text, &path));
    struct error *error = recording_open(path, &run->recording);
    /* A live run may just have finished. */
    if (error && error->code == ENOENT && text_ends_with(path, JOURNAL_SUFFIX)) {
        free(error);
        path[strlen(path) - strlen(JOURNAL_SUFFIX)] = '\0';
        error = recording_open(path, &run->recording);
    }
    AUTO_FREE char *journal = text_format("%s" JOURNAL_SUFFIX, path);
    if (!error && !catalog.loaded && file_exists(journal))
        answer_warn(answer, "later-journal",
                    "%s holds another run that was to go to this file, and is unfinished", journal);
    if (text_after(text, "last"))
        catalog_warn(&catalog, answer);
    return error;
}

struct error *run_open(struct run *run, const char *text, const struct request *request,
                       struct answer *answer)
{
    *run = (struct run){.role = request->role, .own_code = request->own_code};
    TRY(open_recording(run, text, request, answer));
    if (request->anonymize) {
        recording_anonymise(&run->recording);
        json_array_clear(json_object_get(answer->document, "warnings"));
    }
    run->summary = run->recording.summary;
    run->wall_s = known_or(summary_metric(run->summary, METRIC_WALL), 0);
    run->folded = json_is_true(json_object_get(json_object_get(run->summary, "stacks"), "folded"));
    answer_warnings_from(answer, run->summary);
    if (request->from_s > run->wall_s)
        return error_format("--from: the run is only %s long", human_seconds(run->wall_s).text);
    *array_push(&run->window) = (struct stretch){request->from_s, request->to_s};
    run->narrowed =
        request->from_s > 0 || request->to_s < run->wall_s || request->phase || request->span;
    if (request->span)
        TRY(spans_narrow(&run->recording, request->span, &run->window));
    if (request->phase)
        TRY(narrow_to_phase(run, request, answer));
    return run->role ? check_role(run) : NULL;
}

struct error *run_open_whole(struct run *run, const struct entry *entry)
{
    AUTO_ANSWER struct answer unused;
    answer_init(&unused);
    return run_open(
        run, entry->path,
        &(struct request){.from_s = -INFINITY, .to_s = INFINITY, .anonymize = entry->anonymous},
        &unused);
}

void run_add_title(const struct run *run, const struct request *request, const char *subject,
                   struct answer *answer)
{
    AUTO_BUFFER struct buffer scope = {0};
    if (request->from_s > 0 || request->to_s < run->wall_s)
        buffer_format(&scope, ", %s to %s", human_seconds(fmax(request->from_s, 0)).text,
                      human_seconds(fmin(request->to_s, run->wall_s)).text);
    if (request->phase)
        buffer_format(&scope, ", %s phases", request->phase);
    if (request->span)
        buffer_format(&scope, ", inside %s", request->span);
    if (request->role)
        buffer_format(&scope, ", role %s", request->role);
    answer_title(answer, "%s of %s (%.*s)%s", subject, json_text_at(run->summary, "name"),
                 SHORT_ID_LENGTH, json_text_at(run->summary, "id"), buffer_text(&scope));
}

void run_close(struct run *run)
{
    recording_close(&run->recording);
    array_free(&run->window);
    array_free(&run->processes);
    names_deinit(&run->roles);
}

bool run_is_imported(const struct run *run)
{
    const json_t *whole = run->recording.anonymous ? run->recording.private_summary : run->summary;
    return json_object_get(whole, "imported_from");
}

bool run_is_rank(const struct run *run)
{
    const json_t *tags = json_object_get(run->summary, "tags");
    return json_object_get(tags, "job") && json_object_get(tags, "rank") &&
           !text_equal(json_text_at(tags, "ranks"), "1");
}
