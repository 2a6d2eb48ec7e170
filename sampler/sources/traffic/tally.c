#include "sampler/sources/traffic/tally.h"

#include <math.h>

#include "proc/base/text.h"

/* Of one core, for each kind. */
#define CPU_BUDGET 0.0001
#define LONGEST_PAUSE_S 600.0
/* Less than this is a node's background, and gets no chart. */
#define CHARTED_BYTES (256 * KIB)
#define CHARTED_CALLS 100
#define CHARTED_S 0.1
enum { MOST_LINES = 12 };

void tally_init(struct tally *tally, enum traffic_kind kind, struct recorder *recorder)
{
    *tally = (struct tally){kind, recorder, .from_s = NAN, .read_s = NAN};
}

void tally_set_state(const struct tally *tally, enum traffic_state state)
{
    recorder_fact(tally->recorder, traffic_table[tally->kind].state, state);
}

static struct tally_line *line_of(struct tally *tally, const char *name)
{
    array_each (line, &tally->lines)
        if (text_equal(line->name, name))
            return line;
    if (tally->lines.count > MOST_LINES)
        return array_last(&tally->lines);
    struct tally_line *line = array_push(&tally->lines);
    line->name = text_copy(tally->lines.count > MOST_LINES ? "others" : name);
    for (size_t i = 0; i < METER_COUNTS; i++)
        line->series[i].number = NO_ROW;
    return line;
}

static bool is_counted(struct tally *tally, struct tally_meter *meter)
{
    if (meter->worth == METER_UNJUDGED)
        meter->worth =
            tally->judge ? tally->judge(tally->context, meter->last.name) : METER_COUNTED;
    tally->has_gap |= meter->worth == METER_DOUBTFUL;
    return meter->worth == METER_COUNTED;
}

/* A count that fell was reset or wrapped, and either way has gained at least what it now shows. */
static void add_gains(struct tally *tally, struct tally_meter *meter, const struct meter *now)
{
    const uint64_t *before = meter->last.counts;
    meter->is_moving = memcmp(before, now->counts, sizeof now->counts) != 0;
    if (!(meter->is_moving || now->is_stuck) || !is_counted(tally, meter))
        return;
    struct tally_line *line = line_of(tally, meter->last.name);
    line->has_gap |= now->is_stuck;
    for (size_t i = 0; i < METER_COUNTS; i++) {
        bool fell = now->counts[i] < before[i];
        double gain = (double)(fell ? now->counts[i] : now->counts[i] - before[i]);
        line->series[i].total += i == METER_MILLISECONDS ? gain / 1000 : gain;
        line->has_gap |= fell;
    }
    tally->has_gap |= line->has_gap;
}

/* Readings list their meters in much the same order, so the search starts where the last ended. */
static struct tally_meter *find(struct tally *tally, const char *key, size_t *next)
{
    for (size_t tried = 0; tried < tally->meters.count; tried++) {
        struct tally_meter *meter = &tally->meters.items[(*next)++ % tally->meters.count];
        if (!meter->is_present && text_equal(meter->last.key, key))
            return meter;
    }
    return NULL;
}

static void add_meter(struct tally *tally, struct meter *now, double now_s, size_t *next)
{
    double since_s = now_s - tally->read_s;
    struct tally_meter *meter = find(tally, now->key, next);
    /* A new mount may get the number of one that has gone. */
    if (meter && !(now->age_s < meter->last.age_s)) {
        add_gains(tally, meter, now);
        memcpy(meter->last.counts, now->counts, sizeof now->counts);
        meter->last.age_s = now->age_s;
        meter->is_present = true;
        return;
    }
    meter = array_push(&tally->meters);
    *meter = (struct tally_meter){{now->key, now->name, .age_s = now->age_s}, .is_present = true};
    now->key = now->name = NULL;
    /* Any other may have been renamed, or been out of sight, and its counts may be old. */
    if (now->age_s <= since_s + 1)
        add_gains(tally, meter, now);
    else if (!isnan(since_s) && memcmp(meter->last.counts, now->counts, sizeof now->counts) != 0)
        tally->has_gap = is_counted(tally, meter) || tally->has_gap;
    memcpy(meter->last.counts, now->counts, sizeof now->counts);
}

/* A mount that an automounter removes has long been idle, and takes nothing with it. */
static void drop_absent(struct tally *tally)
{
    size_t kept = 0;
    array_each (meter, &tally->meters) {
        if (meter->is_present) {
            meter->is_present = false;
            tally->meters.items[kept++] = *meter;
            continue;
        }
        bool was_idle = !meter->is_moving && !isnan(meter->last.age_s);
        tally->has_gap |= !was_idle && (meter->worth == METER_COUNTED ||
                                        (meter->worth == METER_UNJUDGED && !tally->judge));
        free(meter->last.key);
        free(meter->last.name);
    }
    tally->meters.count = kept;
}

static void give(const struct tally *tally, struct tally_series *series, double time_s,
                 double value)
{
    source_give(tally->recorder, series->number, time_s, value);
    series->given_s = time_s;
}

/* A series gets no samples while it stands still, but for the last before it moves again. */
static void chart(const struct tally *tally, struct tally_line *line, size_t count, double now_s)
{
    struct tally_series *series = &line->series[count];
    double before = series->total_before;
    series->total_before = series->total;
    if (series->total == before && !line->has_gap)
        return;
    if (series->number == NO_ROW) {
        struct series_info info = traffic_series(tally->kind, count, line->name);
        if (series->total < (info.unit == UNIT_BYTES   ? CHARTED_BYTES
                             : info.unit == UNIT_COUNT ? CHARTED_CALLS
                                                       : CHARTED_S))
            return;
        series->number = source_declare(tally->recorder, &info);
        give(tally, series, tally->from_s, 0);
    }
    if (series->given_s < tally->read_s)
        give(tally, series, tally->read_s, before);
    if (line->has_gap)
        give(tally, series, (tally->read_s + now_s) / 2, NAN);
    give(tally, series, now_s, series->total);
}

static void record(struct tally *tally, double now_s)
{
    const struct traffic_count *counts = traffic_table[tally->kind].counts;
    for (size_t count = 0; count < METER_COUNTS && counts[count].name; count++) {
        double total = 0;
        array_each (line, &tally->lines) {
            chart(tally, line, count, now_s);
            total += line->series[count].total;
        }
        recorder_fact(tally->recorder, counts[count].total, total);
    }
    array_each (line, &tally->lines)
        line->has_gap = false;
}

void tally_add(struct tally *tally, meter_list *meters, double now_s)
{
    size_t next = 0;
    bool is_first = isnan(tally->from_s);
    array_each (meter, meters)
        add_meter(tally, meter, now_s, &next);
    drop_absent(tally);
    if (is_first)
        tally->from_s = now_s;
    tally->has_had_meters |= tally->meters.count > 0;
    if (tally->has_had_meters) {
        recorder_fact(tally->recorder, traffic_table[tally->kind].from, tally->from_s);
        tally_set_state(tally, TRAFFIC_LOWER_BOUND);
    }
    if (tally->has_had_meters && !is_first)
        record(tally, now_s);
    tally->read_s = now_s;
}

void tally_charge(struct tally *tally, double now_s, double cpu_s)
{
    tally->due_s = now_s + fmin(cpu_s / CPU_BUDGET, LONGEST_PAUSE_S);
}

void tally_finish(struct tally *tally)
{
    array_each (line, &tally->lines)
        for (struct tally_series *series = line->series; series < line->series + METER_COUNTS;
             series++)
            if (series->number != NO_ROW && series->given_s < tally->read_s)
                give(tally, series, tally->read_s, series->total);
    if (tally->has_had_meters && !tally->has_gap)
        tally_set_state(tally, TRAFFIC_EXACT);
}

void tally_deinit(struct tally *tally)
{
    array_each (meter, &tally->meters) {
        free(meter->last.key);
        free(meter->last.name);
    }
    array_each (line, &tally->lines)
        free(line->name);
    array_free(&tally->meters);
    array_free(&tally->lines);
}
