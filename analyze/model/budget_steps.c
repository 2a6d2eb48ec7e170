#include "analyze/model/budget_steps.h"

/* Time in the run queue is recorded in stretches of about this length. */
#define SHORTEST_STEP_S 0.2
/* A folded sample reaches over many steps, and costs time in each. */
enum { MOST_STEPS = 4096, MOST_FOLDED_STEPS = 128, FEWEST_STEPS = 64, MOST_CELLS = 1 << 19 };
enum { SCALING_ROUNDS = 10 };
/* Samples that cover this share of a step are taken to cover it all. */
#define COVERED_SHARE 0.8
#define ALONE_WEIGHT 0.75
/* A thread that does less than this for each second at a lock is parked there. */
#define CONTENDER_SHARE 0.02

void steps_init(struct steps *steps, const struct run *run)
{
    struct stretch extent = run_extent(run);
    double extent_s = extent.end_s - extent.start_s;
    double threads = fmax(1, summary_metric(run->summary, METRIC_PEAK_THREADS));
    double most = fmin(run->folded ? MOST_FOLDED_STEPS : MOST_STEPS,
                       fmax(FEWEST_STEPS, floor(MOST_CELLS / threads)));
    double count = fmin(most, fmax(1, floor(extent_s / SHORTEST_STEP_S)));
    *steps = (struct steps){.run = run, .start_s = extent.start_s, .length_s = extent_s / count};
    for (size_t i = 0; i < (size_t)count; i++) {
        double start_s = steps->start_s + (double)i * steps->length_s;
        array_push(&steps->all)->wall_s =
            steps->length_s * window_share(&run->window, start_s, start_s + steps->length_s);
    }
}

size_t step_at(const struct steps *steps, double time_s)
{
    double position = (time_s - steps->start_s) / steps->length_s;
    return (size_t)fmin(fmax(0, position), (double)steps->all.count - 1);
}

/* The use's seconds in one step and in the window. */
static double seconds_in(const struct steps *steps, const struct use *use, size_t step)
{
    double start_s = steps->start_s + (double)step * steps->length_s;
    double from_s = fmax(use->start_s, start_s), to_s = fmin(use->end_s, start_s + steps->length_s);
    if (!(to_s > from_s && use->end_s > use->start_s))
        return 0;
    double share = steps->run->narrowed ? window_share(&steps->run->window, from_s, to_s) : 1;
    return use->seconds * share * (to_s - from_s) / (use->end_s - use->start_s);
}

/* Samples come in no order. A lane grows backwards by at least its length, so seldom. */
static struct step_cell *make_cell(struct step_lane *lane, size_t step)
{
    size_t count = lane->cells.count;
    if (!count) {
        lane->first = step;
    } else if (step < lane->first) {
        size_t more = (size_t)fmin((double)lane->first, (double)(lane->first - step + count));
        array_extend(&lane->cells, count + more);
        memmove(lane->cells.items + more, lane->cells.items, count * sizeof *lane->cells.items);
        memset(lane->cells.items, 0, more * sizeof *lane->cells.items);
        lane->first -= more;
    }
    array_extend(&lane->cells, step - lane->first + 1);
    return &lane->cells.items[step - lane->first];
}

void steps_add(struct steps *steps, const struct use *use)
{
    array_extend(&steps->lanes, use->thread + 1);
    size_t last = step_at(steps, use->end_s);
    for (size_t step = step_at(steps, use->start_s); step <= last; step++) {
        double seconds = seconds_in(steps, use, step);
        if (seconds > 0)
            make_cell(&steps->lanes.items[use->thread], step)->seconds[use->kind] += (float)seconds;
    }
}

/* A thread that spins also queues in order to spin. */
static double queued_for_s(const struct step_cell *cell, enum use_kind spin)
{
    const float *own = cell->seconds;
    double running_s = own[USE_WORK] + own[USE_SPIN] + own[USE_GPU_SPIN];
    return own[spin] > 0 ? own[USE_QUEUE] * own[spin] / running_s : 0;
}

static double queued_to_spin_s(const struct step_cell *cell)
{
    return queued_for_s(cell, USE_SPIN);
}

static double active_s(const struct step_cell *cell)
{
    return cell->seconds[USE_WORK] + cell->seconds[USE_QUEUE] + cell->seconds[USE_FILE] +
           cell->seconds[USE_GPU] + cell->seconds[USE_GPU_SPIN];
}

static struct step *step_of(struct steps *steps, const struct step_lane *lane,
                            const struct step_cell *cell)
{
    return &steps->all.items[lane->first + (size_t)(cell - lane->cells.items)];
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

static void sum_lane(struct steps *steps, const struct step_lane *lane)
{
    double own[USE_KINDS] = {0};
    array_each (cell, &lane->cells)
        for (int kind = 0; kind < USE_KINDS; kind++)
            own[kind] += cell->seconds[kind];
    double doing_s = own[USE_WORK] + own[USE_QUEUE] + own[USE_FILE] + own[USE_HOLD];
    bool is_contender = doing_s >= CONTENDER_SHARE * own[USE_MUTEX];
    /* On a crowded machine, a thread also queues only to find that the lock is still taken. */
    double turns_s = own[USE_WORK] + own[USE_GIL] + own[USE_MUTEX];
    double for_gil = ratio(own[USE_GIL], turns_s), for_mutex = ratio(own[USE_MUTEX], turns_s);
    array_each (cell, &lane->cells) {
        struct step *step = step_of(steps, lane, cell);
        double queued_s = cell->seconds[USE_QUEUE];
        for (int kind = 0; kind < USE_GIL; kind++)
            step->seconds[kind] += cell->seconds[kind];
        step->seconds[USE_GIL] += cell->seconds[USE_GIL] + for_gil * queued_s;
        if (is_contender)
            step->seconds[USE_MUTEX] += cell->seconds[USE_MUTEX] + for_mutex * queued_s;
        step->ready_s += cell->seconds[USE_WORK] + (1 - for_gil - for_mutex) * queued_s;
        step->seconds[USE_QUEUE] -= queued_to_spin_s(cell);
        step->most_held_s = fmax(step->most_held_s, cell->seconds[USE_HOLD]);
        step->most_active_s = fmax(step->most_active_s, active_s(cell) - queued_to_spin_s(cell));
    }
}

/* Returns the wall time that nothing accounts for. */
static double divide(struct step *step, bool sampled)
{
    const double *all = step->seconds;
    double all_active_s =
        all[USE_WORK] + all[USE_QUEUE] + all[USE_FILE] + all[USE_GPU] + all[USE_GPU_SPIN];
    /* Threads may have waited at once or in turn. Time that nothing else fills says which. */
    double held_s =
        fmax(step->most_held_s, fmin(all[USE_HOLD], step->wall_s - all_active_s - all[USE_SPIN]));
    /* While a thread blocked for the GPU, the recorder may have blamed one that merely stood by. */
    if (all[USE_GPU] > 0)
        held_s = fmin(held_s, fmax(0, step->wall_s - step->most_active_s));
    if (held_s + step->most_active_s > step->wall_s)
        held_s *= step->wall_s / (held_s + step->most_active_s);
    step->active_s = fmin(all_active_s, step->wall_s - held_s);
    double left_s = fmax(0, step->wall_s - held_s - step->active_s);
    if (all[USE_SPIN] > (1 - COVERED_SHARE) * left_s / 2) {
        step->spin_weight = left_s / all[USE_SPIN];
        left_s = 0;
    } else if (sampled && left_s < (1 - COVERED_SHARE) * step->wall_s) {
        double stretch = step->wall_s / (step->wall_s - left_s);
        held_s *= stretch;
        step->active_s *= stretch;
        left_s = 0;
    }
    double standby_s = fmin(left_s, all[USE_STANDBY] / COVERED_SHARE);
    step->hold_weight = ratio(held_s, all[USE_HOLD]);
    step->standby_weight = ratio(standby_s, all[USE_STANDBY]);
    step->scale = 1;
    return left_s - standby_s;
}

static void weigh_cells(struct steps *steps, bool is_last)
{
    array_each (step, &steps->all)
        step->scaled_s = 0;
    array_each (lane, &steps->lanes) {
        array_each (cell, &lane->cells) {
            struct step *step = step_of(steps, lane, cell);
            double seconds = active_s(cell) - queued_to_spin_s(cell);
            double busy = ratio(seconds, step->most_active_s);
            cell->weight = (float)fmin(1, step->scale * (busy * busy * busy + 1e-4));
            step->scaled_s += cell->weight * seconds;
        }
    }
    array_each (step, &steps->all)
        step->scale = (is_last ? 1 : step->scale) * ratio(step->active_s, step->scaled_s);
}

/* If those who waited at a lock had run or waited for the outside alongside the others. */
static double lock_stake_s(const struct step *step, enum use_kind lock, double cores)
{
    const double *all = step->seconds;
    double held_s = step->hold_weight * all[USE_HOLD];
    double waiting = ratio(all[lock], step->active_s + held_s);
    double running = fmax(1, ratio(step->ready_s, step->active_s));
    double computing_s = fmin(step->active_s, all[USE_WORK] / fmin(running, cores));
    double saved_s = computing_s * fmax(0, 1 - running / fmin(cores, running + waiting));
    if (lock == USE_MUTEX)
        saved_s +=
            (held_s + fmin(all[USE_FILE], step->active_s - computing_s)) * waiting / (1 + waiting);
    return saved_s;
}

void steps_weigh(struct steps *steps, bool sampled, double cores)
{
    array_each (lane, &steps->lanes)
        sum_lane(steps, lane);
    array_each (step, &steps->all) {
        step->unseen_s = divide(step, sampled);
        steps->unseen_s += step->unseen_s;
        steps->gil_stake_s += lock_stake_s(step, USE_GIL, cores);
        steps->mutex_stake_s += lock_stake_s(step, USE_MUTEX, cores);
    }
    /* The busiest thread is the one that others wait for, so it counts first. Less busy ones count
     * as far as they are needed to fill the step, which they are if they took turns. */
    for (int round = 1; round <= SCALING_ROUNDS; round++)
        weigh_cells(steps, round == SCALING_ROUNDS);
}

static double weight_of(const struct step *step, const struct step_cell *cell, enum use_kind kind)
{
    switch (kind) {
    case USE_WORK:
    case USE_FILE:
    case USE_GPU:
        return cell->weight * step->scale;
    case USE_GPU_SPIN:
        return cell->weight * step->scale *
               (1 + ratio(queued_for_s(cell, kind), cell->seconds[kind]));
    case USE_QUEUE:
        return cell->weight * step->scale *
               (1 - ratio(queued_to_spin_s(cell) + queued_for_s(cell, USE_GPU_SPIN),
                          cell->seconds[kind]));
    case USE_HOLD:
        return step->hold_weight;
    case USE_SPIN:
        return step->spin_weight;
    case USE_STANDBY:
        return step->standby_weight;
    default:
        return 0;
    }
}

struct use_share steps_share_in(const struct steps *steps, const struct use *use, size_t step)
{
    /* The journal of a live run may have grown since the uses were added. */
    if (use->thread >= steps->lanes.count)
        return (struct use_share){0};
    const struct step_lane *lane = &steps->lanes.items[use->thread];
    if (step < lane->first || step - lane->first >= lane->cells.count)
        return (struct use_share){0};
    double seconds = seconds_in(steps, use, step);
    double weight =
        weight_of(&steps->all.items[step], &lane->cells.items[step - lane->first], use->kind);
    return (struct use_share){.inside_s = seconds,
                              .path_s = seconds * weight,
                              .alone_s = weight >= ALONE_WEIGHT ? seconds * weight : 0};
}

struct use_share steps_share(const struct steps *steps, const struct use *use)
{
    struct use_share sum = {0};
    size_t last = step_at(steps, use->end_s);
    for (size_t step = step_at(steps, use->start_s); step <= last; step++) {
        struct use_share share = steps_share_in(steps, use, step);
        sum.inside_s += share.inside_s;
        sum.path_s += share.path_s;
        sum.alone_s += share.alone_s;
    }
    return sum;
}

void steps_deinit(struct steps *steps)
{
    array_each (lane, &steps->lanes)
        array_free(&lane->cells);
    array_free(&steps->lanes);
    array_free(&steps->all);
}
