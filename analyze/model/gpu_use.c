#include "analyze/model/gpu_use.h"

#include "proc/base/text.h"
#include "writer/series.h"

struct series_use {
    struct gpu_use *gpu;
    struct gpu_track *track; /* NULL for a series of anything else */
    bool is_counter;
};

struct reading {
    const struct run *run;
    const struct gpu_grid *grid;
    struct series_use *by_series;
    size_t series_count;
    struct map processes; /* by GPU and pid; positions plus one */
};

/* An anonymous recording hides the instances, which are what joins a GPU's series. */
static struct error *read_private_series(const struct run *run, struct series_list *out)
{
    struct recording private = run->recording;
    private.anonymous = false;
    return series_list_read(&private, out);
}

static long gpu_of_series(const json_t *gpus, const struct series_list *list, size_t series)
{
    const struct series_info *info = &list->series.items[series];
    for (size_t i = 0; text_equal(info->source, GPU_SOURCE) && i < json_array_size(gpus); i++) {
        long first = row_number((union cell){json_number_at(json_array_get(gpus, i), "series")},
                                list->series.count);
        if (first != NO_ROW && text_equal(list->series.items[first].instance, info->instance))
            return (long)i;
    }
    return NO_ROW;
}

struct error *gpu_of_each_series(const struct run *run, size_t count, long **out)
{
    AUTO_SERIES struct series_list list = {0};
    if (run_has_gpus(run))
        TRY(read_private_series(run, &list));
    *out = allocate(count, sizeof **out);
    for (size_t i = 0; i < count; i++)
        (*out)[i] = i < list.series.count
                        ? gpu_of_series(json_object_get(run->summary, "gpus"), &list, i)
                        : NO_ROW;
    return NULL;
}

struct short_text gpu_label(const json_t *gpus, size_t position)
{
    double index = json_number_at(json_array_get(gpus, position), "index");
    const char *host = json_text_at(json_array_get(gpus, position), "host");
    size_t alike = 0, number = 0;
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *other = json_array_get(gpus, i);
        if (json_number_at(other, "index") == index &&
            text_equal(json_text_at(other, "host"), host))
            alike++;
        if (i == position)
            number = alike;
    }
    if (alike > 1)
        return short_text_format("GPU %s, part %zu", plain_number(index).text, number);
    return short_text_format("GPU %s", plain_number(index).text);
}

static size_t step_at(const struct gpu_grid *grid, double time_s)
{
    double share = (time_s + grid->launch_s - grid->extent.start_s) /
                   (grid->extent.end_s - grid->extent.start_s);
    return (size_t)fmin(fmax(share * (double)grid->steps, 0), (double)grid->steps - 1);
}

/* From the track's last sample until `end_s`, it had this level or this pace. */
static void add_stretch(const struct reading *reading, struct gpu_track *track, double end_s,
                        double value)
{
    const struct gpu_grid *grid = reading->grid;
    size_t last = step_at(grid, end_s);
    for (size_t step = step_at(grid, track->last_s); step <= last; step++) {
        struct stretch whole = gpu_grid_step(grid, step);
        double from_s = fmax(track->last_s, whole.start_s - grid->launch_s),
               to_s = fmin(end_s, whole.end_s - grid->launch_s);
        double seconds =
            to_s > from_s ? (to_s - from_s) * window_share(&reading->run->window, from_s, to_s) : 0;
        if (!(seconds > 0))
            continue;
        if (!isfinite(value)) {
            track->unknown_s.items[step] += seconds;
            continue;
        }
        track->amount.items[step] += value * seconds;
        track->known_s.items[step] += seconds;
        track->highest.items[step] = fmax(track->highest.items[step], value);
    }
}

static void add_sample(void *context, size_t series, double time_s, double value)
{
    const struct reading *reading = context;
    const struct series_use *use = &reading->by_series[series];
    struct gpu_track *track = use->track;
    if (!track)
        return;
    double length_s = time_s - track->last_s;
    double pace = value >= track->last && length_s > 0 ? (value - track->last) / length_s : NAN;
    add_stretch(reading, track, time_s, use->is_counter ? pace : track->last);
    track->last_s = time_s;
    track->last = value;
}

static void hold_until(const struct run *run, struct gpu_process *process, double time_s)
{
    if (!run->narrowed || window_share(&run->window, process->last_s, time_s) > 0)
        process->peak_bytes = fmax(process->peak_bytes, process->last_bytes);
    process->last_s = time_s;
}

static void add_holding(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct reading *reading = context;
    long series = row_number(row[GPU_HOLDING_SERIES], reading->series_count);
    struct gpu_use *gpu = series == NO_ROW ? NULL : reading->by_series[series].gpu;
    if (!gpu)
        return;
    const long parts[] = {(long)(intptr_t)gpu, cell_integer(row[GPU_HOLDING_PROCESS]),
                          cell_integer(row[GPU_HOLDING_PID])};
    uint64_t key = hash_bytes(parts, sizeof parts);
    if (!map_number(&reading->processes, key)) {
        *array_push(&gpu->processes) = (struct gpu_process){parts[1], row[GPU_HOLDING_PID].number,
                                                            .peak_bytes = NAN, .last_bytes = NAN};
        map_set_number(&reading->processes, key, gpu->processes.count);
    }
    struct gpu_process *process = &gpu->processes.items[map_number(&reading->processes, key) - 1];
    hold_until(reading->run, process, row[GPU_HOLDING_TIME].number);
    process->last_bytes = row[GPU_HOLDING_BYTES].number;
}

static void start_gpu(struct gpu_use *gpu, const json_t *entry, bool is_narrowed, size_t steps)
{
    *gpu = (struct gpu_use){entry, "", is_narrowed};
    for (int scope = 0; scope < GPU_SCOPES; scope++) {
        for (int figure = 0; figure < GPU_FIGURES; figure++) {
            struct gpu_track *track = &gpu->tracks[scope][figure];
            /* Until the job first uses a GPU, it has none of it. What others have is unknown. */
            bool is_none = scope == GPU_OF_JOB && figure != GPU_POWER &&
                           !text_equal(json_text_at(entry, "covers"), "device");
            track->last = is_none ? 0 : NAN;
            array_extend(&track->amount, steps);
            array_extend(&track->known_s, steps);
            array_extend(&track->unknown_s, steps);
            array_extend(&track->highest, steps);
            metrics_set_unknown(track->highest.items, steps);
        }
    }
}

static struct series_use use_of_series(struct gpu_use *gpu, const struct series_info *info)
{
    for (int scope = 0; scope < GPU_SCOPES; scope++)
        for (int figure = 0; figure < GPU_FIGURES; figure++)
            if (text_equal(info->name, gpu_series[scope][figure].name))
                return (struct series_use){gpu, &gpu->tracks[scope][figure], figure == GPU_ENERGY};
    return (struct series_use){0};
}

static void finish(const struct reading *reading, struct gpu_uses *uses)
{
    const struct run *run = reading->run;
    for (size_t i = 0; i < reading->series_count; i++) {
        const struct series_use *use = &reading->by_series[i];
        if (use->track && !use->is_counter)
            add_stretch(reading, use->track, run->wall_s, use->track->last);
    }
    array_each (gpu, &uses->all)
        array_each (process, &gpu->processes)
            hold_until(run, process, run->wall_s);
}

struct error *gpu_uses_read(const struct run *run, struct gpu_grid grid, struct gpu_uses *out)
{
    *out = (struct gpu_uses){.grid = grid};
    const json_t *gpus = json_object_get(run->summary, "gpus");
    for (size_t i = 0; i < json_array_size(gpus); i++)
        start_gpu(array_push(&out->all), json_array_get(gpus, i), run->narrowed, grid.steps);
    if (!out->all.count)
        return NULL;
    AUTO_SERIES struct series_list list;
    TRY(read_private_series(run, &list));
    AUTO_FREE struct series_use *by_series = allocate(list.series.count, sizeof *by_series);
    for (size_t i = 0; i < list.series.count; i++) {
        long position = gpu_of_series(gpus, &list, i);
        if (position == NO_ROW)
            continue;
        struct gpu_use *gpu = &out->all.items[position];
        gpu->uuid = names_keep(&out->uuids, list.series.items[i].instance);
        by_series[i] = use_of_series(gpu, &list.series.items[i]);
    }
    if (!(grid.extent.end_s > grid.extent.start_s))
        return NULL;
    struct reading reading = {run, &out->grid, by_series, list.series.count};
    TRY(series_scan(&run->recording, &list, add_sample, &reading));
    struct error *error =
        recording_scan(&run->recording, TABLE_GPU_HOLDINGS, ALL_COLUMNS, add_holding, &reading);
    map_deinit(&reading.processes);
    finish(&reading, out);
    return error;
}

void gpu_uses_deinit(struct gpu_uses *uses)
{
    array_each (gpu, &uses->all) {
        for (int scope = 0; scope < GPU_SCOPES; scope++) {
            for (int figure = 0; figure < GPU_FIGURES; figure++) {
                array_free(&gpu->tracks[scope][figure].amount);
                array_free(&gpu->tracks[scope][figure].known_s);
                array_free(&gpu->tracks[scope][figure].unknown_s);
                array_free(&gpu->tracks[scope][figure].highest);
            }
        }
        array_free(&gpu->processes);
    }
    array_free(&uses->all);
    names_deinit(&uses->uuids);
}
