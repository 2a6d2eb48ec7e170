#include "analyze/model/demand.h"

#include <math.h>

#include "writer/summary/summary.h"

/* A shorter burst of CPU only queues. */
#define BURST_S 1.0

struct reading {
    const struct run *run;
    struct demand *demand;
    window idle;
    bool second_pass;
    double time_s, cpu_s, all_s, idle_s;
    double burst_start_s, burst_cpu_s;
    double headline_bytes; /* the highest memory_bytes of any row */
};

static void add_weighted(struct load *sum, const struct load *load, double seconds)
{
    sum->shared_bytes += load->shared_bytes * seconds;
    sum->copy_bytes += load->copy_bytes * seconds;
    sum->cores += load->cores * seconds;
}

static struct load divided(struct load sum, double seconds)
{
    return (struct load){sum.shared_bytes / seconds, sum.copy_bytes / seconds, sum.cores / seconds};
}

static struct load load_of(const union cell *row)
{
    /* Where the kernel does not say which part is files, none is taken to be shared. */
    double files = known_or(row[METRIC_FILE].number, 0);
    double unmapped = known_or(row[METRIC_PAGE_TABLES].number, 0) +
                      known_or(row[METRIC_SWAP].number, 0) +
                      known_or(row[METRIC_HUGETLB].number, 0);
    struct load load = {.copy_bytes = fmax(0, row[METRIC_MEMORY].number - files) + unmapped};
    /* PSS has only our share of files that other processes map. Alone, we would need them whole. */
    if (!isnan(row[METRIC_FILE].number))
        load.shared_bytes = fmax(files, row[METRIC_FILE_RSS].number);
    return load;
}

static void add_row(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct reading *reading = context;
    struct demand *demand = reading->demand;
    double from_s = reading->time_s, to_s = row[TREE_TIME].number, cpu_s = row[METRIC_CPU].number;
    double seconds = (to_s - from_s) * window_share(&reading->run->window, from_s, to_s);
    struct load load = load_of(row);
    load.cores = (cpu_s - reading->cpu_s) / (to_s - from_s);
    reading->time_s = to_s;
    reading->cpu_s = cpu_s;
    if (to_s - reading->burst_start_s >= BURST_S && !reading->second_pass) {
        if (seconds > 0)
            demand->peak.cores = fmax(demand->peak.cores, (cpu_s - reading->burst_cpu_s) /
                                                              (to_s - reading->burst_start_s));
        reading->burst_start_s = to_s;
        reading->burst_cpu_s = cpu_s;
    }
    if (!(seconds > 0) || !(row[METRIC_MEMORY].number > 0) || !isfinite(load.copy_bytes))
        return;
    if (reading->second_pass) {
        double level = ceil(load.copy_bytes / demand->peak.copy_bytes * DEMAND_LEVELS);
        demand->shares[(size_t)fmin(fmax(level - 1, 0), DEMAND_LEVELS - 1)] +=
            seconds / reading->all_s;
        return;
    }
    double idle_s = seconds * window_share(&reading->idle, from_s, to_s);
    add_weighted(&demand->mean, &load, seconds);
    add_weighted(&demand->idle, &load, idle_s);
    reading->all_s += seconds;
    reading->idle_s += idle_s;
    reading->headline_bytes = fmax(reading->headline_bytes, row[METRIC_MEMORY].number);
    demand->peak.copy_bytes = fmax(demand->peak.copy_bytes, load.copy_bytes);
    demand->peak.shared_bytes = fmax(demand->peak.shared_bytes, load.shared_bytes);
}

struct error *demand_read(const struct run *run, struct demand *out)
{
    *out = (struct demand){0};
    struct reading reading = {run, out};
    column_set columns = MEMORY_COLUMNS | COLUMN(TREE_TIME) | COLUMN(METRIC_CPU);
    /* Its quiet stretches may have been work that could not be seen. */
    bool is_in_doubt = isnan(summary_metric(run->summary, METRIC_IDLE_SHARE)) &&
                       !isnan(summary_metric(run->summary, METRIC_IDLE_CPU));
    struct error *error =
        is_in_doubt ? NULL : run_phase_window(run, PHASE_IDLE, NAN, &reading.idle);
    if (!error)
        error = recording_scan(&run->recording, TABLE_TREE, columns, add_row, &reading);
    array_free(&reading.idle);
    TRY(error);
    if (!reading.all_s)
        return error_format("%s has no samples of memory: it is too short, or was imported",
                            json_text_at(run->summary, "name"));
    out->mean = divided(out->mean, reading.all_s);
    out->idle = divided(out->idle, reading.idle_s);
    out->peak.cores = fmax(out->peak.cores, out->mean.cores);
    if (!run->narrowed)
        out->peak.copy_bytes +=
            fmax(0, summary_metric(run->summary, METRIC_PEAK_MEMORY) - reading.headline_bytes);
    reading.second_pass = true;
    reading.time_s = 0;
    return recording_scan(&run->recording, TABLE_TREE, columns, add_row, &reading);
}

/* The logarithm of the mean of exp(tilt × bytes), taken from the top so that it cannot overflow. */
static double log_moment(const struct demand *demand, double tilt)
{
    double sum = 0, step = demand->peak.copy_bytes / DEMAND_LEVELS;
    int top = DEMAND_LEVELS - 1;
    while (top && !demand->shares[top])
        top--;
    for (int level = 0; level <= top; level++)
        if (demand->shares[level])
            sum += demand->shares[level] * exp(tilt * step * (level - top));
    return tilt * step * (top + 1) + log(sum);
}

double demand_at_risk(const struct demand_part *mix, size_t parts, double copies, double risk)
{
    double all_peaks = 0, means = 0, tallest = 0, rise = 0;
    for (const struct demand_part *part = mix; part < mix + parts; part++) {
        all_peaks += copies * part->count * part->demand.peak.copy_bytes;
        means += copies * part->count * part->demand.mean.copy_bytes;
        tallest = fmax(tallest, part->demand.peak.copy_bytes);
        rise = fmax(rise, part->demand.peak.copy_bytes - part->demand.mean.copy_bytes);
    }
    double best = all_peaks;
    for (int step = -80; tallest > 0 && step <= 60; step++) {
        double tilt = pow(2, step / 4.0) / tallest, bound = -log(risk);
        for (const struct demand_part *part = mix; part < mix + parts; part++)
            bound += copies * part->count * log_moment(&part->demand, tilt);
        best = fmin(best, bound / tilt);
    }
    /* However brief a peak is, it will come. */
    return fmax(best, means + rise);
}
