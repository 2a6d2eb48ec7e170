/* The output of GNU time 1.9. Its letters keep their meanings, so they describe the command and
 * the processes that it waited for; %{metric} adds the figures for the whole tree. */
#pragma once

#include "proc/base/buffer.h"
#include "sampler/launch/job.h"
#include "writer/json.h"

extern const char gnu_default_format[], gnu_posix_format[], gnu_verbose_format[];

/* Refuses a %{metric} that is unclosed or that the summary will not have. */
MUST_CHECK struct error *gnu_time_check(const char *format, const json_t *summary);
/* `quiet` leaves out the line about a failed command. */
void gnu_time_format(struct buffer *out, const char *format, bool quiet, const struct job *job,
                     const json_t *summary);
