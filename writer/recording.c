#include "writer/recording.h"

#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/base/file.h"
#include "proc/base/text.h"
#include "writer/format1.h"
#include "writer/hdf5/read.h"
#include "writer/hdf5/seal.h"
#include "writer/journal/journal_liveness.h"
#include "writer/journal/rows.h"
#include "writer/reduce/summarizer.h"
#include "writer/summary/memory_warnings.h"

static struct error *parse_summary(const char *text, json_t **out)
{
    *out = json_loads(text, 0, NULL);
    if (!json_is_object(json_object_get(*out, "metrics")) ||
        !json_is_array(json_object_get(*out, "warnings")))
        return error_format("damaged: its summary cannot be read");
    return NULL;
}

static void note_state(struct recording *recording, const struct replay *replay,
                       double modified_unix_s)
{
    json_t *summary = recording->summary;
    struct short_text length = human_seconds(known_or(summary_metric(summary, METRIC_WALL), 0));
    recording->live = journal_is_live(summary, modified_unix_s);
    recording->is_whole = !replay->damaged && replay->unread_bytes == 0;
    if (replay->damaged && replay->unread_bytes) {
        summary_warn(summary, "damaged", "the journal is damaged; only its first %s can be read",
                     length.text);
        return;
    }
    if (replay->damaged)
        summary_warn(summary, "damaged", "the journal is damaged, but all its rows could be read");
    if (summary_complete(summary))
        return;
    if (recording->live)
        summary_warn(summary, "running",
                     "this run is still being recorded; figures cover its first %s", length.text);
    else
        summary_warn(
            summary, "incomplete",
            "this recording is incomplete: it stops after %s, and the job may have gone on",
            length.text);
    if (!recording->live)
        memory_warnings_explain_cut(summary);
}

static struct error *summarize_journal(struct replay *replay, json_t **out)
{
    AUTO_FREE char *text = NULL;
    AUTO_JSON json_t *description = NULL;
    TRY(journal_description(replay->descriptor, replay->limit, &text));
    TRY(parse_summary(text, &description));
    /* Format 1 ended a journal with its finished summary, and had no facts to make it from. */
    if (summary_complete(description)) {
        *out = json_incref(description);
        return journal_replay(replay);
    }
    struct summarizer summarizer;
    summarizer_init(&summarizer, description);
    replay->visit = summarizer_add;
    replay->context = &summarizer;
    replay->tables = ALL_TABLES;
    struct error *error = journal_replay(replay);
    *out = summarizer_summary(&summarizer, SUMMARY_FULL);
    summarizer_deinit(&summarizer);
    return error;
}

static struct error *open_journal(struct recording *recording, double modified_unix_s,
                                  enum summary_detail detail)
{
    struct replay replay = {.descriptor = recording->descriptor, .limit = recording->size};
    AUTO_FREE char *checkpoint =
        detail == SUMMARY_BRIEF ? journal_last_checkpoint(replay.descriptor, replay.limit) : NULL;
    if (checkpoint)
        TRY(parse_summary(checkpoint, &recording->summary));
    else
        TRY(summarize_journal(&replay, &recording->summary));
    note_state(recording, &replay, modified_unix_s);
    return NULL;
}

static struct error *open_contents(struct recording *recording, enum summary_detail detail)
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
        return open_journal(recording, (double)status.st_mtime, detail);
    AUTO_FREE char *summary = NULL;
    TRY(hdf5_reader_open(recording->path, recording->descriptor, &recording->hdf5, &summary));
    descriptor_close(&recording->descriptor);
    return parse_summary(summary, &recording->summary);
}

static struct error *open_with(const char *path, enum summary_detail detail, struct recording *out)
{
    *out = (struct recording){.path = text_copy(path)};
    out->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct error *error = open_contents(out, detail);
    if (error)
        recording_close(out);
    return error_wrap(error, "%s", path);
}

struct error *recording_open(const char *path, struct recording *out)
{
    return open_with(path, SUMMARY_FULL, out);
}

struct error *recording_read_summary(const char *path, json_t **out)
{
    AUTO_RECORDING struct recording recording;
    TRY(open_with(path, SUMMARY_BRIEF, &recording));
    *out = json_incref(recording.summary);
    return NULL;
}

static void learn_role(void *anonymiser, enum table_id table, const union cell *row)
{
    (void)table;
    anonymiser_learn_role(anonymiser, row[PROCESS_ROLE].text);
}

void recording_anonymise(struct recording *recording)
{
    anonymiser_init(&recording->anonymiser, recording->summary);
    /* Whoever needs a damaged table is told of it on reading it. */
    free(recording_scan(recording, TABLE_PROCESSES, COLUMN(PROCESS_ROLE), learn_role,
                        &recording->anonymiser));
    size_t i;
    const json_t *leader;
    json_array_foreach (json_object_get(recording->summary, "roles"), i, leader)
        anonymiser_learn_role(&recording->anonymiser, json_text_at(leader, "role"));
    recording->anonymous = true;
    recording->private_summary = recording->summary;
    recording->summary = anonymous_summary(&recording->anonymiser, recording->private_summary);
}

void recording_close(struct recording *recording)
{
    if (!recording->path)
        return;
    anonymiser_deinit(&recording->anonymiser);
    hdf5_reader_close(recording->hdf5);
    descriptor_close(&recording->descriptor);
    json_decref(recording->summary);
    json_decref(recording->private_summary);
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
                            .tables = TABLE_BIT(table)};
    return error_wrap(journal_rows(&replay), "%s", recording->path);
}

/* Whose code a frame is can be told only from the paths that an anonymous profile lacks. */
static struct error *mark_anonymous(const struct recording *recording,
                                    const struct own_code_wishes *asked, struct profile *profile)
{
    struct recording private = *recording;
    private.anonymous = false;
    private.summary = recording->private_summary;
    struct profile whole = {0};
    struct error *error = recording_read_profile(&private, asked, &whole);
    for (size_t i = 0; i < whole.frames.count && i < profile->frames.count; i++)
        profile->frames.items[i].is_own = whole.frames.items[i].is_own;
    profile_deinit(&whole);
    return error;
}

struct error *recording_read_profile(const struct recording *recording,
                                     const struct own_code_wishes *asked, struct profile *out)
{
    static const enum table_id tables[] = {TABLE_FRAMES, TABLE_STACKS, TABLE_FILES,
                                           TABLE_SOURCE_LINES, TABLE_METHODS};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        TRY(recording_scan(recording, tables[i], ALL_COLUMNS, profile_add, out));
    if (recording->anonymous)
        return mark_anonymous(recording, asked, out);
    own_code_mark(out, recording->summary, asked);
    return NULL;
}

bool recording_recognise(const char *path)
{
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return descriptor >= 0 && (seal_present(descriptor) || journal_recognise(descriptor));
}
