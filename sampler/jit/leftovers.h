/* The files that --jit makes one program leave, as told by its note (unwind/jit_notes.h). Only
 * regular files of this user are removed, and none that the program's own options ask for. */
#pragma once

#include <sys/types.h>

#include "proc/base/cursor.h"
#include "proc/base/map.h"

struct leftovers {
    pid_t pid;
    double started_unix_s;
    bool has_map, has_logs, has_dump;
    struct names directories; /* in which it may have begun logs */
};

/* A note that makes no sense has none. */
void leftovers_init(struct leftovers *leftovers, struct cursor note, double started_unix_s);
void leftovers_deinit(struct leftovers *leftovers);
/* Call it now and then while the program runs. Nothing reads its logs, so they go at once. */
void leftovers_follow(struct leftovers *leftovers);
void leftovers_remove_logs(const struct leftovers *leftovers);
/* Its map or its dump. `folder` is the run's. */
void leftovers_remove_names(const struct leftovers *leftovers, const char *folder,
                            double ended_unix_s);
