/* runprof: runs a command, measures its process tree and records it. */
#include <malloc.h>
#include <unistd.h>

#include "proc/base/version.h"
#include "sampler/events/timer_check.h"
#include "sampler/repeat/battery.h"
#include "sampler/run.h"
#include "writer/json.h"

static void on_no_memory(void)
{
    fputs("runprof: out of memory\n", stderr);
    _exit(EXIT_OWN_FAILURE);
}

static _Noreturn void fail(struct error *error)
{
    error_report(error);
    _exit(EXIT_OWN_FAILURE);
}

int main(int argc, char **argv)
{
    static struct options options;
    struct inheritance inheritance;
    timer_check_serve(argv);
    job_protect_self(&inheritance);
    allocate_on_failure(on_no_memory);
    /* A second arena would reserve 64 MiB of address space, which `ulimit -v` may not allow. */
    mallopt(M_ARENA_MAX, 1);

    struct error *error = options_parse(argc, argv, &options);
    if (error)
        fail(error);
    if (options.help)
        options_print_help(stdout);
    else if (options.version)
        puts("runprof " RUNPROF_VERSION);
    if (options.help || options.version)
        return fflush(stdout) == 0 ? 0 : EXIT_OWN_FAILURE;

    int status;
    error = (options.battery ? battery_run : run_measured)(&options, &inheritance, &status);
    if (error)
        fail(error);
    exit_with_status(status);
}
