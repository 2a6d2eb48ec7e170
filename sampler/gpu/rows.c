#include "sampler/gpu/rows.h"

#include "sampler/sources/source.h"
#include "writer/gpu_info.h"

#define NOTABLE_UNLISTED_BYTES GIB

struct gpu_record {
    const char *uuid;
    bool is_lost, had_unlisted;
    enum gpu_users users;
    bool has_series[GPU_SCOPES];
    long series[GPU_SCOPES][GPU_FIGURES];
    gpu_holding_array holdings;
    struct map strangers; /* the pids that have a row, plus one */
    /* At the last reading. */
    double read_s, power_w, counter_j, least_use, most_use, unlisted_bytes;
    bool is_counting[GPU_SCOPES];
    double energy_j[GPU_SCOPES];
};

static struct gpu_record *record_of(struct gpu_rows *rows, const char *uuid)
{
    size_t index = names_intern(&rows->uuids, uuid);
    if (index == rows->records.count)
        *array_push(&rows->records) =
            (struct gpu_record){rows->uuids.texts.items[index], .users = GPU_NOT_JOBS};
    return &rows->records.items[index];
}

static enum gpu_users users_now(const struct gpu_record *record, const struct gpu_occupancy *now)
{
    /* Memory may change hands between two calls, so once proves nothing. */
    bool has_others = now->has_strangers || (now->has_unlisted && record->had_unlisted);
    bool was_jobs = record->users == GPU_JOB_ALONE || record->users == GPU_SHARED;
    if (now->is_unknown)
        return has_others && !was_jobs ? GPU_USERS_HIDDEN : record->users;
    if (!now->holdings.count)
        return was_jobs ? record->users : GPU_NOT_JOBS;
    return has_others || record->users == GPU_SHARED ? GPU_SHARED : GPU_JOB_ALONE;
}

static void write_row(struct recorder *recorder, const struct gpu_record *record,
                      const struct gpu_device *device)
{
    recorder_add(recorder, TABLE_GPUS,
                 (union cell[GPU_COLUMNS]){[GPU_UUID] = {.text = record->uuid},
                                           [GPU_NAME] = {.text = device->name},
                                           [GPU_INDEX] = {device->index},
                                           [GPU_TOTAL] = {device->total_bytes},
                                           [GPU_IS_MIG] = {device->is_mig},
                                           [GPU_USERS] = {record->users},
                                           [GPU_IS_LOST] = {record->is_lost}});
}

static void give(struct recorder *recorder, struct gpu_record *record, enum gpu_scope scope,
                 double time_s, const double values[GPU_FIGURES])
{
    for (int i = 0; i < GPU_FIGURES && !record->has_series[scope]; i++) {
        struct series_info info = gpu_series[scope][i];
        info.instance = record->uuid;
        record->series[scope][i] = source_declare(recorder, &info);
    }
    record->has_series[scope] = true;
    for (int i = 0; i < GPU_FIGURES; i++)
        source_give(recorder, record->series[scope][i], time_s, values[i]);
}

static const struct gpu_holding *find_holding(const gpu_holding_array *holdings, long process)
{
    array_each (holding, holdings)
        if (holding->process == process)
            return holding;
    return NULL;
}

static void write_holding(struct recorder *recorder, const struct gpu_record *record, double time_s,
                          struct gpu_holding holding)
{
    recorder_add(recorder, TABLE_GPU_HOLDINGS,
                 (union cell[GPU_HOLDING_COLUMNS]){
                     [GPU_HOLDING_TIME] = {time_s},
                     [GPU_HOLDING_PROCESS] = {(double)holding.process},
                     [GPU_HOLDING_PID] = {holding.pid},
                     [GPU_HOLDING_SERIES] = {(double)record->series[GPU_OF_JOB][GPU_MEMORY]},
                     [GPU_HOLDING_BYTES] = {holding.bytes}});
}

static void write_holdings(struct recorder *recorder, struct gpu_record *record, double time_s,
                           const gpu_holding_array *now)
{
    array_each (old, &record->holdings)
        if (!find_holding(now, old->process))
            write_holding(recorder, record, time_s,
                          (struct gpu_holding){old->pid, old->process, 0});
    array_each (holding, now) {
        const struct gpu_holding *old = find_holding(&record->holdings, holding->process);
        if (!old || known_or(old->bytes, -1) != known_or(holding->bytes, -1))
            write_holding(recorder, record, time_s, *holding);
    }
    record->holdings.count = 0;
    array_each (holding, now)
        *array_push(&record->holdings) = *holding;
}

static void write_stranger(struct recorder *recorder, struct gpu_record *record, double time_s,
                           pid_t pid)
{
    if (record->strangers.count >= MOST_GPU_STRANGERS)
        pid = 0;
    if (map_number(&record->strangers, (uint64_t)pid + 1))
        return;
    map_set_number(&record->strangers, (uint64_t)pid + 1, 1);
    write_holding(recorder, record, time_s, (struct gpu_holding){pid, NO_ROW, NAN});
}

/* They may be other ranks of the same job, which only their pids can show. 0 is anyone else. */
static void write_strangers(struct recorder *recorder, struct gpu_record *record, double time_s,
                            const struct gpu_occupancy *now)
{
    for (size_t i = 0; i < now->stranger_count; i++)
        write_stranger(recorder, record, time_s, i < MOST_GPU_STRANGERS ? now->strangers[i] : 0);
    if (now->has_unlisted)
        write_stranger(recorder, record, time_s, 0);
}

/* Before Volta there is no counter, and a reloaded driver's starts again. */
static double energy_since_last(const struct gpu_record *record, const struct gpu_device *device,
                                double time_s)
{
    double counted_j = device->energy_j - record->counter_j;
    return counted_j >= 0 ? counted_j
                          : (record->power_w + device->power_w) / 2 * (time_s - record->read_s);
}

static void give_reading(struct recorder *recorder, struct gpu_record *record,
                         const struct gpu_device *device, const struct gpu_occupancy *now,
                         double time_s)
{
    bool is_on = now->holdings.count > 0, has_others = now->has_strangers || now->has_unlisted;
    bool is_alone = is_on && !has_others && !device->is_mig;
    bool has_power = !isnan(device->power_w) || !isnan(device->energy_j);
    double step_j = known_or(energy_since_last(record, device, time_s), 0);
    if (record->is_counting[GPU_OF_JOB] && !has_others)
        record->energy_j[GPU_OF_JOB] += step_j;
    if (record->is_counting[GPU_OF_DEVICE])
        record->energy_j[GPU_OF_DEVICE] += step_j;
    record->is_counting[GPU_OF_JOB] = is_alone && has_power;
    record->is_counting[GPU_OF_DEVICE] = has_power && (is_on || (now->is_unknown && has_others));
    record->read_s = time_s;
    record->power_w = device->power_w;
    record->counter_j = device->energy_j;

    double job[GPU_FIGURES] = {now->utilization, now->bytes, 0, record->energy_j[GPU_OF_JOB]};
    if (is_alone) {
        job[GPU_UTILIZATION] = device->utilization;
        job[GPU_POWER] = device->power_w;
    } else if (job[GPU_UTILIZATION] > device->utilization) {
        job[GPU_UTILIZATION] = device->utilization;
    }
    if (is_on && !record->is_counting[GPU_OF_JOB])
        job[GPU_POWER] = job[GPU_ENERGY] = NAN;
    if (now->is_unknown)
        metrics_set_unknown(job, GPU_FIGURES);
    give(recorder, record, GPU_OF_JOB, time_s, job);
    record->least_use = known_or(job[GPU_UTILIZATION], 0);
    record->most_use = known_or(job[GPU_UTILIZATION], known_or(device->utilization, 1));
    if (record->users != GPU_JOB_ALONE || device->is_mig)
        give(recorder, record, GPU_OF_DEVICE, time_s,
             (double[]){device->utilization, device->used_bytes, device->power_w,
                        has_power || !(is_on || has_others || device->is_lost)
                            ? record->energy_j[GPU_OF_DEVICE]
                            : NAN});
}

static void give_unknown(struct recorder *recorder, struct gpu_record *record, double time_s)
{
    for (int scope = 0; scope < GPU_SCOPES; scope++) {
        if (record->has_series[scope] && record->users != GPU_NOT_JOBS)
            give(recorder, record, scope, time_s, (double[]){NAN, NAN, NAN, NAN});
        record->is_counting[scope] = false;
    }
}

/* The driver gives managed memory to no process. It takes two readings, as in `users_now`. */
static void warn_of_unlisted(struct recorder *recorder, struct gpu_record *record,
                             const struct gpu_device *device, const struct gpu_occupancy *now)
{
    double bytes = now->holdings.count ? now->unlisted_bytes : 0;
    if (bytes > NOTABLE_UNLISTED_BYTES && record->unlisted_bytes > NOTABLE_UNLISTED_BYTES)
        recorder_warn_about(
            recorder, "gpu-memory-lower-bound", record->uuid,
            "GPU %d held %s or more that the driver gives to no process. If that is "
            "the job's managed memory (cudaMallocManaged), its GPU memory is a "
            "lower bound",
            device->index, human_bytes(fmin(bytes, record->unlisted_bytes)).text);
    record->unlisted_bytes = bytes;
}

void gpu_rows_add(struct gpu_rows *rows, const struct gpu_device *device,
                  const struct gpu_occupancy *occupancy, double since_s, double time_s)
{
    struct gpu_record *record = record_of(rows, device->uuid);
    enum gpu_users users = users_now(record, occupancy);
    record->had_unlisted = occupancy->has_unlisted;
    if (users == GPU_NOT_JOBS && record->users == GPU_NOT_JOBS)
        return;
    if (record->users == GPU_USERS_HIDDEN && users != GPU_USERS_HIDDEN) {
        record->energy_j[GPU_OF_DEVICE] = 0;
        record->is_counting[GPU_OF_DEVICE] = false;
    }
    if (users != record->users || (device->is_lost && !record->is_lost)) {
        record->users = users;
        record->is_lost |= device->is_lost;
        write_row(rows->recorder, record, device);
    }
    if (users == GPU_NOT_JOBS)
        return;
    if (device->is_lost)
        recorder_warn_about(rows->recorder, "gpu-lost", record->uuid,
                            "the driver lost GPU %d (%s) after %s; it may have fallen off the bus",
                            device->index, device->uuid, human_seconds(time_s).text);
    warn_of_unlisted(rows->recorder, record, device, occupancy);
    if (time_s - since_s > GPU_PATIENCE_S) {
        give(rows->recorder, record, GPU_OF_JOB, since_s, (double[]){NAN, NAN, NAN, NAN});
    } else if (since_s < time_s) {
        struct gpu_device earlier = {.is_mig = device->is_mig,
                                     .used_bytes = device->used_bytes,
                                     .utilization = device->utilization,
                                     .power_w = device->power_w,
                                     .energy_j = NAN};
        give_reading(rows->recorder, record, &earlier, occupancy, since_s);
    }
    give_reading(rows->recorder, record, device, occupancy, time_s);
    if (!occupancy->is_unknown)
        write_holdings(rows->recorder, record, time_s, &occupancy->holdings);
    if (users == GPU_SHARED && occupancy->holdings.count)
        write_strangers(rows->recorder, record, time_s, occupancy);
}

struct gpu_bounds gpu_rows_bounds(const struct gpu_rows *rows)
{
    struct gpu_bounds bounds = {true};
    array_each (record, &rows->records) {
        if (record->users == GPU_NOT_JOBS)
            continue;
        bounds.least = fmax(bounds.least, record->least_use);
        bounds.most = fmax(bounds.most, record->most_use);
    }
    return bounds;
}

void gpu_rows_interrupt(struct gpu_rows *rows, double time_s)
{
    array_each (record, &rows->records)
        give_unknown(rows->recorder, record, time_s);
}

void gpu_rows_finish(struct gpu_rows *rows, double time_s)
{
    array_each (record, &rows->records) {
        double rest_j = record->power_w * (time_s - record->read_s);
        for (int scope = 0; scope < GPU_SCOPES; scope++)
            if (record->is_counting[scope] && record->has_series[scope] && rest_j > 0 &&
                (scope == GPU_OF_JOB || record->users != GPU_JOB_ALONE))
                source_give(rows->recorder, record->series[scope][GPU_ENERGY], time_s,
                            record->energy_j[scope] + rest_j);
        write_holdings(rows->recorder, record, time_s, &(gpu_holding_array){0});
        array_free(&record->holdings);
        map_deinit(&record->strangers);
    }
    array_free(&rows->records);
    names_deinit(&rows->uuids);
}
