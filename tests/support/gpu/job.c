/* A job for the stand-in GPUs. It takes its arguments as steps:
 *
 *   load                  load the CUDA driver, as each of the next six does too
 *   use GPU MIB PERCENT   from now on, hold that much and keep the GPU that busy
 *   sync SECONDS          spin in cuCtxSynchronize for that much CPU time
 *   started               sleep until NVML has been started
 *   readings COUNT        sleep until NVML has been read that many more times
 *   lose, hang, crash     make NVML do that from now on
 *   recover               end the hang
 *   cpu SECONDS           compute in prepare_batch
 *   sleep SECONDS
 *   ready                 print that word
 *
 * At the end it prints its pid, and the seconds for which it was on a GPU and kept one busy. */
#include <dlfcn.h>

#include "../../workloads/workload.h"
#include "machine.h"

static void *symbol(const char *name)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    CHECK(library);
    return dlsym(library, name);
}

static struct machine *machine(void)
{
    return ((struct machine * (*)(void)) symbol("fake_machine"))();
}

static NOINLINE void prepare_batch(double seconds)
{
    double end_s = now(CLOCK_THREAD_CPUTIME_ID) + seconds;
    while (now(CLOCK_THREAD_CPUTIME_ID) < end_s)
        spin(200000);
}

static NOINLINE void train_step(double seconds)
{
    ((void (*)(double))symbol("fake_launch"))(seconds);
    CHECK(((int (*)(void))symbol("cuCtxSynchronize"))() == 0);
}

static void await_count(const atomic_int *count, int wanted)
{
    double deadline_s = now(CLOCK_MONOTONIC) + 60;
    for (; *count < wanted; usleep(5000))
        CHECK(now(CLOCK_MONOTONIC) < deadline_s);
}

static double first_used_s, changed_s, busy_share, busy_s;

static void set_share(double share)
{
    double now_s = now(CLOCK_MONOTONIC);
    busy_s += busy_share * (now_s - changed_s);
    first_used_s = first_used_s ? first_used_s : now_s;
    changed_s = now_s;
    busy_share = share;
}

static double next_number(char ***word)
{
    CHECK(*++*word);
    return strtod(**word, NULL);
}

static void use(char ***word)
{
    int device = (int)next_number(word), mib = (int)next_number(word);
    int percent = (int)next_number(word);
    ((void (*)(int, int, int))symbol("fake_use"))(device, mib, percent);
    set_share(percent / 100.0);
}

static void take_step(char ***word)
{
    const char *step = **word;
    if (!strcmp(step, "load"))
        machine();
    else if (!strcmp(step, "use"))
        use(word);
    else if (!strcmp(step, "sync"))
        train_step(next_number(word));
    else if (!strcmp(step, "started"))
        await_count(&machine()->starts, 1);
    else if (!strcmp(step, "readings"))
        await_count(&machine()->readings, machine()->readings + (int)next_number(word));
    else if (!strcmp(step, "lose"))
        machine()->fault = FAULT_LOSE;
    else if (!strcmp(step, "hang"))
        machine()->fault = FAULT_HANG;
    else if (!strcmp(step, "recover"))
        machine()->fault = FAULT_NONE;
    else if (!strcmp(step, "crash"))
        machine()->fault = FAULT_CRASH;
    else if (!strcmp(step, "cpu"))
        prepare_batch(next_number(word));
    else if (!strcmp(step, "sleep"))
        usleep((useconds_t)(next_number(word) * 1e6));
    else
        CHECK(!strcmp(step, "ready") && puts(step) >= 0 && fflush(stdout) == 0);
}

int main(int count, char **words)
{
    for (char **word = words + 1; word < words + count; word++)
        take_step(&word);
    set_share(0);
    printf("{\"pid\": %d, \"held_s\": %f, \"busy_s\": %f}\n", getpid(), changed_s - first_used_s,
           busy_s);
    return 0;
}
