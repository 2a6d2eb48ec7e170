/* --detach: the process that the caller started stands in front, and returns when the command
 * ends. A fork behind it does all of the measuring, for as long as any descendant lives. */
#pragma once

#include "proc/base/error.h"

/* Returns only in the fork. */
MUST_CHECK struct error *detach_split(char **argv);
/* Call it after the launch, so that the job alone stays in the caller's process group. */
void detach_leave_group(void);
/* Lets go of the caller's descriptors, and tells the front to exit with that status. */
void detach_release(int status);
