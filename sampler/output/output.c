#include "sampler/output/output.h"

#include <fcntl.h>
#include <unistd.h>

#include "proc/base/claim.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "sampler/output/first_finding.h"
#include "sampler/output/gnu_time.h"
#include "writer/store.h"
#include "writer/summary/describe.h"

static bool is_same_file(int descriptor, int other)
{
    struct stat a, b;
    return fstat(descriptor, &a) == 0 && fstat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static struct error *open_file(const char *path, bool append, struct output_file *file)
{
    int descriptor =
        open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (append ? O_APPEND : O_TRUNC), 0666);
    if (descriptor < 0)
        return error_errno("cannot write %s", path);
    bool is_jobs_too = file_is_stream(path) || is_same_file(descriptor, STDOUT_FILENO) ||
                       is_same_file(descriptor, STDERR_FILENO);
    *file = (struct output_file){descriptor, text_copy(path), !append && !is_jobs_too};
    return NULL;
}

struct error *output_open(struct output *output, const struct options *options,
                          const char *text_path, const char *json_path, bool quiet,
                          const json_t *summary)
{
    *output = (struct output){{STDERR_FILENO}, {options->json ? STDERR_FILENO : -1}, quiet};
    if (options->format)
        TRY(gnu_time_check(options->format, summary));
    if (options->output)
        TRY(open_file(text_path, options->append, &output->text));
    if (options->json && !text_equal(options->json, "-"))
        TRY(open_file(json_path, options->battery, &output->json));
    return NULL;
}

struct error *output_empty_files(const struct options *options)
{
    if (options->output && !options->append)
        TRY(file_write(options->output, &(struct buffer){0}));
    return options->json && !text_equal(options->json, "-")
               ? file_write(options->json, &(struct buffer){0})
               : NULL;
}

bool output_takes_remarks(const struct output *output, const struct options *options)
{
    bool is_parsed = (options->format && output->text.descriptor == STDERR_FILENO) ||
                     output->json.descriptor == STDERR_FILENO;
    return !is_parsed && !options->quiet && !output->quiet && !options->is_later_turn;
}

static void describe_saved(const struct options *options, const struct recorder *recorder,
                           const struct style *style, struct buffer *out)
{
    const char *id = json_text_at(recorder->summary, "id");
    AUTO_FREE char *text = NULL;
    if (recorder->in_default_store)
        text = text_format("%.*s (see: runprof-analyze report)", SHORT_ID_LENGTH, id);
    else if (options->store && !options->record && recorder->is_as_asked)
        text = text_format("%.*s (see: runprof-analyze report --store %s)", SHORT_ID_LENGTH, id,
                           options->store);
    else
        text = text_format("%s (see: runprof-analyze report FILE)",
                           options->record && !strchr(options->record, '%') && recorder->is_as_asked
                               ? options->record
                               : recorder->path);
    style_field(out, style, "Saved", text);
}

static void add_field(void *out, const char *label, const char *text)
{
    struct style style = style_for(stderr);
    style_field(out, &style, label, text);
}

static bool is_about_saving(const json_t *warning)
{
    return text_in_list(json_text_at(warning, "code"), "recording-failed recording-moved");
}

/* These are printed whatever form the summary takes. */
static void report_saving(const json_t *summary)
{
    size_t i;
    const json_t *warning;
    json_array_foreach (json_object_get(summary, "warnings"), i, warning)
        if (is_about_saving(warning))
            error_report(error_format("warning: %s", json_text_at(warning, "message")));
}

static void describe_finding(const struct recorder *recorder, struct buffer *out)
{
    if (!recorder->path || text_ends_with(recorder->path, JOURNAL_SUFFIX))
        return;
    AUTO_FREE char *message = first_finding(recorder->path);
    if (message)
        add_field(out, "Finding", message);
}

static void describe_run(const struct options *options, const struct recorder *recorder,
                         struct buffer *out)
{
    const json_t *summary = recorder->summary, *warning;
    struct style style = style_for(stderr);
    AUTO_FREE char *headline = describe_headline(summary, TEXT_COLUMNS - strlen("runprof: "));
    buffer_format(out, "%srunprof: %s%s\n", style.bold, headline, style.reset);
    describe_fields(summary, true, add_field, out);
    if (json_object_get(summary, "stacks"))
        describe_finding(recorder, out);
    size_t i;
    json_array_foreach (json_object_get(summary, "warnings"), i, warning)
        if (!is_about_saving(warning))
            add_field(out, "Warning", json_text_at(warning, "message"));
    if (recorder->path)
        describe_saved(options, recorder, &style, out);
    const json_t *tags = json_object_get(summary, "tags");
    if (*json_text_at(tags, "rank") && recorder->path && !options->record) {
        AUTO_FREE char *text = text_format(
            "this is rank %s%s%s (see: runprof-analyze job job=%s,step=%s)",
            json_text_at(tags, "rank"), *json_text_at(tags, "ranks") ? " of " : "",
            json_text_at(tags, "ranks"), json_text_at(tags, "job"), json_text_at(tags, "step"));
        add_field(out, "Job", text);
    }
}

static void put_beside(const char *path, const struct buffer *text, const char *id)
{
    AUTO_FREE char *other =
        claim_other_name(path, short_text_format("%.*s", SHORT_ID_LENGTH, id).text);
    struct error *error = file_write(other, text);
    error_report(error
                     ? error_wrap(error, "warning")
                     : error_format("warning: another run wrote %s meanwhile; this one's is in %s",
                                    path, other));
}

static void put(const struct output_file *file, const struct buffer *text, const json_t *summary)
{
    struct claim claim = {0};
    if (file->is_emptied && text->length && !claim_take(&claim, file->path)) {
        put_beside(file->path, text, json_text_at(summary, "id"));
    } else {
        bool written = file_write_all(file->descriptor, text->data, text->length);
        if (file->path && !(written && file_check_written(file->descriptor)))
            error_report(error_errno("warning: cannot write %s", file->path));
    }
    claim_release(&claim);
}

void output_write(const struct output *output, const struct options *options, const struct job *job,
                  const struct recorder *recorder)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!output->quiet)
        report_saving(recorder->summary);
    if (options->format)
        gnu_time_format(&text, options->format, options->quiet, job, recorder->summary);
    else if (output->json.descriptor != STDERR_FILENO && !job->exec_failure && !options->battery &&
             !output->quiet)
        describe_run(options, recorder, &text);
    put(&output->text, &text, recorder->summary);
    if (output->json.descriptor < 0)
        return;
    AUTO_JSON json_t *summary = json_copy(recorder->summary);
    json_set_text(summary, "recording", recorder->path);
    AUTO_FREE char *json =
        json_to_text(summary, output->json.descriptor != STDERR_FILENO && !options->battery);
    buffer_truncate(&text, 0);
    buffer_format(&text, "%s\n", json);
    put(&output->json, &text, summary);
}
