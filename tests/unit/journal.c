/* Any prefix of a journal reads, and gives back exactly what was written. */
#include "tests/unit/unit.h"

#include <unistd.h>

#include "writer/journal/append.h"
#include "writer/journal/format.h"
#include "writer/journal/replay.h"

enum { ROWS = 120 };
static double written[ROWS][NODE_COLUMNS];

static void check_row(void *context, enum table_id table, const union cell *row)
{
    size_t *count = context;
    assert_int_equal(table, TABLE_NODE);
    assert_in_range(*count, 0, ROWS - 1);
    for (int i = 0; i < NODE_COLUMNS; i++)
        assert_true(row[i].number == written[*count][i] ||
                    (isnan(row[i].number) && isnan(written[*count][i])));
    ++*count;
}

static double any_number(uint64_t *seed)
{
    const double kinds[] = {NAN,
                            0,
                            draw(seed, 9),
                            -1e9 * draw(seed, 99),
                            1 / (3.0 + draw(seed, 9)),
                            draw(seed, 999) / 1024.0,
                            1e300,
                            INFINITY};
    return kinds[draw(seed, COUNT_OF(kinds))];
}

TEST(any_prefix_reads)
{
    struct journal journal;
    off_t flushed_at[ROWS];
    uint64_t seed = 7;
    assert_ok(journal_create(&journal, "journal"));
    for (size_t row = 0, flushed = 0; row < ROWS; row++) {
        union cell cells[NODE_COLUMNS];
        for (int i = 0; i < NODE_COLUMNS; i++)
            cells[i].number = written[row][i] = any_number(&seed);
        journal_add_row(&journal, TABLE_NODE, cells);
        if (draw(&seed, 8) && row + 1 < ROWS)
            continue;
        assert_ok(journal_flush(&journal));
        while (flushed <= row)
            flushed_at[flushed++] = lseek(journal.descriptor, 0, SEEK_END);
    }
    size_t expected = 0;
    for (off_t limit = sizeof(struct journal_header); limit <= flushed_at[ROWS - 1]; limit++) {
        size_t count = 0;
        struct replay replay = {journal.descriptor, limit, check_row, &count, ~0U};
        assert_ok(journal_replay(&replay));
        while (expected < ROWS && flushed_at[expected] <= limit)
            expected++;
        assert_int_equal(count, expected);
        assert_false(replay.damaged);
    }
    assert_int_equal(expected, ROWS);
    journal_close(&journal);
}

RUN_TESTS(CASE(any_prefix_reads))
