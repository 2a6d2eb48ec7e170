#include "analyze/history/cells.h"

#include "proc/base/text.h"

/* Tags that number the repeats of one experiment, or say where they ran. */
#define BOOKKEEPING \
    "battery round turn job step node run repeat rep replicate trial iteration attempt"

static const entry_list *some_runs(const struct comparison_cell *cell)
{
    return &cell->runs[cell->runs[NEW].count ? NEW : BASE];
}

static void add_cell(cell_list *list, const entry_list *base, const entry_list *new)
{
    const entry_list *sides[SIDES] = {base, new};
    struct comparison_cell *cell = array_push(list);
    for (int side = BASE; side < SIDES; side++)
        for (size_t i = 0; sides[side] && i < sides[side]->count; i++)
            *array_push(&cell->runs[side]) = sides[side]->items[i];
}

static void free_list(cell_list *list)
{
    array_each (cell, list)
        for (int side = BASE; side < SIDES; side++)
            array_free(&cell->runs[side]);
    array_free(list);
}

void cells_free(struct cells *cells)
{
    text_array_free(&cells->fields);
    free_list(&cells->paired);
    free_list(&cells->unpaired);
}

/* Runs that agree in all that the sides share may still be of several kinds. One kind is set
 * against each of the other side's; several against several have no partners. */
static void add_kinds(const entry_list *base_runs, const entry_list *new_runs, struct cells *out)
{
    AUTO_GROUPS group_list base = {0}, new = {0};
    groups_split(base_runs, "name,parameters", &base);
    groups_split(new_runs, "name,parameters", &new);
    if (base.count == 1 || new.count == 1) {
        array_each (before, &base)
            array_each (after, &new)
                add_cell(&out->paired, &before->runs, &after->runs);
        return;
    }
    array_each (before, &base)
        add_cell(&out->unpaired, &before->runs, NULL);
    array_each (after, &new)
        add_cell(&out->unpaired, NULL, &after->runs);
}

static void pair_on_fields(const entry_list sides[SIDES], struct cells *out)
{
    AUTO_GROUPS group_list base = {0}, new = {0};
    groups_split_by(&sides[BASE], &out->fields, &base);
    groups_split_by(&sides[NEW], &out->fields, &new);
    struct names keys = {0};
    array_each (group, &new)
        names_intern(&keys, group->key);
    AUTO_FREE bool *taken = allocate(new.count, sizeof *taken);
    array_each (group, &base) {
        size_t partner;
        if (names_find(&keys, group->key, &partner)) {
            taken[partner] = true;
            add_kinds(&group->runs, &new.items[partner].runs, out);
        } else {
            add_cell(&out->unpaired, &group->runs, NULL);
        }
    }
    for (size_t i = 0; i < new.count; i++)
        if (!taken[i])
            add_cell(&out->unpaired, NULL, &new.items[i].runs);
    names_deinit(&keys);
}

static bool varies_and_is_shared(const entry_list sides[SIDES], const char *field)
{
    struct names seen = {0};
    array_each (entry, &sides[BASE])
        names_intern(&seen, entry_field(*entry, field));
    size_t in_base = seen.texts.count;
    bool shared = false;
    array_each (entry, &sides[NEW])
        if (names_intern(&seen, entry_field(*entry, field)) < in_base)
            shared = true;
    bool varies = seen.texts.count > 1;
    names_deinit(&seen);
    return varies && shared;
}

static bool has_field(const text_array *fields, const char *field)
{
    array_each (known, fields) {
        const char *tag = text_after(*known, "tag.");
        if (text_equal(*known, field) || (tag && text_equal(tag, field)))
            return true;
    }
    return false;
}

static void choose_fields(const entry_list sides[SIDES], const char *by, const text_array *settings,
                          text_array *out)
{
    AUTO_TEXTS text_array asked = {0}, tags = {0};
    if (by)
        text_split(by, ',', &asked);
    array_each (field, &asked)
        if (!text_equal(*field, "parameters") && !has_field(out, *field))
            *array_push(out) = text_copy(*field);
    array_each (field, settings)
        if (!has_field(out, *field) && varies_and_is_shared(sides, *field))
            *array_push(out) = text_copy(*field);
    for (int side = BASE; side < SIDES; side++)
        runs_tag_fields(&sides[side], false, &tags);
    array_each (field, &tags)
        if (!has_field(out, *field) && !text_in_list(*field, BOOKKEEPING) &&
            varies_and_is_shared(sides, *field))
            *array_push(out) = text_copy(*field);
}

static size_t unpaired_runs(const struct cells *cells)
{
    size_t count = 0;
    array_each (cell, &cells->unpaired)
        count += some_runs(cell)->count;
    return count;
}

/* A scheduler picks the host, so pairing on it must not cost a run its partner. */
static void try_hosts(const entry_list sides[SIDES], struct cells *cells)
{
    if (has_field(&cells->fields, "host") || !varies_and_is_shared(sides, "host"))
        return;
    struct cells finer = {0};
    array_each (field, &cells->fields)
        *array_push(&finer.fields) = text_copy(*field);
    *array_push(&finer.fields) = text_copy("host");
    pair_on_fields(sides, &finer);
    if (unpaired_runs(&finer) > unpaired_runs(cells)) {
        cells_free(&finer);
        return;
    }
    cells_free(cells);
    *cells = finer;
}

static size_t distinct_labels(const struct cells *cells)
{
    const cell_list *lists[] = {&cells->paired, &cells->unpaired};
    struct names seen = {0};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        array_each (cell, lists[i]) {
            AUTO_JSON json_t *labels = cell_labels(cells, cell);
            AUTO_FREE char *text = json_to_text(labels, false);
            names_intern(&seen, text);
        }
    }
    size_t count = seen.texts.count;
    names_deinit(&seen);
    return count;
}

/* Adds the settings that the sides do not share, as far as cells would look alike without them. */
static void complete_fields(const text_array *settings, struct cells *cells)
{
    size_t distinct = distinct_labels(cells);
    for (size_t i = settings->count; i-- > 0;) {
        if (has_field(&cells->fields, settings->items[i]))
            continue;
        *array_push(&cells->fields) = text_copy(settings->items[i]);
        size_t with_it = distinct_labels(cells);
        if (with_it == distinct)
            free(cells->fields.items[--cells->fields.count]);
        distinct = with_it;
    }
}

/* A name such as "zstash check" may only repeat a parameter. */
static void drop_needless_name(const entry_list sides[SIDES], struct cells *cells)
{
    struct cells without = {.paired = cells->paired, .unpaired = cells->unpaired};
    array_each (field, &cells->fields)
        if (!text_equal(*field, "name"))
            *array_push(&without.fields) = text_copy(*field);
    if (distinct_labels(&without) < distinct_labels(cells) ||
        !runs_named_after(&sides[BASE], &without.fields) ||
        !runs_named_after(&sides[NEW], &without.fields)) {
        text_array_free(&without.fields);
        return;
    }
    text_array_free(&cells->fields);
    cells->fields = without.fields;
}

void cells_pair(const entry_list sides[SIDES], const char *by, struct cells *out)
{
    *out = (struct cells){0};
    AUTO_TEXTS text_array settings = {0};
    *array_push(&settings) = text_copy("name");
    for (int side = BASE; side < SIDES; side++)
        runs_tag_fields(&sides[side], true, &settings);
    choose_fields(sides, by, &settings, &out->fields);
    pair_on_fields(sides, out);
    try_hosts(sides, out);
    complete_fields(&settings, out);
    drop_needless_name(sides, out);
}

char *cell_field(const struct comparison_cell *cell, const char *field)
{
    if (!cell->runs[BASE].count || !cell->runs[NEW].count)
        return runs_distinct(some_runs(cell), field, NULL);
    AUTO_FREE char *before = runs_distinct(&cell->runs[BASE], field, NULL),
                   *after = runs_distinct(&cell->runs[NEW], field, NULL);
    return text_equal(before, after) ? text_copy(before) : text_format("%s → %s", before, after);
}

json_t *cell_labels(const struct cells *cells, const struct comparison_cell *cell)
{
    json_t *labels = json_object();
    array_each (field, &cells->fields) {
        AUTO_FREE char *value = cell_field(cell, *field);
        json_set_text(labels, *field, value);
    }
    return labels;
}

char *cell_caption(const struct cells *cells, const struct comparison_cell *cell)
{
    AUTO_JSON json_t *labels = cell_labels(cells, cell);
    return labels_caption(labels);
}
