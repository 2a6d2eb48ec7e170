/* What a summary says of kills for memory, swap and huge pages. It claims no more than is known. */
#pragma once

#include "writer/summary/summary.h"

/* From the summary's own figures. */
void memory_warnings_add(json_t *summary);
/* For a recording that was cut off: says so if runprof may have been killed for the job's memory.
 */
void memory_warnings_explain_cut(json_t *summary);
