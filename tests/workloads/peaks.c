/* peaks CASE ARGS...: memory that RSS and PSS count too often, or not at all. */
#include "workload.h"

#include <sys/shm.h>

/* 200 MiB. Each fork execs at another moment between two samples. */
static void fork_exec(char **arguments)
{
    (void)arguments;
    touch(200, MAP_PRIVATE);
    for (useconds_t i = 0; i < 50; i++) {
        if (in_child()) {
            usleep(i % 10 * 1000);
            CHECK(execlp("sleep", "sleep", "0.01", NULL) == 0);
        }
        reap_all();
    }
}

static char *share(const char *kind, size_t length)
{
    if (strcmp(kind, "segment") == 0) {
        int id = shmget(IPC_PRIVATE, length, 0600);
        char *memory = shmat(id, NULL, 0);
        CHECK(shmctl(id, IPC_RMID, NULL) == 0);
        return memory;
    }
    if (strcmp(kind, "anonymous") == 0)
        return mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int descriptor = memfd_create("slices", 0);
    CHECK(ftruncate(descriptor, (off_t)length) == 0);
    return mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
}

/* KIND WORKERS: each fills 20 MiB of 160 that the parent keeps and never touches. */
static void slices(char **arguments)
{
    char *memory = share(arguments[0], 160 * MIB);
    CHECK(memory != MAP_FAILED);
    for (size_t i = 0; i < strtoul(arguments[1], NULL, 10); i++) {
        if (in_child()) {
            dirty(memory + i * 20 * MIB, 20);
            _exit(0);
        }
        reap_all();
    }
    usleep(600000);
}

/* FILE PAUSE_MS: reads all of the file through one mapping, and then through another. */
static void twice(char **arguments)
{
    int descriptor = open(arguments[0], O_RDONLY);
    size_t length = (size_t)lseek(descriptor, 0, SEEK_END);
    volatile char *views[2];
    for (int view = 0; view < 2; view++)
        CHECK((views[view] = mmap(NULL, length, PROT_READ, MAP_SHARED, descriptor, 0)) !=
              MAP_FAILED);
    for (int view = 0; view < 2; view++) {
        usleep(300000);
        for (size_t at = 0; at < length; at += 4096)
            (void)views[view][at];
    }
    CHECK(write(STDOUT_FILENO, "\n", 1) == 1);
    struct timespec pause = to_timespec(strtod(arguments[1], NULL) / 1e3);
    nanosleep(&pause, NULL);
    for (int view = 0; view < 2; view++)
        munmap((void *)views[view], length);
    nanosleep(&pause, NULL);
}

int main(int argc, char **argv)
{
    static const struct named_case cases[] = {CASE(fork_exec), CASE(slices), CASE(twice), {0}};
    return run_case(cases, argc, argv);
}
