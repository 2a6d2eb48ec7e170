/* Some kernels deliver a CPU timer's signal at once, which can break the system call that the
 * thread has just entered; others wait for its return. That differs by machine, and distributions
 * backport the change, so the version says nothing, and a short experiment decides. Where calls do
 * break, it is repeated under the shielded agent. The results are kept until reboot. */
#pragma once

#include <stdbool.h>

#include "proc/procfs.h"

/* False, and not certain, if the experiment could not be made. */
bool timer_check_passes(struct procfs *fs, bool *is_certain);
/* Fails unless the shielded agent took samples and broke no call. */
MUST_CHECK struct error *timer_check_shield(struct procfs *fs);
/* That experiment needs a program with the agent preloaded, and uses runprof itself. If this is
 * that process, the call does not return. */
void timer_check_serve(char **argv);
/* False under a seccomp filter that kills for any call that the agent makes. */
bool timer_check_filter_spares_agent(void);
