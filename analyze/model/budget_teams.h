/* Teams: threads or processes that ran the same task at the same time, and how evenly. */
#pragma once

#include "proc/base/map.h"
#include "writer/stack_sample.h"

struct team_member {
    uint64_t task;
    long process;
    double cpu_s, start_s, end_s;
};

struct team {
    uint64_t task;
    size_t width;      /* the most members at one time; at least 2 */
    bool is_processes; /* rather than threads of one */
    double cpu_s, most_cpu_s, mean_cpu_s;
    double uneven_s; /* the wall time that equal shares would save */
};

/* Zeroed at first. */
struct teams {
    ARRAY(struct team_member) members;
    ARRAY(struct team) found;
    struct map positions; /* plus one: of members, and after `teams_finish` of teams */
};

/* `seconds` is the part of the sample's CPU time that counts. */
void teams_add(struct teams *teams, const struct frame *task, const struct stack_sample *sample,
               double seconds);
void teams_finish(struct teams *teams, double cores);
/* NULL if no team ran the task, which may be NULL too. */
const struct team *teams_find(const struct teams *teams, const struct frame *task);
void teams_deinit(struct teams *teams);
