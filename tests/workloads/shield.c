/* Calls that a signal can break, and the ways out of one. The cases print what they saw. */
#include <aio.h>
#include <dlfcn.h>
#include <linux/futex.h>
#include <netdb.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "workload.h"

enum { LARGE = 1 << 20, SMALL = 64, MS = 1000000 };

/* A wait with no time limit is ended by SIGALRM, which is handled or is what it waits for. */
enum ending { BY_ITSELF, BY_HANDLER, BY_SIGNAL };

struct call {
    const char *name;
    int result, error;
    enum ending ending;
    long arguments[7];
    const char *label; /* if not the name */
    long broken;
};

static const struct timeval a_while = {0, 1000};
static struct timeval select_limit;
static struct timespec limit, deadline;
static volatile sig_atomic_t alarms;
static int taken_signal;
static char buffer[LARGE];

static void on_alarm(int number)
{
    (void)number;
    alarms++;
}

static void set_alarms(bool on)
{
    struct timeval period = on ? a_while : (struct timeval){0};
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL) == 0);
}

static int impatient(int descriptor)
{
    CHECK(setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &a_while, sizeof a_while) == 0);
    CHECK(setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &a_while, sizeof a_while) == 0);
    return descriptor;
}

/* It has nothing to read and no room to write. */
static int stuck_socket(void)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    while (send(ends[0], buffer, 4096, MSG_DONTWAIT) > 0) {
    }
    return impatient(ends[0]);
}

static int listener(struct sockaddr_un *address, socklen_t *length)
{
    int descriptor = socket(AF_UNIX, SOCK_STREAM, 0);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    *length = sizeof *address;
    CHECK(bind(descriptor, (struct sockaddr *)address, sizeof(sa_family_t)) == 0);
    CHECK(listen(descriptor, 0) == 0);
    CHECK(getsockname(descriptor, (struct sockaddr *)address, length) == 0);
    return impatient(descriptor);
}

static void *drain(void *descriptor)
{
    static char sink[LARGE];
    while (read((int)(intptr_t)descriptor, sink, sizeof sink) > 0)
        usleep(50);
    return NULL;
}

/* Its reader gets no signal. */
static int slow_pipe(void)
{
    int ends[2];
    pthread_t reader;
    sigset_t all, old;
    sigfillset(&all);
    CHECK(pipe(ends) == 0 && pthread_sigmask(SIG_BLOCK, &all, &old) == 0);
    CHECK(pthread_create(&reader, NULL, drain, (void *)(intptr_t)ends[0]) == 0);
    CHECK(pthread_sigmask(SIG_SETMASK, &old, NULL) == 0);
    return ends[1];
}

/* SIGURG on the wall clock breaks calls on any kernel, once something has a handler for it. */
static void start_storm(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG};
    event._sigev_un._tid = getpid();
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){{0, MS / 5}, {0, MS / 5}}, NULL) == 0);
}

static NOINLINE void compute(double s)
{
    burn(s);
    __asm__ volatile("");
}

static bool behaves(const struct call *call, long (*function)(long, ...))
{
    const long *word = call->arguments;
    select_limit = a_while;
    limit = (struct timespec){0, MS};
    deadline = to_timespec(now(CLOCK_REALTIME) + 0.001);
    alarms = taken_signal = 0;
    if (call->ending)
        set_alarms(true);
    errno = 0;
    int result = (int)function(word[0], word[1], word[2], word[3], word[4], word[5], word[6]);
    bool is_right = result == call->result && (result != -1 || errno == call->error) &&
                    (call->ending != BY_HANDLER || alarms) && taken_signal != SIGURG;
    if (call->ending)
        set_alarms(false);
    return is_right;
}

/* The agent shows these only to a caller that names a version, as a linked one does. */
static void *look_up(const char *name)
{
    if (strcmp(name, "thrd_sleep") == 0)
        return dlvsym(RTLD_DEFAULT, name, "GLIBC_2.28");
    if (strcmp(name, "sem_clockwait") == 0)
        return dlvsym(RTLD_DEFAULT, name, "GLIBC_2.30");
    if (strstr(name, "v2"))
        return dlvsym(RTLD_DEFAULT, name, "GLIBC_2.26");
    return dlsym(RTLD_DEFAULT, name);
}

static void make_calls(struct call *call, size_t count, double cpu_s, double work_s)
{
    double end_s = now(CLOCK_THREAD_CPUTIME_ID) + cpu_s;
    for (int round = 0; round < 3 || now(CLOCK_THREAD_CPUTIME_ID) < end_s; round++) {
        for (size_t i = 0; i < count; i++) {
            void *function = look_up(call[i].name);
            compute(work_s);
            call[i].broken += function && !behaves(&call[i], function);
        }
    }
    for (size_t i = 0; i < count; i++)
        printf("%s\"%s\": %ld", i ? ", " : "{", call[i].label ? call[i].label : call[i].name,
               call[i].broken);
    puts("}");
}

// clang-format off
#define AT(pointer) (long)(pointer)
#define GIVES(result, name, ...) {#name, result, 0, BY_ITSELF, .arguments = {__VA_ARGS__}}
#define FAILS(error, name, ...) {#name, -1, error, BY_ITSELF, .arguments = {__VA_ARGS__}}
#define HANGS(name, ...) {#name, -1, EINTR, BY_HANDLER, .arguments = {__VA_ARGS__}}
#define DIRECT(result, error, ending, name, ...) \
    {"syscall", result, error, ending, {SYS_##name, __VA_ARGS__}, .label = "SYS_" #name}
// clang-format on

/* calls CPU_S WORK_S [storm]: works, then makes a call, for each call in turn. Counts those whose
 * result was not the known one. */
static void calls(char **arguments)
{
    sigset_t none, waited;
    sigemptyset(&none);
    sigfillset(&waited);
    if (arguments[2])
        sigdelset(&waited, SIGURG);
    CHECK(signal(SIGALRM, on_alarm) != SIG_ERR);
    struct sockaddr_un address;
    socklen_t length;
    int idle = listener(&address, &length), caller = impatient(socket(AF_UNIX, SOCK_STREAM, 0));
    listener(&address, &length);
    CHECK(connect(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)&address, length) == 0);
    int stuck = stuck_socket(), slow = slow_pipe(), epoll = epoll_create1(0), empty[2], held[2];
    int zero = open("/dev/zero", O_RDONLY), file = memfd_create("shield", 0), word = 0;
    int sink = open("/dev/null", O_WRONLY);
    CHECK(pipe(empty) == 0 && pipe(held) == 0 && write(held[1], buffer, SMALL) == SMALL);
    CHECK(ftruncate(file, 1L << 30) == 0);
    int queue = msgget(IPC_PRIVATE, 0600), counter = semget(IPC_PRIVATE, 1, 0600);
    long message[SMALL] = {1};
    while (msgsnd(queue, message, SMALL, IPC_NOWAIT) == 0) {
    }
    sem_t semaphore;
    CHECK(queue >= 0 && counter >= 0 && sem_init(&semaphore, 0, 0) == 0);
    struct sembuf take = {0, -1, 0};
    struct aiocb request = {.aio_fildes = empty[0], .aio_buf = buffer, .aio_nbytes = 1};
    const void *requests[] = {&request}, *no_lookups[] = {NULL}, *no_mask[] = {&none, (void *)8};
    CHECK(aio_read(&request) == 0);
    struct iovec large = {buffer, LARGE}, small = {buffer, SMALL};
    struct mmsghdr packet = {.msg_hdr = {.msg_iov = &small, .msg_iovlen = 1}};
    long data = AT(buffer), wait = AT(&limit), mask = AT(&none), from = 0, to = 1 << 29;
    struct call all[] = {
        GIVES(0, poll, 0, 0, 1),
        GIVES(0, __poll, 0, 0, 1),
        GIVES(0, __poll_chk, 0, 0, 1, 0),
        GIVES(0, ppoll, 0, 0, wait, mask),
        GIVES(0, __ppoll_chk, 0, 0, wait, 0, 0),
        GIVES(0, select, 0, 0, 0, 0, AT(&select_limit)),
        GIVES(0, __select, 0, 0, 0, 0, AT(&select_limit)),
        GIVES(0, pselect, 0, 0, 0, 0, wait, mask),
        GIVES(0, epoll_wait, epoll, data, 1, 1),
        GIVES(0, epoll_pwait, epoll, data, 1, 1, mask),
        GIVES(0, nanosleep, wait),
        GIVES(0, __nanosleep, wait),
        GIVES(0, clock_nanosleep, CLOCK_MONOTONIC, 0, wait),
        GIVES(0, usleep, 1000),
        GIVES(0, thrd_sleep, wait),
        GIVES(0, sleep, 0),
        FAILS(EINVAL, epoll_pwait2, epoll, data, 0, wait, mask),
        HANGS(pause, 0),
        HANGS(sigsuspend, mask),
        HANGS(__sigsuspend, mask),
        HANGS(sigpause, 0),
        HANGS(__sigpause, SIGALRM, true),
        HANGS(__xpg_sigpause, SIGALRM),
        FAILS(EAGAIN, sigtimedwait, AT(&waited), 0, wait),
        {"sigwaitinfo", SIGALRM, 0, BY_SIGNAL, .arguments = {AT(&waited), data}},
        {"sigwait", 0, 0, BY_SIGNAL, .arguments = {AT(&waited), AT(&taken_signal)}},
        FAILS(EBADF, signalfd, 999, mask, 0),
        HANGS(msgrcv, queue, data, SMALL, 2, 0),
        HANGS(msgsnd, queue, AT(message), SMALL, 0),
        HANGS(semop, counter, AT(&take), 1),
        FAILS(EAGAIN, semtimedop, counter, AT(&take), 1, wait),
        FAILS(ETIMEDOUT, sem_timedwait, AT(&semaphore), AT(&deadline)),
        FAILS(ETIMEDOUT, sem_clockwait, AT(&semaphore), CLOCK_REALTIME, AT(&deadline)),
        FAILS(EAGAIN, aio_suspend, AT(requests), 1, wait),
        FAILS(EAGAIN, aio_suspend64, AT(requests), 1, wait),
        GIVES(EAI_ALLDONE, gai_suspend, AT(no_lookups), 1, wait),
        FAILS(EAGAIN, accept, idle),
        FAILS(EAGAIN, accept4, idle),
        FAILS(EAGAIN, connect, caller, AT(&address), length),
        FAILS(EAGAIN, __connect, caller, AT(&address), length),
        FAILS(EAGAIN, recv, stuck, data, SMALL),
        FAILS(EAGAIN, __recv_chk, stuck, data, SMALL, LARGE),
        FAILS(EAGAIN, recvfrom, stuck, data, SMALL),
        FAILS(EAGAIN, __recvfrom_chk, stuck, data, SMALL, LARGE),
        FAILS(EAGAIN, recvmsg, stuck, AT(&packet)),
        FAILS(EAGAIN, recvmmsg, stuck, AT(&packet), 1),
        FAILS(EAGAIN, send, stuck, data, SMALL),
        FAILS(EAGAIN, __send, stuck, data, SMALL),
        FAILS(EAGAIN, sendto, stuck, data, SMALL),
        FAILS(EAGAIN, sendmsg, stuck, AT(&packet)),
        FAILS(EAGAIN, sendmmsg, stuck, AT(&packet), 1),
        FAILS(EAGAIN, read, stuck, data, SMALL),
        FAILS(EAGAIN, __read, stuck, data, SMALL),
        FAILS(EAGAIN, __read_chk, stuck, data, SMALL, LARGE),
        FAILS(EAGAIN, readv, stuck, AT(&small), 1),
        FAILS(EAGAIN, preadv2, stuck, AT(&small), 1, -1),
        FAILS(EAGAIN, preadv64v2, stuck, AT(&small), 1, -1),
        GIVES(LARGE, pread, zero, data, LARGE),
        GIVES(LARGE, pread64, zero, data, LARGE),
        GIVES(LARGE, __pread64, zero, data, LARGE),
        GIVES(LARGE, __pread_chk, zero, data, LARGE, 0, LARGE),
        GIVES(LARGE, __pread64_chk, zero, data, LARGE, 0, LARGE),
        GIVES(LARGE, preadv, zero, AT(&large), 1),
        GIVES(LARGE, preadv64, zero, AT(&large), 1),
        GIVES(LARGE, write, slow, data, LARGE),
        FAILS(EAGAIN, __write, stuck, data, SMALL),
        GIVES(LARGE, writev, slow, AT(&large), 1),
        FAILS(EAGAIN, pwritev2, stuck, AT(&small), 1, -1),
        FAILS(EAGAIN, pwritev64v2, stuck, AT(&small), 1, -1),
        GIVES(SMALL, pwrite, file, data, SMALL),
        GIVES(SMALL, pwrite64, file, data, SMALL),
        GIVES(SMALL, __pwrite64, file, data, SMALL),
        GIVES(SMALL, pwritev, file, AT(&small), 1),
        GIVES(SMALL, pwritev64, file, AT(&small), 1),
        GIVES(LARGE / 4, sendfile, sink, file, 0, LARGE / 4),
        GIVES(LARGE / 4, sendfile64, sink, file, 0, LARGE / 4),
        FAILS(EAGAIN, splice, stuck, 0, held[1], 0, SMALL),
        GIVES(SMALL, tee, held[0], slow, SMALL),
        GIVES(SMALL, vmsplice, slow, AT(&small), 1),
        GIVES(SMALL, copy_file_range, file, AT(&from), file, AT(&to), SMALL),
        GIVES(LARGE / 16, getrandom, data, LARGE / 16),
        GIVES(0, fallocate, file, 0, 0, LARGE),
        GIVES(0, fallocate64, file, 0, 0, LARGE),
        GIVES(0, posix_fallocate, file, 0, LARGE),
        GIVES(0, posix_fallocate64, file, 0, LARGE),
        GIVES(0, ioctl, stuck, FIONREAD, data),
        FAILS(ENOTTY, tcdrain, file),
        FAILS(ENOTTY, tcsendbreak, file),
        DIRECT(0, 0, BY_ITSELF, nanosleep, wait),
        DIRECT(0, 0, BY_ITSELF, ppoll, 0, 0, wait, mask, 8),
        DIRECT(0, 0, BY_ITSELF, pselect6, 0, 0, 0, 0, wait, AT(no_mask)),
        DIRECT(0, 0, BY_ITSELF, epoll_pwait, epoll, data, 1, 1, mask, 8),
        DIRECT(-1, ETIMEDOUT, BY_ITSELF, futex, AT(&word), FUTEX_WAIT, 0, wait),
        DIRECT(-1, EAGAIN, BY_ITSELF, rt_sigtimedwait, AT(&waited), 0, wait, 8),
        DIRECT(-1, EINTR, BY_HANDLER, rt_sigsuspend, mask, 8),
    };
    /* Linux has it from 5.11. */
    for (struct call *call = all; call < all + sizeof all / sizeof *all; call++)
        if (strcmp(call->name, "epoll_pwait2") == 0 && syscall(441, epoll, data, 0, 0, 0, 8) < 0)
            call->error = errno;
    if (arguments[2])
        start_storm();
    make_calls(all, sizeof all / sizeof *all, atof(arguments[0]), atof(arguments[1]));
    CHECK(msgctl(queue, IPC_RMID, NULL) == 0 && semctl(counter, 0, IPC_RMID) == 0);
}

static jmp_buf way_out;

/* NOLINTBEGIN(bugprone-signal-handler): the signal comes only while the program waits */
static void print_mask(const char *place)
{
    sigset_t mask;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0);
    printf("%s: %d\n", place, sigismember(&mask, SIGURG));
}

#define WORKER(name)                \
    static NOINLINE void name(void) \
    {                               \
        print_mask(#name);          \
        compute(0.1);               \
        __asm__ volatile("");       \
    }
WORKER(in_handler)
WORKER(after_jump)
WORKER(in_cleanup)
WORKER(in_forked_child)
WORKER(after_system)

static void jump_out(int number)
{
    (void)number;
    in_handler();
    _longjmp(way_out, 1);
}
/* NOLINTEND(bugprone-signal-handler) */

static void clean_up(void *unused)
{
    (void)unused;
    in_cleanup();
}

static void *wait_for_ever(void *unused)
{
    pthread_cleanup_push(clean_up, NULL);
    pause();
    pthread_cleanup_pop(false);
    return unused;
}

/* Each worker follows another way out of a call, and uses 0.1 s. */
static void ways_out(char **arguments)
{
    (void)arguments;
    CHECK(signal(SIGALRM, jump_out) != SIG_ERR);
    if (_setjmp(way_out) == 0) {
        ualarm(50000, 0);
        pause();
    }
    after_jump();
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, wait_for_ever, NULL) == 0 && usleep(50000) == 0);
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0 && fflush(stdout) == 0);
    if (in_child()) {
        in_forked_child();
        exit(0);
    }
    reap_all();
    CHECK(system("grep SigBlk /proc/self/status") == 0);
    after_system();
}

/* Prints the share of its CPU time that it spent in `read`. */
static void reads(char **arguments)
{
    int zero = open("/dev/zero", O_RDONLY);
    double reading_s = 0;
    while (now(CLOCK_THREAD_CPUTIME_ID) < atof(arguments[0])) {
        double start_s = now(CLOCK_THREAD_CPUTIME_ID);
        while (now(CLOCK_THREAD_CPUTIME_ID) < start_s + 0.02)
            CHECK(read(zero, buffer, LARGE) == LARGE);
        reading_s += now(CLOCK_THREAD_CPUTIME_ID) - start_s;
        compute(0.03);
    }
    printf("%f\n", reading_s / now(CLOCK_THREAD_CPUTIME_ID));
    CHECK(poll(NULL, 0, 300) == 0);
}

/* It gets the signals that are sent to it, and no other. */
static void reads_signals(char **arguments)
{
    (void)arguments;
    sigset_t all;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    int descriptor = signalfd(-1, &all, SFD_NONBLOCK);
    struct signalfd_siginfo info;
    while (now(CLOCK_THREAD_CPUTIME_ID) < 0.05)
        CHECK(read(descriptor, &info, sizeof info) < 0 && errno == EAGAIN);
    CHECK(raise(SIGURG) == 0 && read(descriptor, &info, sizeof info) > 0);
    CHECK(info.ssi_signo == SIGURG);
}

int main(int argc, char **argv)
{
    static const struct named_case cases[] = {
        CASE(calls), CASE(ways_out), CASE(reads), CASE(reads_signals), {0}};
    return run_case(cases, argc, argv);
}
