/* Jobs whose counters are easily lost or counted twice. Each prints its true figures as JSON. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { CREW = 8 };

static void burn(double seconds)
{
    struct timespec now;
    do
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    while ((double)now.tv_sec + (double)now.tv_nsec / 1e9 < seconds);
}

static void *burn_and_end(void *seconds)
{
    burn(*(double *)seconds);
    return NULL;
}

static void run_crews(int rounds, double seconds)
{
    pthread_t threads[CREW];
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < CREW; i++)
            pthread_create(&threads[i], NULL, burn_and_end, &seconds);
        for (int i = 0; i < CREW; i++)
            pthread_join(threads[i], NULL);
    }
}

static void *wake_and_exec(void *program)
{
    for (int i = 0; i < 1000; i++)
        usleep(200);
    usleep(200000);
    execl(program, program, "report", NULL);
    exit(1);
}

static void report(void)
{
    struct rusage own, reaped;
    getrusage(RUSAGE_SELF, &own);
    getrusage(RUSAGE_CHILDREN, &reaped);
    long microseconds = 0;
    const struct timeval times[] = {own.ru_utime, own.ru_stime, reaped.ru_utime, reaped.ru_stime};
    for (size_t i = 0; i < sizeof times / sizeof *times; i++)
        microseconds += times[i].tv_sec * 1000000 + times[i].tv_usec;
    printf("{\"wakeups\": %ld, \"cpu_s\": %f}\n", own.ru_nvcsw, (double)microseconds / 1e6);
}

/* A worker is sampled, and then ends in the same moment as its parent. */
static void orphan_a_worker(void)
{
    int done[2], parent_gone[2];
    char byte;
    if (pipe(done) || pipe(parent_gone))
        exit(1);
    if (fork() == 0) {
        close(parent_gone[1]);
        burn(0.15);
        usleep(250000);
        close(done[1]);
        _exit((int)read(parent_gone[0], &byte, 1));
    }
    close(done[1]);
    _exit((int)read(done[0], &byte, 1));
}

/* As tini does, with a shell-like process between it and the orphans' parents. */
static void adopt_orphans(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (fork() == 0) {
        for (int i = 0; i < 3; i++) {
            if (fork() == 0)
                orphan_a_worker();
            wait(NULL);
        }
        usleep(250000);
        _exit(0);
    }
    while (wait(NULL) > 0)
        continue;
}

int main(int count, char **words)
{
    const char *job = count > 1 ? words[1] : "";
    pthread_t thread;
    if (strcmp(job, "crews") == 0 && count == 4) {
        run_crews((int)strtol(words[2], NULL, 10), strtod(words[3], NULL));
    } else if (strcmp(job, "exec") == 0) {
        pthread_create(&thread, NULL, wake_and_exec, words[0]);
        pause();
    } else if (strcmp(job, "subreaper") == 0) {
        adopt_orphans();
    } else {
        usleep(300000);
    }
    report();
}
