/* Findings about memory. */
#include "analyze/findings/rules.h"
#include "proc/base/text.h"

#define SWAPPED_PERCENT 10
#define SWAPPED_LEAST_BYTES (8 * MIB)
#define NEAR_LIMIT_PERCENT 90
#define HEADROOM 1.2
#define MOSTLY_IDLE_SHARE 0.5
#define NAMED_SHARE 0.2

/* What `memory` can say depends on how the run was recorded. */
static char *with_heap_advice(const struct facts *facts, const char *advice)
{
    return text_format("%s%s", advice,
                       facts->holdings.exist ? "" : "; runprof --heap would name the line");
}

static void add_sentence(struct buffer *text, const char *start, const struct holder *holder)
{
    AUTO_FREE char *place = holder_describe(holder);
    buffer_format(text, " %s %s.", start, place);
}

static void add_grower(const struct grower *grower, struct buffer *text)
{
    AUTO_FREE char *start =
        grower->trend == TREND_FILLING
            ? text_format("It is filling the %s that was set aside by",
                          human_bytes(grower->holder.held.allocated_bytes).text)
            : text_format("%s %s is kept by", growers_is_rough(grower) ? "Roughly" : "Of that,",
                          leak_rate(grower->bytes_per_s).text);
    add_sentence(text, start, &grower->holder);
}

/* The line that grew, and the largest if that is another. */
static void add_holders(const struct facts *facts, struct buffer *text)
{
    const struct growers *growers = &facts->growers;
    double least_bytes = NAMED_SHARE * facts->holdings.peak_bytes;
    const struct grower *steady = growers_fastest(growers);
    const struct holder *named = NULL;
    if (steady && steady->grown_bytes >= least_bytes) {
        named = &steady->holder;
        AUTO_FREE char *start =
            text_format("It grew steadily, by %s, at", leak_rate(steady->bytes_per_s).text);
        add_sentence(text, start, named);
    } else if (growers->last.frame) {
        named = &growers->last;
        AUTO_FREE char *start = text_format("The last to grow, to %s, was",
                                            human_bytes(named->held.resident_bytes).text);
        add_sentence(text, start, named);
    }
    const struct holder *largest = &growers->largest;
    if (largest->frame && largest->held.resident_bytes >= least_bytes &&
        !(named && named->key == largest->key)) {
        AUTO_FREE char *start = text_format("The largest holder, with %s, was",
                                            human_bytes(largest->held.resident_bytes).text);
        add_sentence(text, start, largest);
    }
}

static struct finding find_growing_memory(const struct facts *facts)
{
    const struct growth_figures *growth = &facts->leak.growth;
    if (!(growth->bytes_per_s > 0))
        return NO_FINDING;
    double grown_bytes = growth->bytes_per_s * (growth->to_s - growth->from_s);
    struct buffer text = {0};
    buffer_add_text(&text, "Its memory keeps growing, by ");
    leak_describe(&facts->leak, &text);
    buffer_add_char(&text, '.');
    const struct grower *grower = growers_fastest(&facts->growers);
    if (grower && grower->bytes_per_s >= NAMED_SHARE * growth->bytes_per_s)
        add_grower(grower, &text);
    bool is_filling =
        grower && grower->trend == TREND_FILLING && grower->bytes_per_s > growth->bytes_per_s / 2;
    const char *advice = is_filling ? "If that is a buffer or an array, this is no leak and stops "
                                      "when it is full: leave room for all of it"
                                    : "Unless it is meant to keep all that, look for a cache or "
                                      "list that is never emptied, or memory that is never freed";
    return (struct finding){.evidence = buffer_take(&text),
                            .advice = with_heap_advice(facts, advice),
                            .question = facts->holdings.exist ? "memory --growth" : "memory",
                            .at_stake_s = NAN,
                            .weight = fmin(1, 2 * grown_bytes / growth->last_bytes)};
}

const struct rule rule_growing_memory = {"growing-memory", find_growing_memory,
                                         "Its memory rises steadily after startup"};

/* ", mostly in ROLE", or nothing. Allocated. */
static char *main_holder(const struct facts *facts)
{
    const json_t *peak = json_object_get(facts->run->summary, "peak");
    const json_t *holder = json_array_get(json_object_get(peak, "holders"), 0);
    if (!(json_number_at(holder, "bytes") > facts->metrics[METRIC_PEAK_MEMORY] / 2))
        return text_copy("");
    return text_format(", mostly in %s", json_text_at(holder, "role"));
}

static double limit_bytes(const struct facts *facts)
{
    return summary_number(facts->run->summary, "allocation", "memory_bytes");
}

static const char *limit_name(const struct facts *facts)
{
    const json_t *allocation = json_object_get(facts->run->summary, "allocation");
    return text_equal(json_text_at(allocation, "memory_source"), "machine") ? "the machine's"
                                                                            : "its limit of";
}

static double needed_bytes(const struct facts *facts)
{
    return fmax(summary_number(facts->run->summary, "peak", "with_swap_bytes"),
                facts->metrics[METRIC_PEAK_MEMORY]);
}

/* The kernel is right to put away what an idle job does not touch. */
static bool swaps(const struct facts *facts)
{
    double swap_bytes = summary_number(facts->run->summary, "peak", "swap_bytes");
    bool is_idle = facts->metrics[METRIC_IDLE_SHARE] > MOSTLY_IDLE_SHARE;
    return swap_bytes >= fmax(SWAPPED_LEAST_BYTES, SWAPPED_PERCENT / 100.0 * needed_bytes(facts)) &&
           (needed_bytes(facts) > limit_bytes(facts) || !is_idle);
}

static struct finding find_swapping(const struct facts *facts)
{
    if (!swaps(facts))
        return NO_FINDING;
    double needed = needed_bytes(facts), waited_s = facts->waiting.activity_s[ACTIVITY_FAULT];
    bool fits = needed <= limit_bytes(facts);
    AUTO_FREE char *holder = main_holder(facts);
    struct buffer text = {0};
    buffer_format(&text, "Up to %s of it was swapped out: it needs %s%s, %s %s %s.",
                  human_bytes(summary_number(facts->run->summary, "peak", "swap_bytes")).text,
                  human_bytes(needed).text, holder,
                  fits ? "and others took too much of" : "which is more than", limit_name(facts),
                  human_bytes(limit_bytes(facts)).text);
    if (waited_s >= FINDING_SHORTEST_S)
        buffer_format(&text, " Its threads waited %s for pages to come back.",
                      human_seconds(waited_s).text);
    /* Threads that wait at the same time lose that time only once. */
    double threads = fmax(1, (waited_s + facts->metrics[METRIC_CPU]) / facts->wall_s);
    return (struct finding){.evidence = buffer_take(&text),
                            .advice = text_format("Reserve %s for it, or hold less at one time",
                                                  human_bytes(HEADROOM * needed).text),
                            .question = "memory",
                            .at_stake_s = waited_s >= FINDING_SHORTEST_S ? waited_s / threads : NAN,
                            .weight = 1};
}

const struct rule rule_swapping = {
    "swapping", find_swapping,
    TEXT_OF(SWAPPED_PERCENT) "% of its memory or more is swapped out, and it is at work or needs "
                             "more than its limit"};

static struct finding find_near_limit(const struct facts *facts)
{
    const json_t *summary = facts->run->summary;
    double limit = limit_bytes(facts), near_bytes = NEAR_LIMIT_PERCENT / 100.0 * limit;
    double own_bytes = facts->held_bytes;
    double cgroup_bytes = summary_number(summary, "peak", "cgroup_held_bytes");
    bool was_killed =
        json_is_true(json_object_get(json_object_get(summary, "out_of_memory"), "certain"));
    bool is_near = own_bytes >= near_bytes || cgroup_bytes >= near_bytes;
    /* A kill of the whole cgroup leaves only a journal, whose last sample may be well short. */
    bool seems_killed = json_object_get(summary, "out_of_memory") &&
                        !json_is_true(json_object_get(summary, "complete"));
    if (swaps(facts) || !(was_killed || is_near || seems_killed))
        return NO_FINDING;
    AUTO_FREE char *holder = main_holder(facts);
    struct short_text of_limit =
        short_text_format("%s %s", limit_name(facts), human_bytes(limit).text);
    struct short_text peak = human_bytes(facts->metrics[METRIC_PEAK_MEMORY]);
    struct buffer text = {0};
    if (was_killed)
        buffer_format(&text,
                      "It ran into %s, and the kernel killed a process. It was "
                      "seen to hold %s%s.",
                      of_limit.text, peak.text, holder);
    else if (seems_killed)
        buffer_format(&text,
                      "It may have been killed for memory, under %s. It was seen to hold %s%s.",
                      of_limit.text, peak.text, holder);
    else if (own_bytes >= near_bytes)
        buffer_format(&text, "It held %s%s, which is %s of %s. A little more would get it killed.",
                      human_bytes(own_bytes).text, holder, human_share(own_bytes / limit).text,
                      of_limit.text);
    else
        buffer_format(
            &text,
            "Its cgroup, with other processes and files in /dev/shm, reached %s of %s. The job's "
            "own peak was %s%s.",
            human_share(cgroup_bytes / limit).text, of_limit.text, peak.text, holder);
    add_holders(facts, &text);
    AUTO_FREE char *advice = text_format("Ask for %s or more, or hold less at one time",
                                         human_bytes(HEADROOM * limit).text);
    return (struct finding){.evidence = buffer_take(&text),
                            .advice = with_heap_advice(facts, advice),
                            .question = facts->holdings.exist ? "memory --by line" : "memory",
                            .at_stake_s = NAN,
                            .weight = 1};
}

const struct rule rule_near_memory_limit = {
    "near-memory-limit", find_near_limit,
    "It or its cgroup holds " TEXT_OF(
        NEAR_LIMIT_PERCENT) "% of the memory limit, not counting mapped files, or one of its "
                            "processes is killed for memory"};
