/* Older kernels deliver a CPU timer's signal at once, which can break the system call that the
 * thread has just entered; newer ones wait for its return. Distributions backport the change, so
 * the version says nothing, and a short experiment decides. Its result is kept until reboot. */
#pragma once

#include <stdbool.h>

#include "proc/procfs.h"

bool timer_check_passes(struct procfs *fs);
/* False under a seccomp filter that kills for any call that the agent makes. */
bool timer_check_filter_spares_agent(void);
