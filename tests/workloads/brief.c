/* brief: processes that end before a sample can see them.
 *
 *   spawn N       starts /bin/true N times
 *   run N --END   starts N children, which each touch 8 MiB, use 5 ms and end that way; and prints
 *                 their CPU time as the kernel gives it */
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { TOUCHED_BYTES = 8 << 20 };

static int be_child(const char *ending)
{
    clock_t start = clock();
    void *memory = mmap(NULL, TOUCHED_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    while (clock() - start < CLOCKS_PER_SEC / 200) {
    }
    if (strcmp(ending, "--_exit") == 0)
        _exit(0);
    if (strcmp(ending, "--quick_exit") == 0)
        quick_exit(0);
    if (strcmp(ending, "--signal") == 0)
        raise(SIGKILL);
    if (strcmp(ending, "--exec") == 0)
        execl("/bin/true", "true", NULL);
    return memory == MAP_FAILED;
}

int main(int argc, char **argv)
{
    if (argc == 2)
        return be_child(argv[1]);
    if (argc < 3)
        return 2;
    char *child[] = {"child", argv[3], NULL}, *nothing[] = {"true", NULL};
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
        pid_t pid;
        if (posix_spawn(&pid, argc > 3 ? argv[0] : "/bin/true", NULL, NULL,
                        argc > 3 ? child : nothing, environ) != 0 ||
            waitpid(pid, NULL, 0) != pid)
            return 1;
    }
    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    printf("{\"children_s\": %f}\n",
           (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
               (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6);
    return 0;
}
