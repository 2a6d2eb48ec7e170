#include "writer/saving/save.h"

#include <errno.h>

#include "proc/base/file.h"
#include "proc/base/private.h"
#include "proc/base/text.h"
#include "writer/recording.h"
#include "writer/store.h"
#include "writer/summary/summary.h"

/* One cause is enough: the others follow from it. */
static void tell(const struct saving *saving, const char *code, const char *cause,
                 const char *consequence)
{
    if (summary_has_warning(saving->conversion.summary, "recording-failed"))
        return;
    summary_warn(saving->conversion.summary, code, "%s; %s", cause, consequence);
}

static struct error *publish_at(struct saving *saving, const char *path)
{
    /* The job may have made a file of that name in the meantime. */
    TRY(store_check_replaceable(path));
    /* The summary has seen the rows that the file lacks. */
    json_t *summary = saving->conversion.summary;
    bool complete = summary_complete(summary);
    json_object_set_new(summary, "complete", json_boolean(complete && !saving->lost_rows));
    struct error *error = convert_journal(&saving->conversion, path);
    json_object_set_new(summary, "complete", json_boolean(complete));
    if (!error)
        saving->path = text_copy(path);
    return error;
}

static struct error *publish_beside(struct saving *saving, const struct journal_file *file)
{
    AUTO_FREE char *path =
        claim_other_name(file->path, short_text_format("%.*s", SHORT_ID_LENGTH, file->id).text);
    TRY(store_check_replaceable(file->path));
    TRY(publish_at(saving, path));
    return error_format("another run wrote %s meanwhile", file->path);
}

static struct error *publish_named(struct saving *saving, struct journal_file *file)
{
    struct error *error = claim_take(&file->claim, file->path) ? publish_at(saving, file->path)
                                                               : publish_beside(saving, file);
    claim_release(&file->claim);
    return error;
}

static struct error *publish_as_asked(struct saving *saving, struct journal_file *file)
{
    if (!file->store)
        return publish_named(saving, file);
    struct error *error = publish_at(saving, file->path);
    if (!error || error->code != ENOENT)
        return error;
    free(error);
    TRY(file_make_directories(file->store));
    return publish_at(saving, file->path);
}

static struct error *publish_in_refuge(struct saving *saving, const struct journal_file *file)
{
    AUTO_FREE char *directory = NULL;
    TRY(private_temporary(&directory));
    AUTO_FREE char *path = store_path(directory, file->id);
    return publish_at(saving, path);
}

static void keep_journal(struct saving *saving, const struct journal_file *file,
                         const struct error *cause)
{
    AUTO_JSON json_t *summary = NULL;
    AUTO_ERROR struct error *unreadable = recording_read_summary(file->journal_path, &summary);
    if (unreadable && unreadable->code == ENODATA)
        journal_file_delete(file);
    if (!unreadable)
        saving->path = text_copy(file->journal_path);
    tell(saving, "recording-failed", cause->message,
         unreadable ? "nothing is recorded"
                    : "the journal is kept, and `runprof-analyze recover` finishes it");
}

void save_recording(struct saving *saving, struct journal_file *file)
{
    saving->conversion.journal = file->descriptor;
    if (saving->lost_rows)
        tell(saving, "recording-failed", saving->lost_rows->message, "earlier samples are kept");
    AUTO_ERROR struct error *error = publish_as_asked(saving, file);
    saving->is_as_asked = !error;
    bool is_homeless = file->place == JOURNAL_IN_REFUGE || journal_file_was_removed(file);
    if (!saving->path && is_homeless)
        free(publish_in_refuge(saving, file));
    if (!saving->path) {
        keep_journal(saving, file, error);
        return;
    }
    if (error) {
        AUTO_FREE char *consequence = text_format("the recording is in %s instead", saving->path);
        tell(saving, "recording-moved", error->message, consequence);
        /* The part in the store may be all that outlasts the node's temporary files. */
        free(file->left_behind);
        file->left_behind = NULL;
    }
    /* A failed write leaves part of a block at the end, which is no damage. */
    if (saving->conversion.took_all || saving->lost_rows)
        journal_file_delete(file);
    else
        tell(saving, "recording-failed", "the journal was damaged while the job ran",
             "it is kept beside what could be read of it");
}
