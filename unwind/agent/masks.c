/* Keeps our signal deliverable while showing the job the mask that it set. Were the signal left
 * pending behind a full mask, it would break the job's next ppoll, or turn up in its sigwait.
 *
 * The kernel and libc save and restore masks behind our back: around handlers, in siglongjmp and
 * in swapcontext. So whether the job has our signal blocked is kept in the real mask itself, as the
 * bit of a twin signal that nothing sends. Jobs block both or neither, since they name neither. If
 * one does tell them apart, we stand down. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#include "unwind/agent/shield.h"

uint64_t masks_set_blocked(int how, uint64_t bits)
{
    uint64_t old = 0;
    raw_call(SYS_rt_sigprocmask, how, (long)&bits, (long)&old, sizeof bits, 0, 0);
    return old;
}

static uint64_t bits_of(const sigset_t *set)
{
    return *(const uint64_t *)set;
}

static bool tells_apart(uint64_t bits)
{
    return !(bits & SAMPLE_BIT) != !(bits & TWIN_BIT);
}

/* The job blocks one of the two without the other. */
static void part_ways(bool blocks_only_twin)
{
    agent_stand_down(STOOD_DOWN_SIGNAL);
    masks_expose();
    /* A vfork child cannot stand down, and shares this with its parent. */
    if (blocks_only_twin && !agent.active)
        this_thread.twin_stands_for_ours = false;
}

void masks_adopt(bool inherited_from_us)
{
    this_thread.twin_stands_for_ours = inherited_from_us;
    uint64_t real = masks_set_blocked(SIG_BLOCK, 0);
    if (tells_apart(real) && !(inherited_from_us && (real & TWIN_BIT))) {
        part_ways(real & TWIN_BIT);
    } else if (agent.active) {
        this_thread.twin_stands_for_ours = true;
        masks_hide(real & SAMPLE_BIT);
    }
}

bool masks_expose(void)
{
    bool is_hidden = this_thread.twin_stands_for_ours &&
                     (masks_set_blocked(SIG_BLOCK, 0) & (SAMPLE_BIT | TWIN_BIT)) == TWIN_BIT;
    if (is_hidden)
        masks_set_blocked(SIG_BLOCK, SAMPLE_BIT);
    return is_hidden;
}

void masks_hide(bool exposed)
{
    if (exposed && agent.active)
        masks_set_blocked(SIG_UNBLOCK, SAMPLE_BIT);
}

void masks_reopen(void)
{
    uint64_t real =
        agent.active && this_thread.twin_stands_for_ours ? masks_set_blocked(SIG_BLOCK, 0) : 0;
    if ((real & TWIN_BIT) || (agent_is_shielded && (real & SAMPLE_BIT)))
        masks_set_blocked(SIG_UNBLOCK, SAMPLE_BIT);
    else if (real & SAMPLE_BIT)
        part_ways(false);
}

void masks_reopen_saved(sigset_t *mask)
{
    if (agent.active && this_thread.twin_stands_for_ours &&
        (agent_is_shielded || (bits_of(mask) & TWIN_BIT)))
        sigdelset(mask, SAMPLE_SIGNAL);
}

/* Whether the job, by this change, leaves one of the two blocked without the other. */
static bool check_change(int how, uint64_t bits)
{
    if (!tells_apart(bits))
        return false;
    uint64_t shown = masks_set_blocked(SIG_BLOCK, 0);
    shown |= shown & TWIN_BIT ? SAMPLE_BIT : 0;
    uint64_t wanted = how == SIG_SETMASK ? bits : how == SIG_BLOCK ? shown | bits : shown & ~bits;
    if (tells_apart(wanted))
        part_ways(wanted & TWIN_BIT);
    return tells_apart(wanted);
}

static int change_through(__typeof__(sigprocmask) *real, int how, const sigset_t *set,
                          sigset_t *old)
{
    if (!this_thread.twin_stands_for_ours)
        return real(how, set, old);
    if ((set && check_change(how, bits_of(set))) || !agent.active) {
        /* A mask from before we stood down may have been restored since. */
        masks_expose();
        return real(how, set, old);
    }
    sigset_t without_ours;
    if (set && how != SIG_UNBLOCK && (bits_of(set) & SAMPLE_BIT)) {
        without_ours = *set;
        sigdelset(&without_ours, SAMPLE_SIGNAL);
        set = &without_ours;
    }
    int result = real(how, set, old);
    if (result == 0 && old && (bits_of(old) & TWIN_BIT))
        sigaddset(old, SAMPLE_SIGNAL);
    else if (result == 0 && old && agent_is_shielded)
        sigdelset(old, SAMPLE_SIGNAL);
    return result;
}

EXPORTED int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_through(NEXT(sigprocmask), how, set, old);
}

EXPORTED int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_through(NEXT(pthread_sigmask), how, set, old);
}

/* Unlike libc, this lets the job block libc's own signals. */
static int change_directly(int how, const sigset_t *set, sigset_t *old)
{
    return (int)raw_call(SYS_rt_sigprocmask, how, (long)set, (long)old, sizeof(uint64_t), 0, 0);
}

long masks_system_call(int how, const uint64_t *bits, uint64_t *old_bits)
{
    sigset_t set = {{bits ? *bits : 0}}, old = {{0}};
    int result = change_through(change_directly, how, bits ? &set : NULL, &old);
    if (result == 0 && old_bits)
        *old_bits = bits_of(&old);
    return result;
}

/* BSD's forms, whose masks hold the first 32 signals. */
static int change_as_bsd(int how, int mask)
{
    sigset_t set = {{(unsigned)mask}}, old;
    return sigprocmask(how, &set, &old) == 0 ? (int)bits_of(&old) : -1;
}

INTERPOSE(int, sigblock, (int mask))
{
    return change_as_bsd(SIG_BLOCK, mask);
}

INTERPOSE(int, sigsetmask, (int mask))
{
    return change_as_bsd(SIG_SETMASK, mask);
}

static int change_one(int how, int number)
{
    sigset_t set = {{0}};
    return sigaddset(&set, number) == 0 ? sigprocmask(how, &set, NULL) : -1;
}

INTERPOSE(int, sighold, (int number))
{
    return change_one(SIG_BLOCK, number);
}

INTERPOSE(int, sigrelse, (int number))
{
    return change_one(SIG_UNBLOCK, number);
}

/* The job's own context is left as it is. The copy cannot be on the stack: the callers below must
 * leave no frame, since a saved context may be resumed more than once. */
static __attribute__((noinline)) const ucontext_t *open_context(const ucontext_t *context)
{
    if (!this_thread.twin_stands_for_ours || !context ||
        !(bits_of(&context->uc_sigmask) & SAMPLE_BIT))
        return context;
    if (!(bits_of(&context->uc_sigmask) & TWIN_BIT))
        part_ways(false);
    if (!agent.active || !this_thread.room)
        return context;
    ucontext_t *copy = &this_thread.room->context;
    *copy = *context;
    sigdelset(&copy->uc_sigmask, SAMPLE_SIGNAL);
    return copy;
}

EXPORTED int setcontext(const ucontext_t *context)
{
    return NEXT(setcontext)(open_context(context));
}

EXPORTED int swapcontext(ucontext_t *saved, const ucontext_t *context)
{
    return NEXT(swapcontext)(saved, open_context(context));
}

/* These two start a program without passing through exec's symbols. */
EXPORTED int system(const char *command)
{
    bool exposed = !agent.sandboxed && masks_expose();
    /* Before glibc 2.29 it forks with no handlers. */
    shield_pause();
    int status = NEXT(system)(command);
    masks_hide(exposed);
    shield_resume(NEXT(system));
    return status;
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
    bool exposed = !agent.sandboxed && masks_expose();
    FILE *stream = NEXT(popen)(command, mode);
    masks_hide(exposed);
    return stream;
}
