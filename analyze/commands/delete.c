/* delete: removes runs, once the user has agreed. */
#include <errno.h>
#include <unistd.h>

#include "analyze/commands.h"
#include "analyze/store/select.h"
#include "proc/base/clock.h"
#include "proc/base/escape.h"
#include "proc/base/text.h"
#include "writer/recording.h"
#include "writer/store.h"

enum { NAMED_RUNS = 10 };

static bool agreed(const entry_list *runs)
{
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < runs->count && i < NAMED_RUNS; i++) {
        AUTO_FREE char *line =
            text_format("  %.*s  %s  %s", SHORT_ID_LENGTH, runs->items[i]->id,
                        clock_local(runs->items[i]->started_s).text, runs->items[i]->name);
        escape_terminal(&text, line);
        buffer_add_char(&text, '\n');
    }
    fprintf(stderr, "%s%sDelete %zu run%s? [y/N] ", text.data,
            runs->count > NAMED_RUNS ? "  ...\n" : "", runs->count,
            text_plural((double)runs->count));
    char reply[16] = "";
    bool answered = fgets(reply, sizeof reply, stdin);
    if (!answered || !isatty(STDIN_FILENO))
        fputc('\n', stderr);
    return answered && text_in_list(text_trim(reply), "y Y yes Yes YES");
}

static struct error *delete_run(const struct entry *entry, struct answer *answer)
{
    AUTO_RECORDING struct recording recording = {0};
    AUTO_ERROR struct error *unreadable =
        entry->complete ? NULL : recording_open(entry->path, &recording);
    if (recording.live) {
        answer_warn(answer, "running", "%.*s is still being recorded, and is kept", SHORT_ID_LENGTH,
                    entry->id);
        return NULL;
    }
    if (unlink(entry->path) != 0 && errno != ENOENT)
        return error_errno("cannot delete %s", entry->path);
    json_t *row = json_add_object(answer->main->rows);
    json_set_text(row, "id", entry->id);
    json_set_text(row, "name", entry->name);
    json_set_text(row, "started", clock_iso(entry->started_s).text);
    return NULL;
}

struct error *ask_delete(const struct request *request, struct answer *answer)
{
    static const struct answer_column columns[] = {{"id"}, {"name"}, {"started"}};
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    AUTO_ENTRIES entry_list whole = {0}, runs = {0};
    const char *text = request->operands.items[0];
    /* As from a variable that was not set. It would match every run that lacks the tag. */
    if (text_ends_with(text, "=") || strstr(text, "=,"))
        return error_format("'%s' has a term with no value, so nothing was deleted", text);
    TRY(select_whole_runs(&catalog, text, &whole));
    array_each (entry, &whole) {
        array_each (rank, &(*entry)->ranks)
            *array_push(&runs) = *rank;
        if (!(*entry)->ranks.count)
            *array_push(&runs) = *entry;
    }
    if (!request->yes && !agreed(&runs))
        return error_format("nothing was deleted (--yes skips the question)");
    answer_table(answer, "rows", "", columns, COUNT_OF(columns))->hidden = true;
    array_each (entry, &runs)
        TRY(delete_run(*entry, answer));
    size_t count = json_array_size(answer->main->rows);
    answer_paragraph(answer, "Deleted %zu run%s.", count, text_plural((double)count));
    return NULL;
}
