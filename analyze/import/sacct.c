#include "analyze/import/sacct.h"

#include <math.h>
#include <signal.h>

#include "analyze/import/quantity.h"
#include "analyze/import/sheet.h"
#include "proc/base/text.h"

#define JOB_IDS "jobid jobidraw"
#define MEASURES "elapsed elapsedraw end totalcpu usercpu systemcpu maxrss"
#define ADVICE                                                                                 \
    "run: sacct --parsable2 --format=JobID,JobName,Start,Elapsed,TotalCPU,MaxRSS,NCPUS,State," \
    "ExitCode"
#define DIGITS "0123456789"

struct accounting {
    json_t *job; /* the summary of the job whose steps may follow */
    bool job_may_restart, in_repeat;
    struct names seen;
    size_t unfinished, repeated, cut_names;
};

static bool has_marks(const struct sheet *sheet)
{
    size_t own = sheet_count(sheet, "jobname elapsed elapsedraw totalcpu cputime maxrss averss "
                                    "alloccpus ncpus nnodes nodelist reqmem state exitcode");
    return own >= (sheet_count(sheet, JOB_IDS) ? 1 : 3) &&
           !sheet_count(sheet, "name started date timestamp datetime jobcompletiontime");
}

static bool is_rule(const char *line)
{
    return strstr(line, "- -") && !line[strspn(line, "- ")];
}

/* Each run of dashes in the rule is a column. False if the line has text between two. */
static bool add_columns(struct buffer *out, const char *line, const char *rule)
{
    size_t length = strlen(line), end = 0;
    for (size_t start; rule[start = end + strspn(rule + end, " ")];) {
        if (end < length && end + strspn(line + end, " ") < (start < length ? start : length))
            return false;
        end = start + strspn(rule + start, "-");
        AUTO_FREE char *cell = start < length
                                   ? text_slice(line + start, strnlen(line + start, end - start))
                                   : text_copy("");
        csv_add_cell(out, text_trim(cell), '|');
    }
    return end >= length || !line[end + strspn(line + end, " ")];
}

/* Rewrites sacct's columns as its parsable form, line for line. Other text stays as it is. Gives
 * the first line with a number that is not under the rule, or 0. */
static size_t make_parsable(const char *text, struct buffer *out)
{
    AUTO_TEXTS text_array lines = {0};
    text_split(text, '\n', &lines);
    const char *rule = NULL;
    size_t stray = 0;
    for (size_t i = 0; i < lines.count; i++) {
        char *line = lines.items[i];
        size_t before = out->length;
        if (i + 1 < lines.count && is_rule(lines.items[i + 1])) {
            rule = lines.items[i + 1];
            for (char *word; (word = strsep(&line, " "));)
                if (*word)
                    csv_add_cell(out, word, '|');
        } else if (!rule || *line == '#' || !strpbrk(line, DIGITS)) {
            buffer_add_text(out, line);
        } else if (!add_columns(out, line, rule)) {
            buffer_truncate(out, before);
            stray = stray ? stray : i + 1;
        }
        buffer_add_char(out, '\n');
    }
    return stray;
}

bool import_is_sacct(const struct import_file *file)
{
    AUTO_FREE char *start = text_slice(file->text, strnlen(file->text, SHEET_HEADER_WITHIN_BYTES));
    AUTO_BUFFER struct buffer text = {0};
    make_parsable(start, &text);
    return sheet_recognise(&(struct import_file){file->request, .text = text.data}, has_marks);
}

/* Slurm's MM:SS is never hours and minutes. */
static struct error *read_time(const struct sheet *sheet, const char *names, double *seconds)
{
    const char *cell = sheet_cell(sheet, names);
    if (strchr(cell, ':') && quantity_parse_clock(cell, seconds))
        return NULL;
    return sheet_quantity(sheet, names, UNIT_SECONDS, 1, seconds);
}

static struct error *read_measures(const struct sheet *sheet, json_t *summary)
{
    double wall_s, start_s, end_s, submit_s, cpu_s, user_s, system_s;
    TRY(read_time(sheet, "elapsedraw elapsed", &wall_s));
    if (!sheet_count(sheet, "elapsedraw") && !isnan(wall_s) &&
        !strchr(sheet_cell(sheet, "elapsed"), ':'))
        return error_format("Elapsed is '%s', not H:MM:SS; a spreadsheet may have made days of it",
                            sheet_cell(sheet, "elapsed"));
    TRY(sheet_date(sheet, "start", &start_s));
    TRY(sheet_date(sheet, "end", &end_s));
    TRY(sheet_date(sheet, "submit", &submit_s));
    wall_s = known_or(wall_s, end_s - start_s);
    start_s = known_or(start_s, known_or(end_s - wall_s, submit_s));
    if (!isnan(start_s))
        summary_set_started(summary, start_s);
    summary_set_metric(summary, METRIC_WALL, wall_s >= 0 ? wall_s : NAN);
    TRY(read_time(sheet, "totalcpu", &cpu_s));
    TRY(read_time(sheet, "usercpu", &user_s));
    TRY(read_time(sheet, "systemcpu", &system_s));
    cpu_s = known_or(cpu_s, user_s + system_s);
    /* Slurm prints 0 where it gathered nothing. */
    if (known_or(cpu_s, known_or(user_s, system_s)) > 0) {
        summary_set_metric(summary, METRIC_CPU, cpu_s);
        summary_set_metric(summary, METRIC_USER, user_s);
        summary_set_metric(summary, METRIC_SYSTEM, system_s);
    }
    return NULL;
}

static struct error *read_outcome(const struct sheet *sheet, json_t *summary)
{
    const char *state = sheet_cell(sheet, "state"), *code = sheet_cell(sheet, "exitcode");
    bool failed = *state && strncasecmp(state, "COMPLETED", strlen("COMPLETED")) != 0 &&
                  strcasecmp(state, "CD") != 0;
    if (failed) {
        json_object_set_new(summary, "failed", json_true());
        import_run_tag(summary, "state", state);
    }
    if (!*code)
        return NULL;
    char *rest;
    long status = strtol(code, &rest, 10), signal = *rest == ':' ? strtol(rest + 1, NULL, 10) : -1;
    if (status < 0 || signal < 0)
        return error_format("column ExitCode: '%s' is not STATUS:SIGNAL", code);
    /* 0:125 stands for out of memory, and is no signal. */
    if (signal > 0 && signal < NSIG)
        json_set_number(summary, "signal", (double)signal);
    else if (status || !failed)
        json_set_number(summary, "exit_status", (double)status);
    return NULL;
}

static struct error *add_run(struct sheet *sheet, struct accounting *state, const char *job,
                             const char *step, json_t **out)
{
    const char *name = sheet_cell(sheet, "jobname");
    json_t *summary = *out = import_file_add_run(sheet->file, *name ? name : "slurm", NAN);
    state->cut_names += !*name || text_ends_with(name, "+");
    import_run_host(sheet->file, summary, sheet_cell(sheet, "cluster"));
    import_run_tag(summary, "job", job);
    import_run_tag(summary, "partition", sheet_cell(sheet, "partition"));
    import_run_tag(summary, "nodelist", sheet_cell(sheet, "nodelist"));
    import_run_parameter(summary, "step", step);
    import_run_parameter(summary, "cores", sheet_whole(sheet, "alloccpus ncpus").text);
    import_run_parameter(summary, "nodes", sheet_whole(sheet, "nnodes allocnodes").text);
    import_run_parameter(summary, "tasks", sheet_whole(sheet, "ntasks").text);
    TRY(read_measures(sheet, summary));
    return read_outcome(sheet, summary);
}

static void raise_memory(struct answer *answer, json_t *summary, double bytes)
{
    if (!summary || !(bytes > 0))
        return;
    summary_set_metric(summary, METRIC_LARGEST_PROCESS,
                       fmax(bytes, summary_metric(summary, METRIC_LARGEST_PROCESS)));
    import_run_caveat(answer, summary,
                      "Slurm's MaxRSS is its largest sample of one task, and not the job's memory: "
                      "it is largest_process_bytes");
}

/* By the start of a word, since a state may be cut short or go on: "CANCELLED by 0". */
static bool state_is(const struct sheet *sheet, const char *starts)
{
    AUTO_TEXTS text_array words = {0};
    text_split(starts, ' ', &words);
    array_each (word, &words)
        if (strncasecmp(sheet_cell(sheet, "state"), *word, strlen(*word)) == 0)
            return true;
    return false;
}

/* Periods that overlap list a job twice. */
static bool is_repeat(const struct sheet *sheet, struct accounting *state)
{
    AUTO_BUFFER struct buffer row = {0};
    array_each (cell, &sheet->cells)
        buffer_format(&row, "%s\n", *cell);
    size_t before = state->seen.texts.count;
    /* A step whose id was cut short goes with the row before. */
    if (!text_ends_with(sheet_cell(sheet, JOB_IDS), "+"))
        state->in_repeat = names_intern(&state->seen, row.data) < before;
    return state->in_repeat;
}

/* Cuts "JOB.STEP" in two. A narrow column ends in +, and then only the name tells the step. */
static struct error *split_id(const struct sheet *sheet, char *id, const char **step)
{
    const char *name = sheet_cell(sheet, "jobname");
    char *dot = strpbrk(id, ".,");
    *step = dot ? dot + 1 : "";
    if (text_ends_with(id, "+")) {
        if (text_in_list(name, "batch extern"))
            *step = name;
        else if (**step == 'b' || **step == 'e' || **step == 'i')
            *step = "batch";
        else
            return error_format("the id '%s' is cut short; " ADVICE, id);
    }
    if (dot)
        *dot = '\0';
    if (!strspn(id, DIGITS) || id[strspn(id, DIGITS "_+[]-%")])
        return error_format("'%s' is not a job's id", sheet_cell(sheet, JOB_IDS));
    return NULL;
}

static bool belongs_to(const json_t *job, const char *id)
{
    const char *own = json_text_at(json_object_get(job, "tags"), "job");
    return job &&
           (text_ends_with(id, "+") ? strncmp(own, id, strlen(id) - 1) == 0 : text_equal(own, id));
}

static struct error *read_row(struct sheet *sheet, void *context)
{
    struct accounting *state = context;
    if (!sheet_count(sheet, JOB_IDS))
        return error_format("without JobID, sacct's jobs cannot be told from steps; " ADVICE);
    if (!sheet_count(sheet, MEASURES))
        return error_format("this output of sacct has no time or memory in it; " ADVICE);
    if (state_is(sheet, "PENDING RUNNING SUSPENDED COMPLETING CONFIGUR") ||
        strcasecmp(sheet_cell(sheet, "end"), "unknown") == 0) {
        state->unfinished++;
        return NULL;
    }
    if (is_repeat(sheet, state)) {
        state->repeated++;
        return NULL;
    }
    AUTO_FREE char *id = text_copy(sheet_cell(sheet, JOB_IDS));
    const char *step;
    double memory;
    TRY(split_id(sheet, id, &step));
    TRY(sheet_quantity(sheet, "maxrss", UNIT_BYTES, 1, &memory));
    if (!belongs_to(state->job, id))
        state->job = NULL;
    if (!*step && state->job && !state->job_may_restart)
        return error_format("job %s comes twice; a spreadsheet may have turned the step %s.0 into "
                            "a number, so import sacct's own file",
                            id, id);
    json_t *summary = NULL;
    /* The script's own steps last as long as the job, which stands for them. */
    if (!*step || strspn(step, DIGITS) || !state->job)
        TRY(add_run(sheet, state, id, step, &summary));
    if (!*step) {
        state->job = summary;
        state->job_may_restart = state_is(sheet, "REQUEUED NODE_FAIL PREEMPTED RESIZING");
    }
    raise_memory(sheet->file->answer, summary, memory);
    raise_memory(sheet->file->answer, state->job, memory);
    return NULL;
}

struct error *import_sacct(struct import_file *file)
{
    AUTO_BUFFER struct buffer text = {0};
    size_t stray = make_parsable(file->text, &text);
    if (stray)
        return error_format("line %zu is not in line with sacct's columns; " ADVICE, stray);
    struct accounting state = {0};
    struct error *error = sheet_read_rewritten(file, text.data, 0, has_marks, read_row, &state);
    names_deinit(&state.seen);
    import_file_left_out(file, state.unfinished, "that had not ended");
    import_file_left_out(file, state.repeated, "that came twice");
    if (state.cut_names && !file->request->name)
        import_file_warn(file, "cut-names",
                         "names are missing or cut short, so unlike jobs may share one; " ADVICE);
    return error;
}
