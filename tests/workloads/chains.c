/* chains SECONDS: runs and sleeps at the ends of random chains of calls, and prints each chain as
 * backtrace() gives it. Link it with -rdynamic. */
#include "workload.h"

#include <dlfcn.h>
#include <execinfo.h>

enum { CHAINS = 30, DEPTH = 8, KINDS = 4 };

struct chain {
    int kinds[DEPTH];
    int printed;
};

typedef int step(struct chain *chain, int depth);
step step_plain, step_large, step_variable, step_stale;
int chain_end(struct chain *chain);
static volatile int sink;

NOINLINE int chain_end(struct chain *chain)
{
    void *addresses[64];
    for (int i = chain->printed++ ? 0 : backtrace(addresses, 64); i-- > 0;) {
        Dl_info info;
        if (dladdr(addresses[i], &info) && info.dli_sname)
            printf("%s%c", info.dli_sname, i ? ' ' : '\n');
    }
    spin(1000000);
    /* The first sleep at each end is long enough to be seen on a busy machine too. */
    nanosleep(&(struct timespec){0, chain->printed == 1 ? 30000000 : 1000000}, NULL);
    return sink;
}

static inline __attribute__((always_inline)) int descend(struct chain *chain, int depth)
{
    static step *const steps[KINDS] = {step_plain, step_large, step_variable, step_stale};
    return depth == DEPTH ? chain_end(chain) : steps[chain->kinds[depth]](chain, depth + 1);
}

NOINLINE int step_plain(struct chain *chain, int depth)
{
    return descend(chain, depth) + sink;
}

NOINLINE int step_large(struct chain *chain, int depth)
{
    volatile char space[5000];
    space[depth] = 1;
    return descend(chain, depth) + space[depth];
}

NOINLINE int step_variable(struct chain *chain, int depth)
{
    volatile char space[100 * depth + 1];
    space[depth] = 2;
    return descend(chain, depth) + space[depth];
}

/* Its frame is full of the return addresses of earlier chains. */
NOINLINE int step_stale(struct chain *chain, int depth)
{
    volatile char space[400];
    space[0] = 3;
    return descend(chain, depth) + space[0];
}

int main(int argc, char **argv)
{
    static struct chain chains[CHAINS];
    unsigned seed = 1;
    CHECK(argc == 2);
    for (int i = 0; i < CHAINS * DEPTH; i++)
        chains[i / DEPTH].kinds[i % DEPTH] = rand_r(&seed) % KINDS;
    for (int i = 0; i < CHAINS || now(CLOCK_PROCESS_CPUTIME_ID) < strtod(argv[1], NULL); i++)
        sink += descend(&chains[i % CHAINS], 0) & 0;
    return 0;
}
