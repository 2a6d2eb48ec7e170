/* How often `compare` is misled by a machine that drifts, in seeded simulations of a battery of two
 * combinations. Each run has 2% noise, and one in twenty is 40% slow. */
#include "tests/unit/unit.h"

#include "analyze/history/sampling.h"

enum { MOST_REPEATS = 20, TRIALS = 200 };

/* From one run to the next, a machine slides by 1%, wanders by 3%, or has a chance of one in ten of
 * gaining or losing a neighbour that costs 50%. */
enum machine { STEADY, SLIDING, WANDERING, SHARED, MACHINES };
static const char *const machine_names[] = {"steady", "sliding", "wandering", "shared"};

struct battery {
    enum machine machine;
    int repeats;
    bool interleaved;
    double factor; /* what the new code truly costs */
};

static double normal(uint64_t *seed)
{
    double radius = sqrt(-2 * log((draw(seed, 1 << 30) + 1.0) / (1 << 30)));
    return radius * cos(2 * M_PI * draw(seed, 1 << 30) / (1 << 30));
}

static double next_level(enum machine machine, double level, uint64_t *seed)
{
    if (machine == SLIDING)
        return level * 1.01;
    if (machine == WANDERING)
        return level * exp(0.03 * normal(seed));
    if (machine == SHARED && !draw(seed, 10))
        return level > 1 ? 1 : 1.5;
    return level;
}

static struct change simulate(struct battery battery, uint64_t *seed)
{
    static struct entry entries[SIDES * MOST_REPEATS];
    static struct short_text rounds[SIDES * MOST_REPEATS];
    static char *tags[SIDES * MOST_REPEATS][4];
    struct entry *pointers[SIDES][MOST_REPEATS];
    entry_list sides[SIDES] = {{pointers[BASE]}, {pointers[NEW]}};
    double level = 1;
    for (int i = 0; i < SIDES * battery.repeats; i++) {
        int side = battery.interleaved ? i % SIDES : i / battery.repeats;
        rounds[i] = short_text_format("%d", 1 + i / SIDES);
        memcpy(tags[i], (char *[]){"battery", "b", "round", rounds[i].text}, sizeof tags[i]);
        entries[i] = (struct entry){
            .parameters = "", .started_s = 2.0 * i, .tags = {tags[i], battery.interleaved ? 4 : 2}};
        level = next_level(battery.machine, level, seed);
        double noise = 1 + 0.02 * normal(seed), luck = draw(seed, 20) ? 1 : 1.4;
        entries[i].metrics[METRIC_WALL] = level * noise * luck * (side == NEW ? battery.factor : 1);
        sides[side].items[sides[side].count++] = &entries[i];
    }
    return sampled_change(sides, "wall_s", AGGREGATE_MEDIAN);
}

/* The share called better or worse; or, of a true change, worse. */
static double share_changed(struct battery battery)
{
    uint64_t seed = 16;
    int changed = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct change change = simulate(battery, &seed);
        const char *verdict = change_verdict(&change, SMALLEST_CHANGE_PERCENT, false);
        if (text_equal(verdict, "worse") || (battery.factor == 1 && text_equal(verdict, "better")))
            changed++;
        assert_true(change.low_percent >= -100);
    }
    print_message("%s, %d runs a side %s, factor %g: %d of %d called changed\n",
                  machine_names[battery.machine], battery.repeats,
                  battery.interleaved ? "interleaved" : "in blocks", battery.factor, changed,
                  TRIALS);
    return (double)changed / TRIALS;
}

TEST(interleaved_identical_code_is_seldom_called_changed)
{
    static const int repeats[] = {2, 3, 5, 10, 20};
    for (int machine = 0; machine < MACHINES; machine++)
        for (size_t i = 0; i < COUNT_OF(repeats); i++)
            assert_true(share_changed((struct battery){machine, repeats[i], true, 1}) <= 0.05);
}

TEST(drift_between_blocks_is_allowed_for)
{
    for (int machine = 0; machine < MACHINES; machine++) {
        assert_true(share_changed((struct battery){machine, 2, false, 1}) == 0);
        assert_true(share_changed((struct battery){machine, 3, false, 1}) <= 0.05);
        /* A neighbour that comes between the blocks leaves no trace within them. */
        assert_true(share_changed((struct battery){machine, 10, false, 1}) <=
                    (machine == SHARED ? 0.2 : 0.1));
    }
}

TEST(a_tenth_more_is_found)
{
    for (int machine = 0; machine < MACHINES; machine++) {
        assert_true(share_changed((struct battery){machine, 10, true, 1.1}) >= 0.8);
        assert_true(share_changed((struct battery){machine, 20, true, 1.1}) >= 0.95);
        assert_true(share_changed((struct battery){machine, 10, false, 1.1}) >=
                    (machine == STEADY ? 0.85 : 0.25));
    }
}

RUN_TESTS(CASE(interleaved_identical_code_is_seldom_called_changed),
          CASE(drift_between_blocks_is_allowed_for), CASE(a_tenth_more_is_found))
