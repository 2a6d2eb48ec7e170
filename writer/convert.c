#include "writer/convert.h"

#include <unistd.h>

#include "proc/base/publish.h"
#include "writer/format1.h"
#include "writer/hdf5/write.h"
#include "writer/journal/rows.h"
#include "writer/reduce/fold.h"
#include "writer/summary/summary.h"

struct pass {
    struct conversion *conversion;
    struct row_sink sink;
};

static void take_row(void *context, enum table_id table, const union cell *row)
{
    struct pass *pass = context;
    atomic_uint *progress = &pass->conversion->progress;
    /* Only this thread writes it, so it needs no locked addition. */
    atomic_store_explicit(progress, atomic_load_explicit(progress, memory_order_relaxed) + 1,
                          memory_order_relaxed);
    format1_complete_row(&pass->sink, table, row);
}

static struct error *read_rows(struct conversion *conversion, table_set tables,
                               struct row_sink sink)
{
    struct replay replay = {.descriptor = conversion->journal,
                            .limit = lseek(conversion->journal, 0, SEEK_END),
                            .visit = take_row,
                            .context = &(struct pass){conversion, sink},
                            .tables = tables};
    TRY(journal_rows(&replay));
    conversion->took_all = !replay.damaged && replay.unread_bytes == 0;
    return NULL;
}

static struct error *copy_rows(struct conversion *conversion, struct row_sink file)
{
    json_t *summary = conversion->summary;
    if (!(summary_number(summary, "stacks", "rows") > FOLD_ROW_ALLOWANCE))
        return read_rows(conversion, ALL_TABLES, file);
    __attribute__((cleanup(fold_deinit))) struct fold fold;
    fold_init(&fold, FOLD_ROW_ALLOWANCE, summary_idle_below_percent(summary));
    TRY(read_rows(conversion, FOLD_SURVEY_TABLES, (struct row_sink){fold_survey, &fold}));
    if (!fold_start(&fold, file))
        return read_rows(conversion, ALL_TABLES, file);
    TRY(read_rows(conversion, ALL_TABLES, (struct row_sink){fold_add, &fold}));
    fold_finish(&fold);
    json_object_set_new(json_section(summary, "stacks"), "folded", json_true());
    return NULL;
}

static struct error *fill_file(const char *path, int descriptor, void *context)
{
    (void)descriptor;
    struct conversion *conversion = context;
    struct hdf5_writer *writer;
    TRY(hdf5_writer_create(path, &writer));
    struct error *read_error = NULL;
    if (conversion->journal >= 0)
        read_error = copy_rows(conversion, (struct row_sink){hdf5_writer_add, writer});
    struct error *write_error = hdf5_writer_finish(writer, conversion->summary);
    if (!write_error)
        return read_error;
    free(read_error);
    return write_error;
}

struct error *convert_journal(struct conversion *conversion, const char *path)
{
    /* Keyed by the run, so that recovering it clears what a killed conversion left. */
    return publish_file(path, json_text_at(conversion->summary, "id"), fill_file, conversion);
}
