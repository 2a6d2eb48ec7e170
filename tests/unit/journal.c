/* Any prefix of a journal reads, and gives back exactly what was written. */
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <unistd.h>

#include "writer/journal/encoder.h"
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

static off_t flushed_at[ROWS];

static int write_journal(void)
{
    struct journal_encoder encoder = {0};
    AUTO_BUFFER struct buffer bytes = {0};
    uint64_t seed = 7;
    journal_add_header(&bytes);
    for (size_t row = 0, flushed = 0; row < ROWS; row++) {
        union cell cells[NODE_COLUMNS];
        for (int i = 0; i < NODE_COLUMNS; i++)
            cells[i].number = written[row][i] = any_number(&seed);
        journal_add_row(&encoder, TABLE_NODE, cells);
        if (draw(&seed, 8) && row + 1 < ROWS)
            continue;
        journal_end_block(&encoder, &bytes);
        while (flushed <= row)
            flushed_at[flushed++] = (off_t)bytes.length;
    }
    journal_encoder_deinit(&encoder);
    assert_ok(file_write("journal", &bytes));
    return open("journal", O_RDWR | O_CLOEXEC);
}

TEST(any_prefix_reads)
{
    AUTO_CLOSE int journal = write_journal();
    size_t expected = 0;
    off_t whole = sizeof(struct journal_header);
    for (off_t limit = whole; limit <= flushed_at[ROWS - 1]; limit++) {
        size_t count = 0;
        struct replay replay = {journal, limit, check_row, &count, ALL_TABLES};
        assert_ok(journal_replay(&replay));
        while (expected < ROWS && flushed_at[expected] <= limit)
            whole = flushed_at[expected++];
        assert_int_equal(count, expected);
        assert_int_equal(replay.unread_bytes, limit - whole);
        assert_false(replay.damaged);
    }
    assert_int_equal(expected, ROWS);
}

static void flip(int journal, off_t offset, int bit)
{
    unsigned char byte;
    assert_int_equal(pread(journal, &byte, 1, offset), 1);
    byte ^= 1 << bit;
    assert_int_equal(pwrite(journal, &byte, 1, offset), 1);
}

static bool is_in_a_length(off_t offset)
{
    off_t start = sizeof(struct journal_header);
    for (size_t row = 0; row < ROWS && flushed_at[row] <= offset; row++)
        start = flushed_at[row];
    return offset - start < (off_t)sizeof(uint32_t);
}

TEST(no_wrong_bit_passes_for_a_cut)
{
    AUTO_CLOSE int journal = write_journal();
    off_t size = flushed_at[ROWS - 1];
    for (off_t offset = sizeof(struct journal_header); offset < size; offset++) {
        size_t count = 0;
        struct replay replay = {journal, size, check_row, &count, ALL_TABLES};
        flip(journal, offset, (int)(offset % 8));
        assert_ok(journal_replay(&replay));
        flip(journal, offset, (int)(offset % 8));
        assert_true(replay.damaged);
        assert_int_equal(count == ROWS, is_in_a_length(offset));
    }
}

RUN_TESTS(CASE(any_prefix_reads), CASE(no_wrong_bit_passes_for_a_cut))
