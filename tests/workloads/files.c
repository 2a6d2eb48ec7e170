/* Uses files in known amounts, in the ways that could mislead or be harmed by the agent's counting.
 * A case fails if a call does not behave as libc's own. */
#include <dirent.h>
#include <dlfcn.h>
#include <setjmp.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>

#include "workload.h"

static char block[4096];

static int create(const char *name)
{
    int descriptor = open(name, O_RDWR | O_CREAT | O_APPEND, 0600);
    CHECK(descriptor >= 0);
    return descriptor;
}

static void put(int descriptor, size_t length)
{
    CHECK(write(descriptor, block, length) == (ssize_t)length);
}

static void every_call(char **arguments)
{
    (void)arguments;
    int data = create("data"), copy = open("copy", O_WRONLY | O_CREAT, 0600);
    struct iovec parts[] = {{block, 40}, {block, 60}};
    put(data, 100);
    CHECK(pwrite(data, block, 100, 100) == 100 && writev(data, parts, 2) == 100);
    CHECK(pwritev(data, parts, 2, 300) == 100 && pwritev2(data, parts, 2, 400, 0) == 100);
    CHECK(fsync(data) == 0 && fdatasync(data) == 0 && lseek(data, 0, SEEK_SET) == 0);
    CHECK(read(data, block, 100) == 100 && pread(data, block, 100, 0) == 100);
    CHECK(readv(data, parts, 2) == 100 && preadv(data, parts, 2, 0) == 100);
    CHECK(preadv2(data, parts, 2, 0, 0) == 100 && pread(data, block, 100, 999) == 0);
    CHECK(sendfile(copy, data, NULL, 30) == 30);
    CHECK(copy_file_range(data, NULL, copy, NULL, 20, 0) == 20);

    FILE *buffered = fopen("buffered", "w");
    for (int i = 0; i < 256; i++)
        CHECK(fwrite(block, sizeof block, 1, buffered) == 1);
    CHECK(fclose(buffered) == 0);
}

/* One number stands for file after file. Each gets 10 bytes. */
static void reuses(char **arguments)
{
    (void)arguments;
    int number = create("close");
    put(number, 10);
    close(number);
    CHECK(write(number, block, 1) < 0 && errno == EBADF);
    put(create("fclose"), 10);
    fclose(fdopen(number, "w"));
    put(create("syscall"), 10);
    syscall(SYS_close, number);
    put(create("dup2"), 10);
    put(dup2(create("dup3"), number), 10);
    put(dup3(create("freopen"), number, 0), 10);
    FILE *stream = freopen("close_range", "w", fdopen(number, "w"));
    put(fileno(stream), 10);
#if __GLIBC_PREREQ(2, 34)
    closefrom(number);
#else
    close(number);
#endif
    CHECK(open(".", O_RDONLY) == number && read(number, block, 1) < 0 && errno == EISDIR);
    closedir(fdopendir(number));
    CHECK(create("unlinked") == number && unlink("unlinked") == 0);
    put(number, 10);
}

static NOINLINE void redirect_in_vfork(int number, int other)
{
    if (vfork() == 0) {              /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        put(dup2(other, number), 7); /* NOLINT(clang-analyzer-unix.Vfork) */
        _exit(0);
    }
}

static void children(char **arguments)
{
    (void)arguments;
    int number = create("parent");
    put(number, 100);
    redirect_in_vfork(number, create("vforked"));
    put(number, 100);
    if (in_child()) {
        put(number, 100);
        put(dup2(create("killed"), number), 9);
        raise(SIGKILL);
    }
    while (wait(NULL) > 0)
        continue;
    put(number, 100);
}

static void keeps_errno(char **arguments)
{
    (void)arguments;
    int data = create("data");
    errno = EDOM;
    for (int i = 0; i < 64; i++) {
        put(data, sizeof block);
        CHECK(pread(data, block, sizeof block, 0) == sizeof block);
    }
    CHECK(close(data) == 0 && errno == EDOM);
    FILE *memory = fmemopen(block, sizeof block, "r");
    errno = EDOM;
    CHECK(fclose(memory) == 0 && errno == EDOM);
    CHECK(read(-1, block, 1) == -1 && errno == EBADF);
    CHECK(close(1 << 30) == -1 && errno == EBADF);
    CHECK(write(open("/dev/full", O_WRONLY), block, 1) == -1 && errno == ENOSPC);
}

static void note_cleanup(void *unused)
{
    (void)unused;
    put(create("cleanup"), 5);
}

static void *read_for_ever(void *ends)
{
    pthread_cleanup_push(note_cleanup, NULL);
    CHECK(read(*(int *)ends, block, 1) < -1);
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancels(char **arguments)
{
    (void)arguments;
    int ends[2];
    CHECK(pipe(ends) == 0);
    for (int delay_us = 0; delay_us < 20000; delay_us += 10000) {
        pthread_t thread;
        void *result;
        CHECK(pthread_create(&thread, NULL, read_for_ever, ends) == 0);
        usleep(delay_us);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        CHECK(result == PTHREAD_CANCELED);
    }
}

static sigjmp_buf way_out;
static volatile sig_atomic_t jumps;

static void write_from_handler(int number)
{
    (void)number;
    int saved = errno, descriptor = create("handler");
    put(descriptor, 1);
    close(descriptor);
    if (jumps)
        siglongjmp(way_out, 1);
    errno = saved;
}

/* Signals land inside the counting, which is done anew for each descriptor. */
static void handlers(char **arguments)
{
    (void)arguments;
    struct sigaction action = {.sa_handler = write_from_handler, .sa_flags = SA_RESTART};
    CHECK(sigaction(SIGALRM, &action, NULL) == 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
    for (int i = 0; i < 20000; i++) {
        int descriptor = create("interrupted");
        put(descriptor, 1);
        close(descriptor);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    int ends[2];
    CHECK(pipe(ends) == 0);
    if (!sigsetjmp(way_out, 1)) {
        jumps = 1;
        ualarm(10000, 0);
        CHECK(read(ends[0], block, 1) < -1);
    }
    put(create("after"), 3);
}

static void *write_shared(void *descriptor)
{
    for (int i = 0; i < 20000; i++)
        put(*(int *)descriptor, 2);
    return NULL;
}

static void threads(char **arguments)
{
    (void)arguments;
    int descriptor = open("/dev/null", O_WRONLY);
    pthread_t all[4];
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&all[i], NULL, write_shared, &descriptor) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(all[i], NULL);
}

/* COUNT files of 3 bytes, each removed at once, and then a large one. */
static void many(char **arguments)
{
    for (long i = 0; i < atol(arguments[0]); i++) {
        char name[64];
        snprintf(name, sizeof name, "part-%ld.dat", i);
        int descriptor = create(name);
        put(descriptor, 3);
        CHECK(close(descriptor) == 0 && unlink(name) == 0);
    }
    int large = create("large.nc");
    CHECK(ftruncate(large, 2 * MIB) == 0);
    while (read(large, block, sizeof block) > 0)
        continue;
}

/* The table is given up for the sake of the limit. */
static void limited(char **arguments)
{
    (void)arguments;
    int data = create("data");
    put(data, 10);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){128 * MIB, 128 * MIB}) == 0);
    put(data, 1000);
    burn(0.05);
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* PATH [reopen]. Prints the CPU time of one-byte writes over that of the same through libc's own
 * function, which no preload stands in front of: the median of many short turns. */
static void write_cost(char **arguments)
{
    enum { TURNS = 1001, WRITES = 1000 };
    static double ratios[TURNS];
    ssize_t (*ways[])(int, const void *, size_t) = {write,
                                                    dlsym(dlopen("libc.so.6", RTLD_NOW), "write")};
    int descriptor = create(arguments[0]);
    for (int turn = 0; turn < TURNS; turn++) {
        double used_s[2];
        for (int step = 0; step < 2; step++) {
            int way = (turn + step) % 2;
            double start_s = now(CLOCK_THREAD_CPUTIME_ID);
            for (int i = 0; i < WRITES; i++) {
                if (arguments[1] && close(descriptor) == 0)
                    descriptor = create(arguments[0]);
                CHECK(ways[way](descriptor, block, 1) == 1);
            }
            used_s[way] = now(CLOCK_THREAD_CPUTIME_ID) - start_s;
        }
        ratios[turn] = used_s[0] / used_s[1];
    }
    qsort(ratios, TURNS, sizeof *ratios, by_value);
    printf("{\"ratio\": %f, \"call_s\": %g}\n", ratios[TURNS / 2],
           now(CLOCK_THREAD_CPUTIME_ID) / (2 * TURNS * WRITES));
}

int main(int argc, char **argv)
{
    static const struct named_case cases[] = {CASE(every_call),
                                              CASE(reuses),
                                              CASE(children),
                                              CASE(keeps_errno),
                                              CASE(cancels),
                                              CASE(handlers),
                                              CASE(threads),
                                              CASE(many),
                                              CASE(limited),
                                              CASE(write_cost),
                                              {0}};
    return run_case(cases, argc, argv);
}
