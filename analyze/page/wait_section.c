#include "analyze/page/wait_section.h"

#include "analyze/model/place.h"
#include "analyze/page/sections.h"
#include "analyze/tables/hot_table.h"
#include "analyze/tables/hot_waits.h"
#include "proc/base/text.h"

enum { USUAL_PLACES = 8 };

/* Any of its texts may be empty. */
static json_t *row_of_wait(const struct profile *profile, const struct stack_wait *wait)
{
    json_t *row = json_object();
    struct place place = place_of_stack(profile, wait->stack);
    json_set_text(row, "reason", activity_name(wait->activity));
    json_set_text(row, "path", wait->file == NO_ROW ? NULL : profile->files.items[wait->file]);
    if (place.frame) {
        AUTO_FREE char *where = hot_place(place.frame, true);
        json_set_text(row, "function", frame_name(place.frame));
        json_set_text(row, "where", where);
        json_set_text(row, "source", place.frame->source);
    }
    return row;
}

#define PLACE_TEXTS(row) \
    TEXTS(json_text_at(row, "reason"), json_text_at(row, "function"), json_text_at(row, "where"))

static void add_to_row(json_t *row, const json_t *more, double seconds, double total_s)
{
    const char *path = json_text_at(row, "path"), *other = json_text_at(more, "path");
    if (*other && !text_equal(path, other))
        json_set_text(row, "path", *path ? "[several files]" : other);
    if (*json_text_at(more, "source"))
        json_set_text(row, "source", json_text_at(more, "source"));
    seconds += known_or(json_number_at(row, "seconds"), 0);
    json_set_number(row, "seconds", seconds);
    json_set_number(row, "percent", 100 * seconds / total_s);
}

/* The lines of `hot --own --by line`, each once for every reason that it waits for. */
static struct section *add_places(const struct weights *waiting, struct answer *answer)
{
    static const struct answer_column columns[] = {{"percent", "SHARE", CELL_NUMBER, UNIT_PERCENT},
                                                   {"seconds", "TIME", CELL_NUMBER, UNIT_SECONDS},
                                                   {"reason", "REASON", CELL_WORD},
                                                   {"function", "FUNCTION", CELL_TEXT},
                                                   {"where", "WHERE", CELL_TEXT},
                                                   {"path", "FILE", CELL_TEXT},
                                                   {"source", "SOURCE", CELL_TEXT}};
    struct section *table = answer_table(answer, "places", "By line", columns, COUNT_OF(columns));
    table->shown = USUAL_PLACES;
    AUTO_NAMES struct names keys = {0};
    array_each (wait, &waiting->waits) {
        AUTO_JSON json_t *row = row_of_wait(&waiting->profile, wait);
        const char *const *texts = PLACE_TEXTS(row);
        AUTO_FREE char *key = text_format("%s\n%s\n%s", texts[0], texts[1], texts[2]);
        size_t index = names_intern(&keys, key);
        if (index == json_array_size(table->rows))
            json_array_append_new(table->rows, json_copy(row));
        add_to_row(json_array_get(table->rows, index), row, wait->seconds, waiting->total_s);
    }
    rows_sort(table->rows, "seconds");
    return table;
}

void wait_section_add(struct page *page, const struct weights *waiting, struct wait_section *out)
{
    *out = (struct wait_section){.exists = waiting->total_s > 0};
    if (!out->exists)
        return;
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    hot_waits_add(&(struct request){.top = -1}, waiting, &answer);
    const struct section *reasons = answer.sections.items[0], *files = answer.sections.items[1];
    const struct section *places = add_places(waiting, &answer);
    answer_paragraph(&answer,
                     "The waits add up to %s over all threads. Threads that were parked, and "
                     "parents that waited for the real work, are left out.",
                     human_seconds(waiting->total_s).text);
    json_t *list = live_section_add(page, "waits", "What it waited for", &answer);
    live_table_add(list, "reasons", reasons, TEXTS("reason"), &out->reasons);
    live_table_add(list, "waited files", files, TEXTS("path"), &out->files);
    live_table_add(list, "waiting lines", places, TEXTS("reason", "function", "where"),
                   &out->places);
}

struct wait_scan {
    const struct weights *waiting;
    struct ledger *reasons, *places, *files;
    long item_of_reason[ACTIVITY_COUNT];
    long *item_of_file;
    long (*item_of_place)[ACTIVITY_COUNT]; /* by stack */
};

static void add_sample(void *context, const struct stack_sample *stored)
{
    const struct wait_scan *scan = context;
    const struct stack_sample counted = weights_classify(scan->waiting, stored), *sample = &counted;
    double seconds = weights_of_sample(scan->waiting, sample);
    ledger_add_sample(scan->reasons, scan->item_of_reason[sample->activity], sample, seconds);
    ledger_add_sample(scan->places, scan->item_of_place[sample->stack][sample->activity], sample,
                      seconds);
    if (sample->file != NO_ROW && sample->file < (long)scan->waiting->profile.files.count)
        ledger_add_sample(scan->files, scan->item_of_file[sample->file], sample, seconds);
}

struct error *wait_section_add_run(const struct wait_section *section,
                                   const struct run_choices *choices, const struct weights *waiting)
{
    if (!section->exists)
        return NULL;
    const struct profile *profile = &waiting->profile;
    AUTO_LEDGER struct ledger reasons = ledger_start(choices, "reasons", "seconds", UNIT_SECONDS);
    AUTO_LEDGER struct ledger places =
        ledger_start(choices, "waiting lines", "seconds", UNIT_SECONDS);
    AUTO_LEDGER struct ledger files =
        ledger_start(choices, "waited files", "seconds", UNIT_SECONDS);
    AUTO_FREE long *item_of_file = allocate(profile->files.count, sizeof *item_of_file);
    AUTO_FREE void *item_of_place = allocate(waiting->seconds.count, sizeof(long[ACTIVITY_COUNT]));
    struct wait_scan scan = {waiting,      &reasons, &places, &files, .item_of_file = item_of_file,
                             item_of_place};
    for (int activity = 0; activity < ACTIVITY_COUNT; activity++)
        scan.item_of_reason[activity] =
            live_table_item(&section->reasons, TEXTS(activity_name(activity)));
    for (size_t file = 0; file < profile->files.count; file++)
        item_of_file[file] = live_table_item(&section->files, TEXTS(profile->files.items[file]));
    array_each (wait, &waiting->waits) {
        AUTO_JSON json_t *row = row_of_wait(profile, wait);
        scan.item_of_place[wait->stack][wait->activity] =
            live_table_item(&section->places, PLACE_TEXTS(row));
    }
    return samples_scan(choices->run, waiting->seconds.count,
                        LEDGER_SAMPLE_COLUMNS | COLUMN(STACK_SAMPLE_FILE), add_sample, &scan);
}

void wait_section_deinit(struct wait_section *section)
{
    live_table_deinit(&section->reasons);
    live_table_deinit(&section->places);
    live_table_deinit(&section->files);
}

struct error *page_add_waits(const struct run_page *on)
{
    AUTO_WAIT_SECTION struct wait_section section;
    wait_section_add(on->page, &on->facts->waiting, &section);
    return wait_section_add_run(&section, on->choices, &on->facts->waiting);
}
