/* --timers: reads the timer files that the job wrote, once it has ended. Whatever is wrong with
 * them is a warning. */
#pragma once

#include "sampler/info/rank_info.h"
#include "sampler/info/redact.h"
#include "sampler/options.h"
#include "writer/recorder.h"

struct timer_files;

/* Call it before the launch: it notes which files are there already. A file speaks for all ranks,
 * so only rank 0 looks, unless the glob has %r. Gives NULL if there is nothing to look for. */
MUST_CHECK struct error *timer_files_create(const struct options *options,
                                            const json_t *description,
                                            const struct rank_info *rank_info,
                                            struct timer_files **out);
/* Gives up on a file system that does not answer. */
void timer_files_finish(struct timer_files *files, struct recorder *recorder,
                        const struct secrets *secrets);
