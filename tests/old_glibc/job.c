/* A job for a root that has only an old glibc. It prints what the agent could change there, works
 * in a thread, holds memory and sleeps; given "maps", it prints its mappings. It is not linked to
 * librt. */
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static __attribute__((noinline)) void *work_in_a_thread(void *unused)
{
    while (clock() < CLOCKS_PER_SEC / 2)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
    return unused;
}

static __attribute__((noinline)) void hold_memory(void)
{
    enum { BYTES = 32 << 20 };
    static char *volatile held;
    held = malloc(BYTES);
    if (held)
        memset(held, 1, BYTES);
}

static __attribute__((noinline)) void take_a_nap(void)
{
    printf("sleep: %d\n", usleep(500000));
}

static void use_late_timer(void)
{
    void *library = dlopen("./timer.so", RTLD_NOW | RTLD_LOCAL);
    int (*try_timer)(void) = library ? (int (*)(void))dlsym(library, "try_timer") : NULL;
    printf("timer: %d\n", try_timer ? try_timer() : -1);
}

static int print_maps(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    if (!maps)
        return 1;
    for (int byte; (byte = getc(maps)) != EOF;)
        putchar(byte);
    return fclose(maps);
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1)
        return print_maps();
    printf("glibc: %s\n", gnu_get_libc_version());
    printf("has thrd_create: %d\n", dlsym(RTLD_DEFAULT, "thrd_create") != NULL);
    printf("has sem_clockwait: %d\n", dlsym(RTLD_DEFAULT, "sem_clockwait") != NULL);
    printf("has preadv2: %d\n", dlsym(RTLD_DEFAULT, "preadv2") != NULL);
    printf("has close_range: %d\n", dlsym(RTLD_DEFAULT, "close_range") != NULL);
    printf("LD_LIBRARY_PATH is set: %d\n", getenv("LD_LIBRARY_PATH") != NULL);
    pid_t pid;
    char *words[] = {"./text", NULL};
    printf("spawn of a text: %d\n", posix_spawn(&pid, *words, NULL, NULL, words, environ));
    use_late_timer();
    hold_memory();
    pthread_t thread;
    if (pthread_create(&thread, NULL, work_in_a_thread, NULL) || pthread_join(thread, NULL))
        return 1;
    take_a_nap();
    return 0;
}
