#include "sampler/output/output.h"

#include <fcntl.h>
#include <unistd.h>

#include "proc/base/file.h"
#include "proc/base/text.h"
#include "sampler/output/gnu_time.h"
#include "writer/store.h"
#include "writer/summary/describe.h"

static struct error *open_file(const char *path, bool append, int *descriptor)
{
    *descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (append ? O_APPEND : O_TRUNC), 0666);
    return *descriptor < 0 ? error_errno("cannot write %s", path) : NULL;
}

struct error *output_open(struct output *output, const struct options *options,
                          const char *json_path, bool quiet, const json_t *summary)
{
    *output = (struct output){STDERR_FILENO, options->json ? STDERR_FILENO : -1, quiet};
    if (options->format)
        TRY(gnu_time_check(options->format, summary));
    if (options->output)
        TRY(open_file(options->output, options->append, &output->text));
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
    bool is_parsed =
        (options->format && output->text == STDERR_FILENO) || output->json == STDERR_FILENO;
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

static void describe_run(const struct options *options, const struct recorder *recorder,
                         struct buffer *out)
{
    const json_t *summary = recorder->summary, *warning;
    struct style style = style_for(stderr);
    AUTO_FREE char *headline = describe_headline(summary, TEXT_COLUMNS - strlen("runprof: "));
    buffer_format(out, "%srunprof: %s%s\n", style.bold, headline, style.reset);
    describe_fields(summary, true, add_field, out);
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

static void put(int descriptor, const struct buffer *text, const char *path)
{
    bool written = file_write_all(descriptor, text->data, text->length);
    if (descriptor != STDERR_FILENO && !(written && file_check_written(descriptor)))
        error_report(error_errno("warning: cannot write %s", path));
}

void output_write(const struct output *output, const struct options *options, const struct job *job,
                  const struct recorder *recorder)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!output->quiet)
        report_saving(recorder->summary);
    if (options->format)
        gnu_time_format(&text, options->format, options->quiet, job, recorder->summary);
    else if (output->json != STDERR_FILENO && !job->exec_failure && !options->battery &&
             !output->quiet)
        describe_run(options, recorder, &text);
    put(output->text, &text, options->output);
    if (output->json < 0)
        return;
    AUTO_JSON json_t *summary = json_copy(recorder->summary);
    json_set_text(summary, "recording", recorder->path);
    AUTO_FREE char *json =
        json_to_text(summary, output->json != STDERR_FILENO && !options->battery);
    buffer_truncate(&text, 0);
    buffer_format(&text, "%s\n", json);
    put(output->json, &text, options->json);
}
