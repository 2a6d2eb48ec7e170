/* A seccomp filter may forbid our calls on pain of death. The sampler has tried them under the
 * filters that it has itself; under any further one we make none. */
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "unwind/agent/agent.h"

static long count_tried_filters(void)
{
    long count = 0;
    for (const char *digit = getenv(FILTERS_VARIABLE); digit && *digit; digit++)
        count = 10 * count + *digit - '0';
    return count;
}

bool seccomp_has_untried_filter(void)
{
    long count = own_status_number("\nSeccomp_filters:\t");
    /* Before Linux 5.9 it shows only whether there are any. */
    if (count == STATUS_ABSENT)
        count = own_status_number("\nSeccomp:\t") > 0;
    if (count == STATUS_UNREADABLE)
        count = raw_call(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0, 0, 0) > 0;
    return count > count_tried_filters();
}

void seccomp_before_call(long number, long first, long second, long third)
{
    /* libseccomp finds out what the kernel can do with requests that are bound to fail. */
    bool is_strict = (int)first == SECCOMP_SET_MODE_STRICT && !(int)second;
    bool is_filter = (int)first == SECCOMP_SET_MODE_FILTER && third;
    bool installs = number == SYS_seccomp
                        ? is_strict || is_filter
                        : (int)first == PR_SET_SECCOMP && (second != SECCOMP_MODE_FILTER || third);
    if (!installs || agent.sandboxed)
        return;
    agent_stand_down(STOOD_DOWN_SECCOMP);
    /* A vfork child cannot stand down, and has no timer. */
    if (agent.active)
        return;
    /* It is too late for this once the job sets a limit. */
    limits_shrink_ring(0);
    sample_await_quiet();
    agent.sandboxed = true;
}
