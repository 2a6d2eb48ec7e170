#include "sampler/stacks/recent_load.h"

#include <math.h>

#define FADING_S 5.0
/* CPU clocks move by ticks, so a shorter stretch can make one thread look like two. */
#define SHORTEST_STRETCH_S 0.1

static double cores_of(const struct recent_load *load)
{
    return load->cpu_s / fmax(load->wall_s, SHORTEST_STRETCH_S);
}

double recent_load_update(struct recent_load *load, double now_s)
{
    double step_s = now_s - load->updated_s;
    if (load->started && step_s <= 0)
        return cores_of(load);
    if (load->started) {
        double kept = exp(-step_s / FADING_S);
        /* The start of a long step has faded too. */
        double counted_s = FADING_S * (1 - kept);
        load->cpu_s = load->cpu_s * kept + load->new_cpu_s / step_s * counted_s;
        load->wall_s = load->wall_s * kept + counted_s;
    }
    load->started = true;
    load->updated_s = now_s;
    load->new_cpu_s = 0;
    return cores_of(load);
}
