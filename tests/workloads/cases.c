/* cases: programs that behave in the ways that trip up a wrapper. */
#include "workload.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static volatile sig_atomic_t received;

static void pause_for(double seconds)
{
    struct timespec left = to_timespec(seconds);
    while (nanosleep(&left, &left) != 0) {
    }
}

static void say(const char *word)
{
    CHECK(puts(word) >= 0 && fflush(stdout) == 0);
}

static void count(int number)
{
    (void)number;
    received++;
}

/* Waits for a signal, cleans up with CPU time and memory, and says how many signals came. */
static void clean_up(char **arguments)
{
    CHECK(signal((int)strtol(arguments[0], NULL, 10), count) != SIG_ERR);
    say("ready");
    while (!received)
        pause_for(0.01);
    touch(50, MAP_PRIVATE);
    burn(0.1);
    pause_for(0.5);
    printf("received %d\n", received);
}

static void sibling_spike(char **arguments)
{
    (void)arguments;
    if (in_child()) {
        pause_for(1.5);
        CHECK(munmap(touch(200, MAP_PRIVATE), bytes(200)) == 0);
        pause_for(1.5);
        _exit(0);
    }
    touch(150, MAP_PRIVATE);
    reap_all();
}

/* Each orphan holds the pipe open, so the command ends after all of them. */
static void orphans(char **arguments)
{
    (void)arguments;
    int ends[2];
    CHECK(pipe(ends) == 0);
    for (int i = 0; i < 5; i++) {
        if (!in_child())
            continue;
        if (in_child()) {
            burn(0.2);
            double used = now(CLOCK_PROCESS_CPUTIME_ID);
            CHECK(write(ends[1], &used, sizeof used) == sizeof used);
        }
        _exit(0);
    }
    close(ends[1]);
    reap_all();
    double total = 0;
    for (double used; read(ends[0], &used, sizeof used) == sizeof used;)
        total += used;
    pause_for(0.1);
    printf("{\"cpu_s\": %f}\n", total);
}

static void large_then_exec(char **arguments)
{
    touch(200, MAP_PRIVATE);
    pause_for(0.5);
    CHECK(execvp(arguments[0], arguments) == 0);
}

static void *work(void *unused)
{
    pause_for(0.2);
    touch(100, MAP_PRIVATE);
    burn(0.3);
    pause_for(0.5);
    return unused;
}

static void leader_exits(char **arguments)
{
    (void)arguments;
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    pthread_exit(NULL);
}

static void hostile_name(char **arguments)
{
    (void)arguments;
    CHECK(prctl(PR_SET_NAME, ") Z 1\n\xff(9 9") == 0);
    work(NULL);
}

static void non_dumpable(char **arguments)
{
    (void)arguments;
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    work(NULL);
}

/* maps_and_holds MIB SECONDS: says how much of that time its calls of mmap were held up. */
static void maps_and_holds(char **arguments)
{
    touch(strtod(arguments[0], NULL), MAP_PRIVATE);
    double length_s = strtod(arguments[1], NULL), stalled_s = 0;
    for (double end_s = now(CLOCK_MONOTONIC) + length_s, start_s;
         (start_s = now(CLOCK_MONOTONIC)) < end_s; pause_for(0.0002)) {
        CHECK(munmap(touch(1.0 / 256, MAP_PRIVATE), bytes(1.0 / 256)) == 0);
        double took_s = now(CLOCK_MONOTONIC) - start_s;
        stalled_s += took_s > 0.001 ? took_s : 0;
    }
    printf("{\"stalled_percent\": %f}\n", 100 * stalled_s / length_s);
}

/* forbid kill|refuse NUMBER,NUMBER... COMMAND: runs the command without those system calls. */
static void forbid(char **arguments)
{
    unsigned action =
        strcmp(arguments[0], "kill") == 0 ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM;
    struct sock_filter rules[32] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short length = 1;
    for (char *next = arguments[1]; *next && length < 29; next += *next == ',') {
        unsigned number = (unsigned)strtoul(next, &next, 10);
        rules[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1);
        rules[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action);
    }
    rules[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    struct sock_fprog filter = {length, rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    CHECK(execvp(arguments[2], arguments + 2) == 0);
}

int main(int argc, char **argv)
{
    static const struct named_case cases[] = {
        CASE(clean_up),       CASE(sibling_spike),
        CASE(orphans),        CASE(large_then_exec),
        CASE(leader_exits),   CASE(hostile_name),
        CASE(non_dumpable),   CASE(forbid),
        CASE(maps_and_holds), {0},
    };
    return run_case(cases, argc, argv);
}
