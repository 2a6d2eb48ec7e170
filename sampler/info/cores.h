/* Decides how many cores the job was allotted, for every command that later asks. */
#pragma once

#include "sampler/info/rank_info.h"

/* Adds to the description's "allocation". `rank_info` is NULL for a process that we only attached
 * to, of which our environment says nothing. */
void cores_describe(json_t *summary, struct procfs *fs, const struct rank_info *rank_info);
