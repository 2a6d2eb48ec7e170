/* Stands in for libcuda.so.1. It runs nothing, and only tells NVML's stand-in what to show. */
#include <time.h>

#include "machine.h"

struct machine *fake_machine(void);
void fake_use(int device, int mib, int percent);
void fake_launch(double seconds);
int cuCtxSynchronize(void);

static struct machine *machine;
static int descriptor;

static __attribute__((constructor)) void start(void)
{
    machine = machine_open(&descriptor);
}

struct machine *fake_machine(void)
{
    return machine;
}

void fake_use(int device, int mib, int percent)
{
    int i = 0;
    while (i < machine->slots_taken &&
           (machine->slots[i].pid != getpid() || machine->slots[i].device != device))
        i++;
    if (i == machine->slots_taken || machine->slots[i].pid != getpid())
        i = machine->slots_taken++;
    if (i >= SLOTS)
        abort();
    struct slot *slot = &machine->slots[i];
    slot->pid = getpid();
    slot->device = device;
    slot->mib = mib;
    slot->percent = percent;
    struct flock lock = slot_lock(i);
    fcntl(descriptor, F_SETLK, &lock);
}

static double kernel_s;

void fake_launch(double seconds)
{
    kernel_s = seconds;
}

/* It spins, as the real one does by default. */
int cuCtxSynchronize(void)
{
    struct timespec now;
    for (double end_s = 0;;) {
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
        double now_s = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
        end_s = end_s ? end_s : now_s + kernel_s;
        if (now_s >= end_s)
            return 0;
        for (volatile int i = 0; i < 20000; i++) {
        }
    }
}
