/* recover: turns the journals that kills left into HDF5 files. */
#include <unistd.h>

#include "analyze/commands.h"
#include "analyze/store/select.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "writer/convert.h"
#include "writer/recording.h"
#include "writer/store.h"
#include "writer/summary/summary.h"

static const struct answer_column columns[] = {
    {"id", "RECOVERED", CELL_ID},
    {"name", "NAME", CELL_TEXT},
    {"wall_s", "LENGTH", CELL_NUMBER, UNIT_SECONDS},
    {"path", "FILE", CELL_TEXT},
};

/* Whether the file there says no more than the journal does, and so may be replaced. */
static bool is_superseded(const char *path, const struct recording *journal)
{
    if (text_equal(path, journal->path))
        return journal->is_whole;
    AUTO_JSON json_t *other = NULL;
    AUTO_ERROR struct error *error = recording_read_summary(path, &other);
    return !error && text_equal(json_text_at(other, "id"), json_text_at(journal->summary, "id")) &&
           !(summary_metric(other, METRIC_WALL) >
             known_or(summary_metric(journal->summary, METRIC_WALL), 0));
}

/* Where the run was to go, unless something else is there by now. */
static char *destination_of(const struct recording *journal)
{
    const char *id = json_text_at(journal->summary, "id");
    size_t length = strlen(journal->path) -
                    (text_ends_with(journal->path, JOURNAL_SUFFIX) ? strlen(JOURNAL_SUFFIX) : 0);
    AUTO_FREE char *path = text_slice(journal->path, length);
    /* A journal on a node's own disk names the place, which may not be in reach from here. */
    const char *named = json_text_at(journal->summary, "destination");
    AUTO_FREE char *directory = file_directory(named);
    if (*named && access(directory, W_OK) == 0)
        text_replace(&path, named);
    if (!file_exists(path) || is_superseded(path, journal))
        return text_copy(path);
    return text_format("%s.%.*s.h5", path, SHORT_ID_LENGTH, text_basename(id));
}

static struct error *recover(const struct recording *journal, struct answer *answer)
{
    AUTO_FREE char *path = destination_of(journal);
    TRY(store_check_replaceable(path));
    struct conversion conversion = {journal->descriptor, journal->summary};
    TRY(convert_journal(&conversion, path));
    /* In the part that could not be read there may be rows that someone can still dig out. */
    if (summary_has_warning(journal->summary, "damaged"))
        answer_warn(answer, "damaged",
                    "%s is damaged, and is kept; all that can be read of it was recovered",
                    journal->path);
    else if (!conversion.took_all)
        answer_warn(answer, "incomplete",
                    "%s ends within a block, which cannot be read, so it is kept", journal->path);
    else if (!text_equal(path, journal->path))
        unlink(journal->path);
    json_t *row = json_add_object(answer->main->rows);
    json_set_text(row, "id", json_text_at(journal->summary, "id"));
    json_set_text(row, "name", json_text_at(journal->summary, "name"));
    json_set_number(row, "wall_s", summary_metric(journal->summary, METRIC_WALL));
    json_set_text(row, "path", path);
    return NULL;
}

static struct error *recover_one(struct catalog *catalog, const char *text, struct answer *answer)
{
    AUTO_FREE char *beside = text_format("%s" JOURNAL_SUFFIX, text), *path = NULL;
    AUTO_RECORDING struct recording recording = {0};
    TRY(select_path(catalog, file_exists(beside) ? beside : text, &path));
    TRY(recording_open(path, &recording));
    if (recording.live)
        return error_format("%s is still being recorded; it can be analysed as it is", path);
    if (recording.is_journal)
        return recover(&recording, answer);
    answer_paragraph(answer, "%s is a finished recording already.", path);
    return NULL;
}

struct error *ask_recover(const struct request *request, struct answer *answer)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    answer_table(answer, "rows", "", columns, COUNT_OF(columns))->shown = request_top(request, 0);
    if (request->operands.count)
        return recover_one(&catalog, request->operands.items[0], answer);
    TRY(catalog_load(&catalog));
    array_each (entry, &catalog.entries) {
        AUTO_RECORDING struct recording recording = {0};
        AUTO_ERROR struct error *error = text_ends_with((*entry)->path, JOURNAL_SUFFIX)
                                             ? recording_open((*entry)->path, &recording)
                                             : NULL;
        if (recording.is_journal && !recording.live)
            TRY(recover(&recording, answer));
    }
    catalog_warn(&catalog, answer);
    if (!json_array_size(answer->main->rows))
        answer_paragraph(answer, "Nothing to recover in %s.", catalog.directory);
    return NULL;
}
