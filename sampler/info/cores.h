/* Decides how many cores the job was allotted, for every command that later asks. */
#pragma once

#include <stdbool.h>

#include "writer/json.h"

/* Adds to the description's "allocation". Our environment says nothing of a process that we only
 * attached to. */
void cores_describe(json_t *summary, bool attached);
