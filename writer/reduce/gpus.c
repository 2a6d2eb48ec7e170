#include "writer/reduce/gpus.h"

#include <math.h>

#include "proc/base/text.h"
#include "writer/summary/summary.h"

enum { LISTED_PROCESSES = 8, TRACKS = GPU_SCOPES * GPU_FIGURES };

/* One series so far. Each value holds until the next. */
struct track {
    bool has_begun;
    double last_s, last, peak;
    double known_s, unknown_s, zero_s, area;
};

struct gpu_holder {
    long process;
    double pid, peak_bytes;
    const char *role; /* belongs to the usage */
};

struct gpu_totals {
    char *name;
    long first_series, users;
    double index, total_bytes;
    bool is_mig, is_lost;
    struct track tracks[GPU_SCOPES][GPU_FIGURES];
    struct gpu_holder holders[LISTED_PROCESSES]; /* the largest first */
};

struct figures {
    double utilization, peak_bytes, energy_j;
};

static struct gpu_totals *totals_of(struct gpus *gpus, const char *uuid)
{
    size_t index = names_intern(&gpus->uuids, uuid);
    if (index == gpus->totals.count)
        *array_push(&gpus->totals) = (struct gpu_totals){.first_series = NO_ROW, .users = NO_ROW};
    return &gpus->totals.items[index];
}

static void add_gpu(struct gpus *gpus, const union cell *row)
{
    struct gpu_totals *gpu = totals_of(gpus, row[GPU_UUID].text);
    long users = row_number(row[GPU_USERS], GPU_USERS_KINDS);
    /* What was unknown while the users seemed hidden has turned out to be none of the job's. */
    if (gpu->users == GPU_USERS_HIDDEN && users != GPU_USERS_HIDDEN)
        memset(gpu->tracks, 0, sizeof gpu->tracks);
    gpu->users = users;
    text_replace(&gpu->name, row[GPU_NAME].text);
    gpu->index = row[GPU_INDEX].number;
    gpu->total_bytes = row[GPU_TOTAL].number;
    gpu->is_mig = row[GPU_IS_MIG].number == 1;
    gpu->is_lost = row[GPU_IS_LOST].number == 1;
}

static void add_series(struct gpus *gpus, const union cell *row)
{
    size_t series = gpus->series_count++;
    for (size_t i = 0; i < TRACKS && text_equal(row[SERIES_SOURCE].text, GPU_SOURCE); i++) {
        if (!text_equal(row[SERIES_NAME].text, gpu_series[i / GPU_FIGURES][i % GPU_FIGURES].name))
            continue;
        struct gpu_totals *gpu = totals_of(gpus, row[SERIES_INSTANCE].text);
        if (gpu->first_series == NO_ROW)
            gpu->first_series = (long)series;
        map_set_number(&gpus->by_series, series,
                       1 + i + TRACKS * (size_t)(gpu - gpus->totals.items));
    }
}

/* The GPU whose series that is, or NULL. */
static struct gpu_totals *find(const struct gpus *gpus, union cell series, struct track **track)
{
    size_t place = map_number(&gpus->by_series, (uint64_t)row_number(series, gpus->series_count));
    if (!place--)
        return NULL;
    struct gpu_totals *gpu = &gpus->totals.items[place / TRACKS];
    *track = &gpu->tracks[place % TRACKS / GPU_FIGURES][place % GPU_FIGURES];
    return gpu;
}

static struct track track_until(struct track track, double time_s)
{
    if (!track.has_begun)
        return (struct track){true, time_s, NAN, NAN};
    double length_s = fmax(0, time_s - track.last_s);
    if (isnan(track.last)) {
        track.unknown_s += length_s;
    } else {
        track.known_s += length_s;
        track.zero_s += track.last == 0 ? length_s : 0;
        track.area += track.last * length_s;
    }
    track.last_s = time_s;
    return track;
}

static double held_now(const struct gpus *gpus)
{
    double bytes = 0;
    array_each (gpu, &gpus->totals)
        bytes += known_or(gpu->tracks[GPU_OF_JOB][GPU_MEMORY].last, 0);
    return bytes;
}

static void add_sample(struct gpus *gpus, const union cell *row)
{
    struct track *track;
    double time_s = row[SERIES_SAMPLE_TIME].number;
    if (!find(gpus, row[SERIES_SAMPLE_SERIES], &track))
        return;
    /* The sum is whole only when every value of one reading is in. */
    if (time_s != gpus->reading_s)
        gpus->peak_bytes = fmax(gpus->peak_bytes, held_now(gpus));
    gpus->reading_s = time_s;
    *track = track_until(*track, time_s);
    track->last = row[SERIES_SAMPLE_VALUE].number;
    track->peak = fmax(track->peak, track->last);
}

static int larger_holder_first(const void *a, const void *b)
{
    return COMPARE(((const struct gpu_holder *)b)->peak_bytes,
                   ((const struct gpu_holder *)a)->peak_bytes);
}

static void add_holding(struct gpus *gpus, const struct usage *usage, const union cell *row)
{
    struct track *track;
    struct gpu_totals *gpu = find(gpus, row[GPU_HOLDING_SERIES], &track);
    long process = row_number(row[GPU_HOLDING_PROCESS], usage->rows);
    if (!gpu || process == NO_ROW)
        return;
    size_t i = 0;
    while (i + 1 < LISTED_PROCESSES && gpu->holders[i].process != process &&
           gpu->holders[i].peak_bytes > 0)
        i++;
    if (!(row[GPU_HOLDING_BYTES].number > gpu->holders[i].peak_bytes))
        return;
    gpu->holders[i] =
        (struct gpu_holder){process, row[GPU_HOLDING_PID].number, row[GPU_HOLDING_BYTES].number,
                            usage_role(usage, process)};
    qsort(gpu->holders, LISTED_PROCESSES, sizeof *gpu->holders, larger_holder_first);
}

void gpus_add(struct gpus *gpus, const struct usage *usage, enum table_id table,
              const union cell *row)
{
    if (table == TABLE_GPUS)
        add_gpu(gpus, row);
    else if (table == TABLE_SERIES)
        add_series(gpus, row);
    else if (table == TABLE_SERIES_SAMPLES)
        add_sample(gpus, row);
    else if (table == TABLE_GPU_HOLDINGS)
        add_holding(gpus, usage, row);
}

static double time_on_gpu(const struct gpu_totals *gpu, double wall_s)
{
    struct track memory = track_until(gpu->tracks[GPU_OF_JOB][GPU_MEMORY], wall_s);
    return fmax(0, memory.known_s + memory.unknown_s - memory.zero_s);
}

static struct figures figures_of(const struct gpu_totals *gpu, enum gpu_scope scope, double wall_s)
{
    struct track tracks[GPU_FIGURES];
    double tolerated_s = GPU_TOLERATED_GAP * time_on_gpu(gpu, wall_s);
    for (int i = 0; i < GPU_FIGURES; i++) {
        tracks[i] = track_until(gpu->tracks[scope][i], wall_s);
        if (tracks[i].unknown_s > tolerated_s || isnan(tracks[i].peak))
            tracks[i].peak = tracks[i].area = NAN;
    }
    const struct track *use = &tracks[GPU_UTILIZATION];
    /* Before its first value, the job's use was none, and anyone else's is unknown. */
    double over_s = scope == GPU_OF_JOB ? wall_s - use->unknown_s : use->known_s;
    return (struct figures){use->area / over_s, tracks[GPU_MEMORY].peak, tracks[GPU_ENERGY].peak};
}

static void set_figures(json_t *entry, struct figures figures)
{
    json_set_number(entry, "utilization", round(figures.utilization * 1e4) / 1e4);
    json_set_number(entry, "peak_memory_bytes", figures.peak_bytes);
    json_set_number(entry, "energy_j", round(figures.energy_j * 1e3) / 1e3);
}

static const char *coverage_of(const struct gpu_totals *gpu)
{
    if (gpu->users == GPU_USERS_HIDDEN)
        return "device";
    if (gpu->is_mig)
        return "mig";
    return gpu->users == GPU_SHARED ? "shared" : "job";
}

/* Why a figure is unknown; NULL if none is. */
static const char *reason_of(const struct gpu_totals *gpu, struct figures figures, long state)
{
    if (!isnan(figures.utilization + figures.peak_bytes + figures.energy_j))
        return NULL;
    if (gpu->users == GPU_USERS_HIDDEN)
        return "a container hides whose work is on it";
    if (gpu->is_lost)
        return "the driver lost it during the run";
    if (state == GPU_STATE_FAILED && isnan(figures.peak_bytes))
        return "the driver stopped answering during the run";
    if (isnan(figures.peak_bytes) && gpu->tracks[GPU_OF_JOB][GPU_MEMORY].peak > 0)
        return "the driver did not answer for part of the run";
    if (gpu->is_mig)
        return "the driver gives neither use nor energy for a MIG instance";
    if (gpu->users == GPU_SHARED)
        return isnan(figures.utilization)
                   ? "shared with other processes, and the driver does not divide its use or energy"
                   : "shared with other processes, and its energy cannot be divided";
    return "the driver does not give every figure";
}

static void set_holders(const struct gpu_totals *gpu, json_t *list)
{
    for (size_t i = 0; i < LISTED_PROCESSES && gpu->holders[i].peak_bytes > 0; i++) {
        json_t *holder = json_add_object(list);
        json_set_number(holder, "pid", gpu->holders[i].pid);
        json_set_text(holder, "role", gpu->holders[i].role);
        json_set_number(holder, "peak_memory_bytes", gpu->holders[i].peak_bytes);
    }
}

static struct figures set_gpu(const struct gpu_totals *gpu, long state, double wall_s,
                              json_t *entry)
{
    struct figures figures = figures_of(gpu, GPU_OF_JOB, wall_s);
    json_set_text(entry, "name", gpu->name);
    json_set_number(entry, "index", gpu->index);
    set_figures(entry, figures);
    json_set_number(entry, "total_memory_bytes", gpu->total_bytes);
    json_set_text(entry, "covers", coverage_of(gpu));
    json_set_text(entry, "reason", reason_of(gpu, figures, state));
    if (gpu->tracks[GPU_OF_DEVICE][GPU_MEMORY].has_begun)
        set_figures(json_section(entry, "device"), figures_of(gpu, GPU_OF_DEVICE, wall_s));
    set_holders(gpu, json_list(entry, "processes"));
    json_set_number(entry, "series", (double)gpu->first_series);
    return figures;
}

static void set_state(long state, double used, json_t *summary)
{
    static const struct {
        const char *word, *reason;
    } states[GPU_STATES] = {
        [GPU_STATE_UNUSED] = {"unused"},
        [GPU_STATE_STARTING] = {"failed", "the driver had not answered yet"},
        [GPU_STATE_MEASURED] = {"measured"},
        [GPU_STATE_FAILED] = {"failed", "the driver could not be read"},
        [GPU_STATE_OFF] = {"off", "--no-gpu was given"},
        [GPU_STATE_OTHER_MAKE] = {"unsupported", "only NVIDIA's GPUs are measured"},
    };
    json_t *section = json_section(summary, "gpu");
    json_set_text(section, "state", states[state].word);
    json_set_number(section, "used", used);
    json_set_text(section, "reason", states[state].reason);
}

void gpus_apply(const struct gpus *gpus, const double facts[FACT_COUNT], json_t *summary)
{
    long state = row_number((union cell){facts[FACT_GPU_STATE]}, GPU_STATES);
    if (state == NO_ROW)
        return;
    double wall_s = summary_metric(summary, METRIC_WALL), used = 0;
    struct figures sum = {0};
    for (size_t i = 0; i < gpus->totals.count; i++) {
        const struct gpu_totals *gpu = &gpus->totals.items[i];
        if (gpu->users == NO_ROW || gpu->users == GPU_NOT_JOBS)
            continue;
        json_t *entry = json_add_object(json_list(summary, "gpus"));
        json_set_text(entry, "uuid", gpus->uuids.texts.items[i]);
        struct figures figures = set_gpu(gpu, state, wall_s, entry);
        used += gpu->users == GPU_USERS_HIDDEN ? NAN : 1;
        sum.utilization += figures.utilization;
        sum.peak_bytes += figures.peak_bytes;
        sum.energy_j += figures.energy_j;
    }
    bool saw_all = state == GPU_STATE_UNUSED || state == GPU_STATE_MEASURED;
    set_state(state, saw_all ? used : NAN, summary);
    if (!(used > 0))
        return;
    summary_set_metric(summary, METRIC_GPU_UTILIZATION, sum.utilization / used);
    summary_set_metric(summary, METRIC_GPU_ENERGY, sum.energy_j);
    if (!isnan(sum.peak_bytes))
        summary_set_metric(summary, METRIC_PEAK_GPU_MEMORY, fmax(gpus->peak_bytes, held_now(gpus)));
}

void gpus_deinit(struct gpus *gpus)
{
    array_each (gpu, &gpus->totals)
        free(gpu->name);
    array_free(&gpus->totals);
    names_deinit(&gpus->uuids);
    map_deinit(&gpus->by_series);
}
