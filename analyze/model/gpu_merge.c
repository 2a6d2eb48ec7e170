#include "analyze/model/gpu_merge.h"

#include "analyze/model/computing.h"
#include "proc/base/text.h"

/* Those of a summary. */
static const char *const keys[GPU_FIGURES] = {[GPU_UTILIZATION] = "utilization",
                                              [GPU_MEMORY] = "peak_memory_bytes",
                                              [GPU_ENERGY] = "energy_j"};

void gpu_merge_init(struct gpu_merge *merge, const struct gpu_use *first, size_t steps)
{
    *merge = (struct gpu_merge){json_deep_copy(first->entry), json_array(), json_array(),
                                .peak_power_w = {NAN, NAN}, .device_bytes = NAN};
    array_extend(&merge->own_busy_s, steps);
    array_extend(&merge->own_energy_j, steps);
    array_extend(&merge->held_bytes, steps);
    array_extend(&merge->device_busy_s, steps);
    array_extend(&merge->device_energy_j, steps);
    array_extend(&merge->device_known_s, steps);
    array_extend(&merge->silent_s, steps);
}

static void raise_to(double *most, double value)
{
    *most = fmax(*most, value);
}

static void add_step(struct gpu_merge *merge, const struct gpu_use *use, size_t step)
{
    const struct gpu_track *own = use->tracks[GPU_OF_JOB], *device = use->tracks[GPU_OF_DEVICE];
    merge->own_busy_s.items[step] += own[GPU_UTILIZATION].amount.items[step];
    merge->own_energy_j.items[step] += own[GPU_ENERGY].amount.items[step];
    merge->held_bytes.items[step] += known_or(own[GPU_MEMORY].highest.items[step], 0);
    raise_to(&merge->device_known_s.items[step], device[GPU_UTILIZATION].known_s.items[step]);
    raise_to(&merge->silent_s.items[step], fmin(own[GPU_UTILIZATION].unknown_s.items[step],
                                                own[GPU_MEMORY].unknown_s.items[step]));
    raise_to(&merge->device_bytes, device[GPU_MEMORY].highest.items[step]);
    /* While a run has the GPU to itself, its own series are the device's. */
    for (int scope = 0; scope < GPU_SCOPES; scope++) {
        const struct gpu_track *tracks = use->tracks[scope];
        raise_to(&merge->device_busy_s.items[step], tracks[GPU_UTILIZATION].amount.items[step]);
        raise_to(&merge->device_energy_j.items[step], tracks[GPU_ENERGY].amount.items[step]);
        raise_to(&merge->peak_power_w[scope], tracks[GPU_POWER].highest.items[step]);
    }
}

static void add_users(struct gpu_merge *merge, const struct gpu_use *use)
{
    size_t others_before = merge->other_pids.count;
    array_each (process, &use->processes) {
        if (process->process == NO_ROW)
            *array_push(&merge->other_pids) = process->pid;
        else
            map_set_number(&merge->own_pids, hash_bytes(&process->pid, sizeof process->pid), 1);
    }
    if (!text_equal(json_text_at(use->entry, "covers"), "shared"))
        return;
    merge->is_shared = true;
    merge->hides_sharers |= merge->other_pids.count == others_before;
}

/* A gap that the whole run tolerates may be most of a window. */
static bool window_lacks(const struct gpu_use *use, enum gpu_figure figure)
{
    const struct gpu_track *track = &use->tracks[GPU_OF_JOB][figure];
    double unknown_s = seconds_sum(&track->unknown_s);
    return use->is_narrowed &&
           unknown_s > GPU_TOLERATED_GAP * (unknown_s + seconds_sum(&track->known_s));
}

void gpu_merge_add(struct gpu_merge *merge, const struct gpu_use *use, double rank)
{
    merge->runs++;
    if (!isnan(rank))
        json_array_append_new(merge->ranks, json_from_number(rank));
    if (!merge->reason && *json_text_at(use->entry, "reason"))
        merge->reason = text_copy(json_text_at(use->entry, "reason"));
    for (int figure = 0; figure < GPU_FIGURES; figure++) {
        if (!keys[figure])
            continue;
        bool lacks = isnan(json_number_at(use->entry, keys[figure])) || window_lacks(use, figure);
        bool knows_device =
            !window_lacks(use, GPU_MEMORY) &&
            !isnan(json_number_at(json_object_get(use->entry, "device"), keys[figure]));
        merge->lacks[figure] |= lacks;
        merge->lacks_any[figure] |= lacks && !knows_device;
        merge->knows_device[figure] |= knows_device;
    }
    for (size_t step = 0; step < merge->held_bytes.count; step++)
        add_step(merge, use, step);
    add_users(merge, use);
}

static bool is_shared_only_by_ranks(const struct gpu_merge *merge)
{
    array_each (pid, &merge->other_pids)
        if (!map_number(&merge->own_pids, hash_bytes(pid, sizeof *pid)))
            return false;
    return merge->runs > 1 && merge->is_shared && !merge->hides_sharers;
}

const number_array *gpu_merge_busy_s(const struct gpu_merge *merge, enum gpu_scope scope)
{
    bool is_all = scope == GPU_OF_DEVICE || is_shared_only_by_ranks(merge);
    return is_all ? &merge->device_busy_s : &merge->own_busy_s;
}

static void set_figures(json_t *row, const char *prefix, const double values[GPU_FIGURES])
{
    for (int figure = 0; figure < GPU_FIGURES; figure++)
        json_set_number(
            row,
            short_text_format("%s%s", prefix, keys[figure] ? keys[figure] : "peak_power_w").text,
            values[figure]);
}

/* So that the same figure is not given in two roundings. */
static void take_from_summary(const json_t *entry, double values[GPU_FIGURES])
{
    for (int figure = 0; figure < GPU_FIGURES; figure++)
        if (keys[figure])
            values[figure] = json_number_at(entry, keys[figure]);
}

static void find_own(const struct gpu_merge *merge, double length_s, double values[GPU_FIGURES])
{
    bool is_all = is_shared_only_by_ranks(merge);
    const bool *lacks = is_all ? merge->lacks_any : merge->lacks;
    double busy_s = seconds_sum(gpu_merge_busy_s(merge, GPU_OF_JOB)), bytes = 0;
    array_each (held, &merge->held_bytes)
        bytes = fmax(bytes, *held);
    values[GPU_UTILIZATION] =
        lacks[GPU_UTILIZATION] || !(length_s > 0) ? NAN : fmin(1, busy_s / length_s);
    values[GPU_MEMORY] = merge->lacks[GPU_MEMORY] ? NAN : bytes;
    values[GPU_ENERGY] = lacks[GPU_ENERGY]
                             ? NAN
                             : seconds_sum(is_all ? &merge->device_energy_j : &merge->own_energy_j);
    values[GPU_POWER] =
        fmax(merge->peak_power_w[GPU_OF_JOB], is_all ? merge->peak_power_w[GPU_OF_DEVICE] : NAN);
    if (isnan(values[GPU_ENERGY]) && merge->is_shared)
        values[GPU_POWER] = NAN;
}

static void find_device(const struct gpu_merge *merge, double values[GPU_FIGURES])
{
    double busy_s = 0, known_s = seconds_sum(&merge->device_known_s);
    for (size_t step = 0; step < merge->device_busy_s.count; step++)
        busy_s += fmin(merge->device_busy_s.items[step], merge->device_known_s.items[step]);
    values[GPU_UTILIZATION] = known_s > 0 ? busy_s / known_s : NAN;
    values[GPU_MEMORY] = merge->device_bytes;
    values[GPU_ENERGY] = seconds_sum(&merge->device_energy_j);
    for (int figure = 0; figure < GPU_FIGURES; figure++)
        if (!merge->knows_device[figure])
            values[figure] = NAN;
    values[GPU_POWER] = merge->peak_power_w[GPU_OF_DEVICE];
}

void gpu_merge_describe(const struct gpu_merge *merge, double length_s, bool narrowed, json_t *row)
{
    static const char *const copied[] = {"uuid", "name", "index", "total_memory_bytes"};
    for (size_t i = 0; i < COUNT_OF(copied); i++) {
        json_t *value = json_object_get(merge->first, copied[i]);
        json_object_set(row, copied[i], value ? value : json_null());
    }
    double own[GPU_FIGURES], device[GPU_FIGURES];
    find_own(merge, length_s, own);
    find_device(merge, device);
    if (!narrowed && !json_array_size(merge->ranks)) {
        take_from_summary(merge->first, own);
        take_from_summary(json_object_get(merge->first, "device"), device);
    }
    const char *covers = merge->is_shared ? "shared" : json_text_at(merge->first, "covers");
    const char *reason =
        merge->reason ? merge->reason : "the driver gave no figure for part of this time";
    if (is_shared_only_by_ranks(merge)) {
        covers = "job";
        reason = "the driver did not give every figure to every rank";
        metrics_set_unknown(device, GPU_FIGURES);
    }
    set_figures(row, "", own);
    set_figures(row, "device_", device);
    json_set_text(row, "covers", covers);
    json_set_text(row, "reason",
                  isnan(own[GPU_UTILIZATION] + own[GPU_MEMORY] + own[GPU_ENERGY]) ? reason : NULL);
    json_object_set(row, "ranks", merge->ranks);
}

void gpu_merge_deinit(struct gpu_merge *merge)
{
    json_decref(merge->first);
    json_decref(merge->ranks);
    json_decref(merge->processes);
    free(merge->reason);
    array_free(&merge->own_busy_s);
    array_free(&merge->own_energy_j);
    array_free(&merge->held_bytes);
    array_free(&merge->device_busy_s);
    array_free(&merge->device_energy_j);
    array_free(&merge->device_known_s);
    array_free(&merge->silent_s);
    map_deinit(&merge->own_pids);
    array_free(&merge->other_pids);
}
