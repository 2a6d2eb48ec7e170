#include "analyze/history/tally.h"

#include <math.h>

#include "proc/base/text.h"

enum { USUAL_ROWS = 5 };
#define NOTABLE_SHARE 0.02

const struct measure in_seconds = {"base_s", "new_s", "change_s", UNIT_SECONDS},
                     in_bytes = {"base_bytes", "new_bytes", "change_bytes", UNIT_BYTES};

json_t *tally_credit(struct tally *tally, const char *key, int side, double amount)
{
    size_t index = names_intern(&tally->keys, key);
    bool is_new = index == json_array_size(tally->rows);
    json_t *row = is_new ? json_add_object(tally->rows) : json_array_get(tally->rows, index);
    const struct measure *measure = tally->measure;
    double base = known_or(json_number_at(row, measure->base), 0) + (side == BASE ? amount : 0);
    double new = known_or(json_number_at(row, measure->new), 0) + (side == NEW ? amount : 0);
    json_set_number(row, measure->base, base);
    json_set_number(row, measure->new, new);
    json_set_number(row, measure->change, new - base);
    json_set_number(row, "size", fabs(new - base));
    return is_new ? row : NULL;
}

static const char *const squares[SIDES] = {"base_squares", "new_squares"};

json_t *tally_credit_run(struct tally *tally, const char *key, int side, double amount)
{
    json_t *fresh = tally_credit(tally, key, side, amount / tally->runs[side]),
           *row = json_array_get(tally->rows, names_intern(&tally->keys, key));
    json_set_number(row, squares[side],
                    known_or(json_number_at(row, squares[side]), 0) + amount * amount);
    return fresh;
}

static double variance_of_change(const struct tally *tally, const json_t *row)
{
    const char *const means[SIDES] = {tally->measure->base, tally->measure->new};
    double variance = known_or(json_number_at(row, "variance"), 0);
    for (int side = BASE; side < SIDES; side++) {
        double runs = tally->runs[side], mean = json_number_at(row, means[side]);
        if (runs > 1)
            variance +=
                fmax(json_number_at(row, squares[side]) / runs - mean * mean, 0) / (runs - 1);
    }
    return variance;
}

void tally_add_variance(struct tally *tally, const char *key, double variance)
{
    json_t *row = json_array_get(tally->rows, names_intern(&tally->keys, key));
    json_set_number(row, "variance", known_or(json_number_at(row, "variance"), 0) + variance);
}

struct section *tally_finish(struct tally *tally, const char *key, const char *plural,
                             struct answer_column subject, struct answer *answer)
{
    const struct measure *measure = tally->measure;
    const struct answer_column columns[] = {
        subject,
        {"module", "WHERE", CELL_TEXT},
        {measure->base, "BASE", CELL_NUMBER, measure->unit},
        {measure->new, "NEW", CELL_NUMBER, measure->unit},
        {measure->change, "CHANGE", CELL_DIFFERENCE, measure->unit}};
    struct section *table =
        answer_table(answer, key, short_text_format("%s that changed, in a mean run", plural).text,
                     columns, COUNT_OF(columns));
    table->shown = request_top(tally->request, USUAL_ROWS);
    rows_sort(tally->rows, "size");
    size_t i;
    json_t *row;
    json_array_foreach (tally->rows, i, row) {
        double chance = 2 * sqrt(variance_of_change(tally, row));
        if (json_number_at(row, "size") >= fmax(NOTABLE_SHARE * tally->whole, chance))
            json_array_append(table->rows, row);
        json_object_del(row, "size");
        json_object_del(row, "variance");
        json_object_del(row, squares[BASE]);
        json_object_del(row, squares[NEW]);
    }
    json_decref(tally->rows);
    names_deinit(&tally->keys);
    return table;
}
