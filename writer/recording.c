#include "writer/recording.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/base/file.h"
#include "proc/base/text.h"
#include "writer/format1.h"
#include "writer/hdf5/read.h"
#include "writer/hdf5/seal.h"
#include "writer/hdf5/write.h"
#include "writer/journal/journal_liveness.h"
#include "writer/journal/replay.h"
#include "writer/reduce/summarizer.h"

static struct error *parse_summary(const char *text, json_t **out)
{
    *out = text ? json_loads(text, 0, NULL) : NULL;
    if (!json_is_object(json_object_get(*out, "metrics")) ||
        !json_is_array(json_object_get(*out, "warnings")))
        return error_format(text ? "damaged: its summary cannot be read"
                                 : "the journal is cut short before its first row");
    return NULL;
}

static void note_unfinished(struct recording *recording, const struct replay *replay,
                            double modified_unix_s)
{
    json_t *summary = recording->summary;
    struct short_text length = human_seconds(known_or(summary_metric(summary, METRIC_WALL), 0));
    recording->live = !replay->damaged && journal_is_live(summary, modified_unix_s);
    if (replay->damaged)
        summary_warn(summary, "damaged", "the journal is damaged; only its first %s can be read",
                     length.text);
    else if (recording->live)
        summary_warn(summary, "running",
                     "this run is still being recorded; figures cover its first %s", length.text);
    else
        summary_warn(
            summary, "incomplete",
            "this recording is incomplete: it stops after %s, and the job may have gone on",
            length.text);
}

static struct error *open_journal(struct recording *recording, double modified_unix_s)
{
    struct summarizer summarizer;
    summarizer_init(&summarizer, IDLE_BELOW_PERCENT);
    struct replay replay = {.descriptor = recording->descriptor,
                            .limit = recording->size,
                            .visit = summarizer_add,
                            .context = &summarizer,
                            .tables = ~0U};
    struct error *error = journal_replay(&replay);
    if (!error)
        error = parse_summary(replay.summary, &recording->summary);
    if (!error && !summary_complete(recording->summary)) {
        summarizer_finish(&summarizer, recording->summary);
        note_unfinished(recording, &replay, modified_unix_s);
    }
    free(replay.summary);
    summarizer_deinit(&summarizer);
    return error;
}

static struct error *open_contents(struct recording *recording)
{
    struct stat status;
    if (recording->descriptor < 0 || fstat(recording->descriptor, &status) != 0)
        return error_errno("cannot be opened");
    if (!S_ISREG(status.st_mode))
        return error_format(S_ISDIR(status.st_mode)
                                ? "a directory, not a recording (for a store, use --store)"
                                : "not a regular file");
    recording->size = status.st_size;
    recording->is_journal = journal_recognise(recording->descriptor);
    if (recording->is_journal)
        return open_journal(recording, (double)status.st_mtime);
    AUTO_FREE char *summary = NULL;
    TRY(hdf5_reader_open(recording->path, recording->descriptor, &recording->hdf5, &summary));
    descriptor_close(&recording->descriptor);
    return parse_summary(summary, &recording->summary);
}

struct error *recording_open(const char *path, struct recording *out)
{
    *out = (struct recording){.path = text_copy(path)};
    out->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct error *error = open_contents(out);
    if (error)
        recording_close(out);
    return error_wrap(error, "%s", path);
}

void recording_anonymise(struct recording *recording)
{
    recording->anonymous = true;
    anonymiser_init(&recording->anonymiser, recording->summary);
}

void recording_close(struct recording *recording)
{
    if (!recording->path)
        return;
    anonymiser_deinit(&recording->anonymiser);
    hdf5_reader_close(recording->hdf5);
    descriptor_close(&recording->descriptor);
    json_decref(recording->summary);
    free(recording->path);
    *recording = (struct recording){0};
}

struct error *recording_scan(const struct recording *recording, enum table_id table,
                             column_set columns, row_visitor *visit, void *context)
{
    struct anonymous_scan scan = {&recording->anonymiser, visit, context};
    if (recording->anonymous) {
        visit = anonymous_visit;
        context = &scan;
    }
    struct row_sink sink = {visit, context};
    if (table == TABLE_FRAMES) {
        visit = format1_complete_row;
        context = &sink;
    }
    if (!recording->is_journal)
        return error_wrap(hdf5_reader_scan(recording->hdf5, table, columns, visit, context), "%s",
                          recording->path);
    struct replay replay = {.descriptor = recording->descriptor,
                            .limit = recording->size,
                            .visit = visit,
                            .context = context,
                            .tables = 1U << table};
    struct error *error = journal_replay(&replay);
    free(replay.summary);
    return error_wrap(error, "%s", recording->path);
}

bool recording_recognise(const char *path)
{
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return descriptor >= 0 && (seal_present(descriptor) || journal_recognise(descriptor));
}

static struct error *convert(int journal, const json_t *summary, const char *path)
{
    struct hdf5_writer *writer;
    TRY(hdf5_writer_create(path, &writer));
    struct replay replay = {.descriptor = journal,
                            .limit = lseek(journal, 0, SEEK_END),
                            .visit = hdf5_writer_add,
                            .context = writer,
                            .tables = ~0U};
    struct error *read_error = journal >= 0 ? journal_replay(&replay) : NULL;
    free(replay.summary);
    struct error *write_error = hdf5_writer_finish(writer, summary);
    if (!write_error)
        return read_error;
    free(read_error);
    return write_error;
}

struct error *recording_publish(int journal, const json_t *summary, const char *path)
{
    /* Named after the run, so that recovering it clears what a killed conversion left. */
    AUTO_FREE char *directory = file_directory(path);
    AUTO_FREE char *temporary =
        text_format("%s/.%s.tmp", directory, text_basename(json_text_at(summary, "id")));
    unlink(temporary);
    int descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return error_errno("cannot write in %s", directory);
    close(descriptor);
    struct error *error = convert(journal, summary, temporary);
    if (!error && rename(temporary, path) != 0)
        error = error_errno("cannot create %s", path);
    if (error)
        unlink(temporary);
    return error;
}
