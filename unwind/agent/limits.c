/* Keeps what we use out of the limits that the job sets. */
#include <sys/mman.h>
#include <sys/resource.h>

#include "unwind/agent/agent.h"

/* Our mappings count against the limit on locked memory. With one thread, they can safely go. */
EXPORTED int mlockall(int flags)
{
    struct rlimit limit;
    struct ring *ring = agent.ring;
    if (ring && !agent.has_threads && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
        limit.rlim_cur != RLIM_INFINITY) {
        agent_stand_down(STOOD_DOWN_LOCKING);
        agent.ring = NULL;
        munmap(ring, agent.mapped_bytes);
        signal_stack_release();
    }
    return NEXT(mlockall)(flags);
}
