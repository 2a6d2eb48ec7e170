#include "sampler/stacks/recent_load.h"

#include <math.h>

#define FADING_S 5.0
/* CPU clocks move by ticks, so a shorter stretch can make one thread look like two. */
#define SHORTEST_STRETCH_S 0.1

double recent_load_update(struct recent_load *load, double now_s)
{
    if (load->started) {
        double step_s = now_s - load->updated_s;
        double kept = exp(-step_s / FADING_S);
        load->cpu_s = load->cpu_s * kept + load->new_cpu_s;
        load->wall_s = load->wall_s * kept + step_s;
    }
    load->started = true;
    load->updated_s = now_s;
    load->new_cpu_s = 0;
    return load->cpu_s / fmax(load->wall_s, SHORTEST_STRETCH_S);
}
