/* Raising and lowering the shield. */
#include "unwind/agent/shield.h"

#include <errno.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

enum { SECOND_NS = 1000000000 };

/* shield_exports.c has the other definition. */
__attribute__((weak)) bool agent_is_shielded;

static THREAD_LOCAL uint64_t mask_before_fork;

bool shield_is_needed(void)
{
    return agent_is_shielded && this_thread.timer_slot && threads_count_timers();
}

static uint64_t raise_shield(void)
{
    return masks_set_blocked(SIG_BLOCK, SAMPLE_BIT);
}

static void lower_shield(uint64_t mask_before, const void *function)
{
    /* Once we have stood down, a signal that the job believes to be blocked should be. */
    bool stays = !agent.active && this_thread.twin_stands_for_ours && (mask_before & TWIN_BIT);
    if ((mask_before & SAMPLE_BIT) || stays || agent.sandboxed)
        return;
    this_thread.shielded_callee = function;
    masks_set_blocked(SIG_UNBLOCK, SAMPLE_BIT);
    this_thread.shielded_callee = NULL;
}

long shield_call_plainly(const struct shielded_call *call)
{
    const long *word = call->arguments;
    return call->function(word[0], word[1], word[2], word[3], word[4], word[5], word[6]);
}

/* The unwinder calls this as a cancelled thread leaves shield_call. A cleanup attribute would do
 * the same, but only by loading libgcc into every process. */
_Unwind_Reason_Code shield_on_unwind(void);
__attribute__((used)) _Unwind_Reason_Code shield_on_unwind(void)
{
    masks_reopen();
    return _URC_CONTINUE_UNWIND;
}

__attribute__((noinline)) long shield_call(const struct shielded_call *call)
{
    /* 0x1b: the address is held as 32 bits, relative to its own place. */
    __asm__ volatile(".cfi_personality 0x1b, shield_on_unwind");
    uint64_t mask_before = raise_shield();
    long result = shield_call_plainly(call);
    lower_shield(mask_before, call->function);
    return result;
}

long shield_call_with_mask(const struct shielded_call *call, long *mask)
{
    if (!*mask)
        return shield_call(call);
    uint64_t bits = *(const uint64_t *)*mask;
    if ((bits & (SAMPLE_BIT | TWIN_BIT)) == SAMPLE_BIT)
        agent_stand_down(STOOD_DOWN_SIGNAL);
    sigset_t with_ours = {{bits | SAMPLE_BIT}};
    long given = *mask;
    *mask = (long)&with_ours;
    long result = shield_call(call);
    *mask = given;
    return result;
}

static struct timespec time_left(const struct timespec *limit, uint64_t start_ns)
{
    uint64_t spent_ns = agent_clock_ns(CLOCK_MONOTONIC) - start_ns;
    struct timespec left = {limit->tv_sec - (time_t)(spent_ns / SECOND_NS),
                            limit->tv_nsec - (long)(spent_ns % SECOND_NS)};
    if (left.tv_nsec < 0)
        left = (struct timespec){left.tv_sec - 1, left.tv_nsec + SECOND_NS};
    return left.tv_sec < 0 ? (struct timespec){0} : left;
}

/* A set that holds every signal holds ours, which the wait would take although it is blocked. It
 * must stay in the set, since another process may send it to the job. */
long shield_signal_wait(const struct shielded_call *call, long *arguments)
{
    enum { SET, INFO, LIMIT };
    if (!arguments[SET] || !(*(const uint64_t *)arguments[SET] & SAMPLE_BIT))
        return shield_call(call);
    siginfo_t info, *wanted = (siginfo_t *)arguments[INFO];
    struct timespec left, *limit = (struct timespec *)arguments[LIMIT];
    uint64_t start_ns = limit ? agent_clock_ns(CLOCK_MONOTONIC) : 0;
    arguments[INFO] = (long)&info;
    int number;
    while ((number = (int)shield_call(call)) == SAMPLE_SIGNAL && signals_is_ours(&info)) {
        /* The timer fires again, and that sample stands for this one's time too. */
        if (limit) {
            left = time_left(limit, start_ns);
            arguments[LIMIT] = (long)&left;
        }
    }
    if (number > 0 && wanted)
        *wanted = info;
    arguments[INFO] = (long)wanted;
    arguments[LIMIT] = (long)limit;
    return number;
}

void shield_pause(void)
{
    if (shield_is_needed())
        threads_pause_timer();
}

void shield_resume(const void *function)
{
    if (!shield_is_needed())
        return;
    this_thread.shielded_callee = function;
    threads_resume_timer();
    this_thread.shielded_callee = NULL;
}

/* Before Linux 4.19 a signal makes fork start again, so one that takes longer than our period would
 * never end. These run inside the job's own handlers for fork, and serve daemon and forkpty too. */
static void before_fork(void)
{
    mask_before_fork = shield_is_needed() ? raise_shield() : SAMPLE_BIT;
}

static void after_fork(void)
{
    lower_shield(mask_before_fork, fork);
}

bool shield_forks(void)
{
    return !agent_is_shielded || pthread_atfork(before_fork, after_fork, after_fork) == 0;
}

void shield_before_signal_descriptor(const sigset_t *mask)
{
    if (agent_is_shielded && mask && (*(const uint64_t *)mask & SAMPLE_BIT))
        agent_stand_down(STOOD_DOWN_SIGNAL);
}
