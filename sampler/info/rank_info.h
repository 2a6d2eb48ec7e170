/* Where in a parallel job this run is, as its launcher's variables tell. */
#pragma once

#include "sampler/info/launchers.h"
#include "writer/json.h"

struct rank_info {
    const struct launcher *launcher; /* NULL unless this is a rank */
    char *job, *step, *node;         /* NULL where there is none */
    long rank, ranks;                /* -1 and 0 where unknown */
    long ranks_on_node;              /* 0 where unknown */
};

void rank_info_find(struct procfs *fs, struct rank_info *out);
bool rank_info_has_peers(const struct rank_info *rank_info);
/* Rank 0 keeps the name, under which scripts look for it. Any other adds its number before the
 * extension, unless a script has put it there already. Allocated. */
NEVER_NULL char *rank_info_own_file(const struct rank_info *rank_info, const char *path);
/* Also adds a job array's element, and Cylc's workflow and task. Tags that are there already stay.
 */
void rank_info_add_tags(const struct rank_info *rank_info, json_t *tags);

/* Checks a list such as 0,8-11 or "all", and says whether the rank is in it. With no list, a large
 * job has an even spread of ranks chosen. */
MUST_CHECK struct error *rank_info_is_chosen(const struct rank_info *rank_info, const char *list,
                                             bool *out);
