#include "analyze/capacity/gpu_need.h"

#include <math.h>

#include "proc/base/text.h"
#include "writer/summary/summary.h"

static bool use_is_known(const json_t *summary)
{
    const json_t *gpu = json_object_get(summary, "gpu");
    /* A GPU may have been used only while the driver was not answering. */
    if (text_equal(json_text_at(gpu, "state"), "measured") &&
        summary_has_warning(summary, "source-stopped"))
        return false;
    if (gpu)
        return !isnan(json_number_at(gpu, "used"));
    /* Older recordings say only that GPUs were on offer. */
    const char *visible =
        json_text_at(json_object_get(summary, "environment"), "CUDA_VISIBLE_DEVICES");
    return !*visible || text_in_list(visible, "-1 NoDevFiles") ||
           json_object_get(json_object_get(summary, "allocation"), "gpus");
}

void gpu_tally_add(struct gpu_tally *tally, const json_t *summary)
{
    tally->is_unknown |= !use_is_known(summary);
    tally->allotted = fmax(tally->allotted, summary_number(summary, "allocation", "gpus"));
    bool is_understated = summary_has_warning(summary, "gpu-memory-lower-bound");
    size_t i;
    const json_t *item;
    json_array_foreach (json_object_get(json_object_get(summary, "allocation"), "gpu_ids"), i, item)
        names_intern(&tally->allotted_ids, json_as_text(item));
    json_array_foreach (json_object_get(summary, "gpus"), i, item) {
        /* An anonymous summary has no UUIDs. */
        const char *uuid = json_text_at(item, "uuid");
        size_t gpu = names_intern(&tally->uuids, *uuid ? uuid : short_text_format("%zu", i).text);
        array_extend(&tally->bytes, gpu + 1);
        tally->bytes.items[gpu] += is_understated ? NAN : json_number_at(item, "peak_memory_bytes");
        double total_bytes = json_number_at(item, "total_memory_bytes");
        if (total_bytes > 0 && (!tally->total_bytes || total_bytes < tally->total_bytes))
            tally->total_bytes = total_bytes;
        tally->is_mig |= text_equal(json_text_at(item, "covers"), "mig");
    }
}

static double larger_if_known(double a, double b)
{
    return isnan(a) || isnan(b) ? NAN : fmax(a, b);
}

struct gpu_need gpu_tally_finish(struct gpu_tally *tally)
{
    double allotted = fmax(tally->allotted, (double)tally->allotted_ids.texts.count);
    struct gpu_need need = {.used = tally->is_unknown ? NAN : (double)tally->bytes.count,
                            .allotted = allotted > 0 ? allotted : NAN,
                            .bytes = tally->is_unknown ? NAN : 0,
                            .total_bytes = tally->total_bytes > 0 ? tally->total_bytes : NAN,
                            .is_mig = tally->is_mig};
    array_each (bytes, &tally->bytes)
        need.bytes = larger_if_known(need.bytes, *bytes);
    names_deinit(&tally->uuids);
    names_deinit(&tally->allotted_ids);
    array_free(&tally->bytes);
    return need;
}

void gpu_need_cover(struct gpu_need *need, struct gpu_need other)
{
    need->used = larger_if_known(need->used, other.used);
    need->allotted = fmax(need->allotted, other.allotted);
    need->bytes = larger_if_known(need->bytes, other.bytes);
    need->total_bytes = fmin(need->total_bytes, other.total_bytes);
    need->is_mig |= other.is_mig;
}
