#include "analyze/model/gpu_idle.h"

#include "analyze/model/gpu_use.h"
#include "proc/base/text.h"

/* Less any time that is unknown. A GPU that another process keeps busy is not idle. */
static double idle_s(const struct gpu_use *gpu, size_t step)
{
    const struct gpu_track *own = &gpu->tracks[GPU_OF_JOB][GPU_UTILIZATION],
                           *device = &gpu->tracks[GPU_OF_DEVICE][GPU_UTILIZATION];
    const struct gpu_track *track =
        text_equal(json_text_at(gpu->entry, "covers"), "job") ? own : device;
    if (track == own && isnan(json_number_at(gpu->entry, "utilization")))
        return 0;
    return fmax(0, track->known_s.items[step] - track->amount.items[step]);
}

/* While the job waits for a GPU, or for a core, no code of its own holds the GPU up. */
static bool can_be_blamed(const struct budget_part *part)
{
    return part->cause != CAUSE_GPU && part->cause != CAUSE_NO_CORE && part->cause != CAUSE_UNSEEN;
}

struct error *gpu_idle_read(const struct budget *budget, struct gpu_idle *out)
{
    *out = (struct gpu_idle){0};
    const struct budget_cells *cells = &budget->cells;
    if (!(summary_number(budget->run->summary, "gpu", "used") > 0) || !cells->all.count)
        return NULL;
    double start_s = run_extent(budget->run).start_s;
    struct gpu_grid grid = {{start_s, start_s + (double)cells->steps * cells->step_s},
                            cells->steps};
    AUTO_GPU_USES struct gpu_uses uses;
    TRY(gpu_uses_read(budget->run, grid, &uses));
    AUTO_FREE double *host_s = allocate(cells->steps, sizeof *host_s);
    array_each (cell, &cells->all)
        if (budget->parts.items[cell->item].cause != CAUSE_GPU)
            host_s[cell->step] += cell->seconds;
    array_extend(&out->by_part, budget->parts.count);
    array_each (cell, &cells->all) {
        if (!can_be_blamed(&budget->parts.items[cell->item]) || !uses.all.count)
            continue;
        double all_idle_s = host_s[cell->step];
        array_each (gpu, &uses.all)
            all_idle_s = fmin(all_idle_s, idle_s(gpu, cell->step));
        double seconds = all_idle_s * cell->seconds / host_s[cell->step];
        out->by_part.items[cell->item] += seconds;
        out->seconds += seconds;
    }
    return NULL;
}

void gpu_idle_deinit(struct gpu_idle *idle)
{
    array_free(&idle->by_part);
}
