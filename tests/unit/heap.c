/* The parts of --heap that need no job: pagemap, the ledger and its intake, regions and budgets. */
#include <fcntl.h>

#include "sampler/heap/budget.h"
#include "sampler/heap/intake.h"
#include "sampler/heap/reading.h"
#include "sampler/heap/regions.h"
#include "tests/unit/unit.h"

#define OWN (1ULL << 63 | 1ULL << 56)
#define SHARED (1ULL << 63)
#define OF_FILE (OWN | 1ULL << 61)
#define SWAPPED (1ULL << 62 | 1ULL << 56)
enum { PAGE = 64 << 10, PAGES = 100000 };

/* In pages of 64 KiB, of a stand-in for /proc whose page `i` is `entry(i)`. */
static void open_pages(uint64_t (*entry)(uint64_t), struct procfs *fs, struct pagemap *pagemap)
{
    static uint64_t entries[PAGES];
    for (uint64_t i = 0; i < PAGES; i++)
        entries[i] = entry(i);
    put_file("proc/7/pagemap", "%s", "");
    int descriptor = open("proc/7/pagemap", O_WRONLY);
    assert_true(file_write_all(descriptor, entries, sizeof entries));
    close(descriptor);
    assert_ok(procfs_init(fs, "proc"));
    fs->page_bytes = PAGE;
    assert_true(pagemap_open(pagemap, fs, whole_process(7)));
}

static struct residency count_pages(uint64_t (*entry)(uint64_t), uint64_t start, uint64_t end,
                                    enum pagemap_care care)
{
    struct procfs fs;
    struct pagemap pagemap;
    open_pages(entry, &fs, &pagemap);
    struct residency pages = {0};
    residency_add(&pages, pagemap_count(&pagemap, start, end, care), 1.0 / PAGE);
    assert_int_equal(pagemap.has_failed, end > (uint64_t)PAGES * PAGE);
    pagemap_close(&pagemap);
    procfs_deinit(&fs);
    return pages;
}

static uint64_t of_each_kind(uint64_t page)
{
    return (uint64_t[]){OWN, SHARED, OF_FILE, SWAPPED, 0}[page % 5];
}

static uint64_t in_runs(uint64_t page)
{
    return page < 12345 ? OWN : page < 70001 ? 0 : SHARED;
}

static uint64_t half_of_each_row(uint64_t page)
{
    return page % 64 < 32 ? OWN : 0;
}

static uint64_t one_in_a_thousand(uint64_t page)
{
    return page % 1000 == 77 ? OWN : 0;
}

static uint64_t all_shared(uint64_t page)
{
    (void)page;
    return SHARED;
}

/* The stand-in, like Linux before 6.7, shows a page that was only read as shared. */
TEST(pages_that_an_unreported_fork_shares_are_not_taken_for_unwritten)
{
    struct procfs fs;
    struct pagemap pagemap;
    open_pages(all_shared, &fs, &pagemap);
    struct block block = {.holders = 1, .weight = 1};
    struct extent extent = {0, 100 * PAGE, &block, {.time_s = 1, .pages.own_bytes = 30 * PAGE}};
    extent_list extents = {0};
    *array_push(&extents) = &extent;
    struct reading_round round = {&pagemap, .family_size = 1, .deadline_s = INFINITY};
    for (int second = 2; second <= 4; second++) {
        round.now_s = second;
        block.holders = second < 4 ? 1 : 2;
        reading_take(&round, &extents);
        assert_int_equal(extent.reading.pages.shared_bytes, 30 * PAGE);
    }
    reading_round_deinit(&round);
    array_free(&extents);
    pagemap_close(&pagemap);
    procfs_deinit(&fs);
}

TEST(only_resident_anonymous_pages_count_and_each_for_its_part)
{
    struct residency pages =
        count_pages(of_each_kind, PAGE / 4, 11 * PAGE + PAGE / 2, PAGEMAP_QUICK);
    assert_near(pages.own_bytes, 2.75, 0);
    assert_near(pages.shared_bytes, 2.5, 0);
    count_pages(of_each_kind, (uint64_t)PAGES * PAGE, (uint64_t)(PAGES + 1) * PAGE, PAGEMAP_QUICK);
}

TEST(long_ranges_are_exact_in_runs_and_close_in_patterns)
{
    uint64_t end = (uint64_t)PAGES * PAGE;
    struct residency pages = count_pages(in_runs, 0, end, PAGEMAP_QUICK);
    assert_near(pages.own_bytes, 12345, 0);
    assert_near(pages.shared_bytes, PAGES - 70001, 0);
    assert_near(count_pages(half_of_each_row, 0, end, PAGEMAP_QUICK).own_bytes, 50000, 4000);
    assert_near(count_pages(one_in_a_thousand, 0, end, PAGEMAP_THOROUGH).own_bytes, 100, 0);
}

enum { CELLS = 200 };

static void assert_matches(struct ledger *ledger, const uint64_t model[CELLS])
{
    uint64_t found[CELLS] = {0};
    double bytes = 0;
    size_t vacancies = 0;
    array_each (extent, &ledger->mappings) {
        assert_true(extent == ledger->mappings.items || extent->end <= extent[-1].start);
        for (uint64_t cell = extent->start; cell < extent->end; cell++)
            found[cell] = extent->block->sequence;
        bytes += extent_length(extent);
        vacancies += !extent->block;
    }
    assert_int_equal(ledger->vacancies, vacancies);
    assert_memory_equal(found, model, sizeof found);
    assert_near(ledger->allocated_bytes, bytes, 0);
}

TEST(mappings_are_cut_and_replaced_as_the_kernel_would_in_parent_and_child)
{
    struct ledger ledgers[2] = {0};
    uint64_t models[2][CELLS] = {0}, seed = 1;
    struct origin *origin = origin_from_stack(0);
    for (uint64_t step = 1; step < 5000; step++) {
        unsigned which = draw(&seed, 2), start = draw(&seed, CELLS - 30);
        unsigned end = start + 1 + draw(&seed, 30);
        bool maps = draw(&seed, 2);
        if (maps)
            ledger_begin(&ledgers[which], start, end,
                         (struct block){0, BLOCK_MAPPING, origin, 1, step});
        else
            ledger_unmap(&ledgers[which], start, end, step);
        for (unsigned cell = start; cell < end; cell++)
            models[which][cell] = maps ? step : 0;
        if (step % 100 == 0) {
            ledger_deinit(&ledgers[!which]);
            ledger_fork(&ledgers[!which], &ledgers[which]);
            memcpy(models[!which], models[which], sizeof *models);
        }
        assert_matches(&ledgers[0], models[0]);
        assert_matches(&ledgers[1], models[1]);
    }
    ledger_deinit(&ledgers[0]);
    ledger_deinit(&ledgers[1]);
    assert_int_equal(origin->references, 1);
    origin_release(origin);
}

TEST(a_block_whose_end_was_lost_gives_way_to_a_later_one)
{
    struct ledger ledger = {0};
    struct origin *origin = origin_from_stack(0);
    ledger_begin(&ledger, 100, 200, (struct block){0, BLOCK_MALLOC, origin, 1, 1});
    ledger_begin(&ledger, 300, 400, (struct block){0, BLOCK_MALLOC, origin, 1, 2});
    ledger_begin(&ledger, 150, 180, (struct block){0, BLOCK_MALLOC, origin, 1, 3});
    ledger_begin(&ledger, 250, 310, (struct block){0, BLOCK_MAPPING, origin, 1, 4});
    ledger_drop_overlapped(&ledger);
    assert_near(ledger.allocated_bytes, 30 + 60, 0);
    ledger_deinit(&ledger);
    origin_release(origin);
}

TEST(overwritten_records_are_refused_and_leave_the_ledger_sound)
{
    static const uint64_t numbers[] = {0, 1, 4096, 1 << 20, 1ULL << 47, UINT64_MAX - 5, UINT64_MAX};
    struct router router = {0};
    struct intake intake;
    struct agent_program program = {0};
    intake_listen(&intake, NULL, &(struct running){&router}, NULL);
    router.heap.started(&intake, &program, &(struct announcement){0});
    map_set_pointer(&program.ledger->sites, 0, origin_from_stack(0));
    uint64_t seed = 2;
    for (int i = 0; i < 20000; i++) {
        struct {
            struct record record;
            struct heap_block block;
        } message = {{sizeof message - !draw(&seed, 10), RECORD_HEAP_BEGIN + draw(&seed, 2),
                      draw(&seed, 99)},
                     {numbers[draw(&seed, 7)], numbers[draw(&seed, 7)], numbers[draw(&seed, 7)],
                      (uint16_t)draw(&seed, 5), draw(&seed, 9) ? 0 : HEAP_SITES}};
        router.heap.record(&intake, &program, &message.record);
        extent_list extents = {0};
        ledger_list(program.ledger, &extents);
        array_each (extent, &extents)
            assert_true((*extent)->start < (*extent)->end && (*extent)->end < 1ULL << 56 &&
                        extent_allocated_bytes(*extent) < 0x1p56);
        array_free(&extents);
    }
    assert_true(intake.refused > 0 && program.ledger->is_incomplete && program.ledger->sequence);
    router.heap.forgotten(&intake, &program);
}

TEST(regions_are_told_apart_by_their_neighbours)
{
    struct regions regions = {0};
    regions_parse("400000-401000 r--p 00000000 08:01 5 /work/model (deleted)\n"
                  "401000-402000 r-xp 00001000 08:01 5 /work/model (deleted)\n"
                  "402000-403000 r--p 00002000 08:01 5 /work/model (deleted)\n"
                  "403000-404000 rw-p 00003000 08:01 5 /work/model (deleted)\n"
                  "404000-900000 rw-p 00000000 00:00 0\n"
                  "a00000-b00000 rw-p 00000000 00:00 0 [heap]\n"
                  "7f0000ff000-7f000100000 ---p 00000000 00:00 0\n"
                  "7f000100000-7f000900000 rw-p 00000000 00:00 0\n"
                  "7f003fff000-7f004000000 ---p 00000000 00:00 0\n"
                  "7f004000000-7f005000000 rw-p 00000000 00:00 0\n"
                  "7f006000000-7f007000000 rw-p 00000000 00:0f 9 /anon_hugepage (deleted)\n"
                  "7f008000000-7f009000000 rw-s 00000000 00:01 3 /dev/zero (deleted)\n"
                  "7f00a000000-7f00b000000 rw-p 00000000 08:01 6 /data/copied\n",
                  &regions);
    struct map places = {0};
    map_set_number(&places, 1, 0x7f004000010);
    map_set_number(&places, 2, 0x7f005800000);
    regions_mark_malloc(&regions, &places);
    const enum heap_kind kinds[] = {HEAP_STATIC,        HEAP_UNATTRIBUTED, HEAP_KEPT,
                                    HEAP_THREAD_STACKS, HEAP_KEPT,         HEAP_MAPPED_FILES,
                                    HEAP_MAPPED_FILES};
    assert_int_equal(regions.list.count, COUNT_OF(kinds));
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        assert_int_equal(regions.list.items[i].kind, kinds[i]);
        assert_int_equal(regions.list.items[i].is_hugetlb, i == 5);
    }
    assert_int_equal(regions.list.items[0].start, 0x402000);
    assert_int_equal(places.count, 1);
    assert_int_equal(regions.with_statics.count, 1);
    assert_string_equal(regions.with_statics.items[0].path, "/work/model");
    map_deinit(&places);
    regions_deinit(&regions);
}

struct week {
    struct heap_budget budget;
    double worst_lag; /* the share by which memory stood above that of the last snapshots */
};

/* It leaks from 1 GiB to 8, and each second's snapshots take 1,000 rows and all the time allowed.
 */
static struct week spend_for_a_week(void)
{
    struct week week = {0};
    double seen_bytes = 0;
    for (int second = 1; second <= 7 * DAY_S; second++) {
        double bytes = GIB * (1 + second / DAY_S);
        struct heap_grant grant = heap_budget_grant(&week.budget, second, 0, bytes);
        if (grant.for_peak || grant.for_growth || grant.for_any) {
            week.budget.rows += 1000;
            week.budget.spent_s += grant.limit_s;
            seen_bytes = bytes;
        }
        week.worst_lag = fmax(week.worst_lag, bytes / seen_bytes - 1);
    }
    return week;
}

TEST(a_week_of_churn_keeps_to_its_budgets_and_still_follows_a_leak)
{
    struct week week = spend_for_a_week();
    assert_in_range(week.budget.rows, 2 * 7 * DAY_S, 2.5 * 7 * DAY_S);
    assert_true(week.budget.spent_s < 0.004 * 7 * DAY_S);
    assert_true(week.worst_lag < 0.004);
}

TEST(growth_below_the_peak_has_a_turn_each_second_when_time_is_overdrawn)
{
    struct heap_budget budget = {.spent_s = 100, .peak_bytes = 8 * GIB, .served_bytes = 8 * GIB};
    int turns = 0;
    for (int tick = 1; tick <= 80; tick++) {
        struct heap_grant grant = heap_budget_grant(&budget, tick / 4.0, 0, tick * MIB);
        assert_true(!grant.for_any && !grant.for_peak && grant.limit_s < 0.004);
        turns += grant.for_growth;
    }
    assert_int_equal(turns, 20);
}

RUN_TESTS(CASE(only_resident_anonymous_pages_count_and_each_for_its_part),
          CASE(pages_that_an_unreported_fork_shares_are_not_taken_for_unwritten),
          CASE(long_ranges_are_exact_in_runs_and_close_in_patterns),
          CASE(mappings_are_cut_and_replaced_as_the_kernel_would_in_parent_and_child),
          CASE(a_block_whose_end_was_lost_gives_way_to_a_later_one),
          CASE(overwritten_records_are_refused_and_leave_the_ledger_sound),
          CASE(regions_are_told_apart_by_their_neighbours),
          CASE(a_week_of_churn_keeps_to_its_budgets_and_still_follows_a_leak),
          CASE(growth_below_the_peak_has_a_turn_each_second_when_time_is_overdrawn))
