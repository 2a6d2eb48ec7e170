#include "analyze/model/budget_teams.h"

#include "proc/base/hash_words.h"
#include "writer/reduce/profile.h"

/* With less of the busiest member's CPU time than this, a thread only passed through the task. */
#define MEMBER_SHARE 0.03

void teams_add(struct teams *teams, const struct frame *task, const struct stack_sample *sample,
               double seconds)
{
    const uint64_t parts[] = {frame_key(task, RANK_FUNCTION), (uint64_t)sample->process,
                              (uint64_t)sample->tid};
    uint64_t key = hash_words(parts, COUNT_OF(parts));
    size_t position = map_number(&teams->positions, key);
    if (!position) {
        *array_push(&teams->members) =
            (struct team_member){parts[0], sample->process, 0, INFINITY, -INFINITY};
        position = teams->members.count;
        map_set_number(&teams->positions, key, position);
    }
    struct team_member *member = &teams->members.items[position - 1];
    member->cpu_s += seconds;
    member->start_s = fmin(member->start_s, fmin(sample->start_s, sample->end_s - sample->seconds));
    member->end_s = fmax(member->end_s, sample->end_s);
}

static int by_task_and_busiest(const void *left, const void *right)
{
    const struct team_member *a = left, *b = right;
    return a->task != b->task ? COMPARE(a->task, b->task) : COMPARE(b->cpu_s, a->cpu_s);
}

static int ascending(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* The edges of a member's time are known only roughly, so each is moved in a little. */
static size_t most_at_once(const struct team_member *members, size_t count)
{
    AUTO_NUMBERS number_array starts = {0}, ends = {0};
    for (size_t i = 0; i < count; i++) {
        double margin_s = fmin(0.01, (members[i].end_s - members[i].start_s) / 4);
        *array_push(&starts) = members[i].start_s + margin_s;
        *array_push(&ends) = members[i].end_s - margin_s;
    }
    array_sort(&starts, ascending);
    array_sort(&ends, ascending);
    size_t most = 0, ended = 0;
    for (size_t i = 0; i < count; i++) {
        while (ended < i && ends.items[ended] <= starts.items[i])
            ended++;
        if (i + 1 - ended > most)
            most = i + 1 - ended;
    }
    return most;
}

/* The members are sorted, the busiest first. */
static struct team team_of(const struct team_member *members, size_t count, double cores)
{
    struct team team = {.task = members->task, .most_cpu_s = members->cpu_s};
    while (count > 1 && members[count - 1].cpu_s < MEMBER_SHARE * team.most_cpu_s)
        count--;
    team.width = most_at_once(members, count);
    /* With the cores to themselves. Those that are left share the cores, until the last is done. */
    double wall_s = 0;
    for (size_t i = 0; i < count; i++) {
        double next_s = i + 1 < count ? members[i + 1].cpu_s : 0;
        wall_s += (members[i].cpu_s - next_s) * fmax(1, (double)(i + 1) / cores);
        team.cpu_s += members[i].cpu_s;
        team.is_processes |= members[i].process != members->process;
    }
    if (team.width < count)
        wall_s = team.most_cpu_s;
    team.mean_cpu_s = team.cpu_s / (double)count;
    team.uneven_s = fmax(0, wall_s - team.cpu_s / fmin((double)team.width, cores));
    return team;
}

void teams_finish(struct teams *teams, double cores)
{
    map_deinit(&teams->positions);
    teams->positions = (struct map){0};
    array_sort(&teams->members, by_task_and_busiest);
    const struct team_member *members = teams->members.items;
    for (size_t first = 0, end = 0; first < teams->members.count; first = end) {
        while (end < teams->members.count && members[end].task == members[first].task)
            end++;
        struct team team = team_of(members + first, end - first, cores);
        if (team.width < 2)
            continue;
        *array_push(&teams->found) = team;
        map_set_number(&teams->positions, team.task, teams->found.count);
    }
    array_free(&teams->members);
}

const struct team *teams_find(const struct teams *teams, const struct frame *task)
{
    size_t position = task ? map_number(&teams->positions, frame_key(task, RANK_FUNCTION)) : 0;
    return position ? &teams->found.items[position - 1] : NULL;
}

void teams_deinit(struct teams *teams)
{
    array_free(&teams->members);
    array_free(&teams->found);
    map_deinit(&teams->positions);
}
