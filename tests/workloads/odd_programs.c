/* odd_programs SEED WORK_MS: acts out the program that the seed stands for, made of operations on
 * signals, masks, stacks, memory, limits and exec. It prints all that it can see of itself, which
 * depends on the seed alone, and works for WORK_MS after each operation so that samples come.
 *
 * To add an operation, write its function and give it a row in `operations`. */
#include "workload.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <setjmp.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define ONE_OF(...) ((const long[]){__VA_ARGS__}[draw(COUNT(((const long[]){__VA_ARGS__})))])
#define SAY(...) dprintf(STDOUT_FILENO, __VA_ARGS__)

enum { STEPS = 28, DEEPEST = 3, PAGE_BYTES = 4096, AREAS = 3, STACK_BYTES = 1 << 20 };

static uint64_t random_state;
static int steps_left = STEPS, depth, handlers_running, on_borrowed_stack;
static char *program, *work_ms;
static char areas[AREAS][STACK_BYTES];

static void some_steps(void);

static unsigned draw(unsigned bound)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(random_state >> 33) % bound;
}

/* Also checks that errno and the stack are left alone. */
static NOINLINE void work(void)
{
    volatile long pattern[1000];
    for (size_t i = 0; i < COUNT(pattern); i++)
        pattern[i] = (long)i;
    double seconds = strtod(work_ms, NULL) / 1000;
    errno = EDOM;
    burn(seconds);
    CHECK(errno == EDOM);
    for (size_t i = 0; i < COUNT(pattern); i++)
        CHECK(pattern[i] == (long)i);
}

static unsigned long bits(const sigset_t *set)
{
    return *(const unsigned long *)set;
}

static int area_of(const void *address)
{
    uintptr_t offset = (uintptr_t)address - (uintptr_t)areas;
    return offset < sizeof areas ? (int)(offset / STACK_BYTES) : -1;
}

static void describe(void)
{
    sigset_t mask, pending;
    stack_t stack;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && sigpending(&pending) == 0 &&
          sigaltstack(NULL, &stack) == 0);
    /* Whether it is kept depends on what the other threads are doing as the child ends. */
    sigdelset(&pending, SIGCHLD);
    SAY("  mask %lx pending %lx stack %d %zu %x\n", bits(&mask), bits(&pending),
        area_of(stack.ss_sp), stack.ss_size, stack.ss_flags);
}

/* Signals and masks */

static int some_signal(void)
{
    return (int)ONE_OF(SIGUSR1, SIGUSR2, SIGWINCH, SIGRTMIN + 1);
}

static sigset_t some_mask(void)
{
    sigset_t set;
    bool is_full = draw(2);
    is_full ? sigfillset(&set) : sigemptyset(&set);
    for (unsigned left = draw(3); left; left--) {
        int number = some_signal();
        is_full ? sigdelset(&set, number) : sigaddset(&set, number);
    }
    if (!is_full && draw(30) == 0)
        sigaddset(&set, SIGURG);
    return set;
}

#ifdef __aarch64__
#define STACK_POINTER sp
#else
#define STACK_POINTER gregs[REG_RSP]
#endif

static void on_signal(int number, siginfo_t *info, void *untyped)
{
    const ucontext_t *context = untyped;
    const char *here = __builtin_frame_address(0);
    uintptr_t below = (uintptr_t)context->uc_mcontext.STACK_POINTER - (uintptr_t)here;
    SAY("handler %d %d area %d %s\n", number, info->si_code, area_of(here),
        area_of(here) < 0 && below > 32 << 10 ? "astray" : "");
    describe();
    handlers_running++;
    some_steps();
    handlers_running--;
}

static void on_plain_signal(int number)
{
    SAY("plain handler %d\n", number);
}

static const char *name_of(sighandler_t handler)
{
    if (handler == SIG_DFL || handler == SIG_IGN)
        return handler == SIG_DFL ? "default" : "ignored";
    return handler == on_plain_signal             ? "plain"
           : (void *)handler == (void *)on_signal ? "full"
                                                  : "unknown";
}

static void describe_action(int number)
{
    const int shown = SA_ONSTACK | SA_NODEFER | SA_RESTART | SA_SIGINFO;
    struct sigaction action;
    CHECK(sigaction(number, NULL, &action) == 0);
    SAY("  action %d %s %x %lx\n", number, name_of(action.sa_handler), action.sa_flags & shown,
        bits(&action.sa_mask));
}

static void handle(int number)
{
    struct sigaction action = {.sa_sigaction = on_signal, .sa_mask = some_mask()};
    action.sa_flags =
        SA_SIGINFO | (int)ONE_OF(0, SA_ONSTACK, SA_ONSTACK, SA_ONSTACK | SA_NODEFER, SA_RESTART);
    describe_action(number);
    CHECK(sigaction(number, &action, NULL) == 0);
    describe_action(number);
}

static void set_action(void)
{
    int number = some_signal();
    if (draw(4))
        handle(number);
    else
        SAY("  was %s\n", name_of(signal(number, draw(2) ? on_plain_signal : SIG_IGN)));
}

static void change_mask(void)
{
    sigset_t set = some_mask(), old = {{0}};
    int how = (int)ONE_OF(SIG_BLOCK, SIG_UNBLOCK, SIG_SETMASK), way = (int)draw(4);
    if (way == 0)
        old = (sigset_t){{(unsigned)(how == SIG_BLOCK ? sigblock : sigsetmask)((int)bits(&set))}};
    else if (way == 1)
        CHECK(syscall(SYS_rt_sigprocmask, how, &set, &old, sizeof(long)) == 0);
    else
        CHECK((way == 2 ? sigprocmask : pthread_sigmask)(how, &set, &old) == 0);
    SAY("  was %lx\n", bits(&old));
}

static void send_signal(void)
{
    SAY("  %d\n", raise(some_signal()));
}

static void send_together(void)
{
    sigset_t all, old;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_BLOCK, &all, &old) == 0);
    for (int i = 0; i < 3; i++)
        send_signal();
    CHECK(sigprocmask(SIG_SETMASK, &old, NULL) == 0);
}

static void use_urgent_signal(void)
{
    /* A known limit: a mask that was saved before SIGURG's first use comes back without it. */
    if (depth)
        return;
    unsigned way = draw(6);
    describe_action(SIGURG);
    if (way == 0)
        handle(SIGURG);
    else if (way < 3)
        SAY("  was %s\n", name_of(signal(SIGURG, way == 1 ? SIG_IGN : SIG_DFL)));
    else
        SAY("  %d\n", raise(SIGURG));
}

static void on_alarm(int number)
{
    static volatile double product = 1.5;
    product = product / number + 1;
}

/* Signals that come at any moment, a sample's too, must leave every register as it was. */
static void compute_under_alarms(void)
{
    sigset_t alarm, old;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_ONSTACK},
                    NULL) == 0);
    CHECK(sigprocmask(SIG_UNBLOCK, &alarm, &old) == 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    double sum = 0;
    for (int i = 1; i < 500000; i++)
        sum += 1.0 / i;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    signal(SIGALRM, SIG_IGN); /* discards one that is waiting for another thread */
    CHECK(sigprocmask(SIG_SETMASK, &old, NULL) == 0);
    SAY("  %a\n", sum);
}

static void wait_briefly(void)
{
    const struct timespec brief = {0, 1000};
    sigset_t set = some_mask();
    unsigned way = draw(3);
    int result = way == 0   ? ppoll(NULL, 0, &brief, &set)
                 : way == 1 ? sigtimedwait(&set, NULL, &brief)
                            : nanosleep(&brief, NULL);
    SAY("  %d %d\n", result, result < 0 ? errno : 0);
}

/* Stacks */

static void set_signal_stack(void)
{
    /* Linux undoes such a change when the handler returns; and two threads must not share one. */
    if (handlers_running || on_borrowed_stack)
        return;
    stack_t stack = {.ss_sp = areas[draw(AREAS)]};
    stack.ss_flags = (int)ONE_OF(0, 0, 0, 0, SS_DISABLE, 12345);
    stack.ss_size = (size_t)ONE_OF(STACK_BYTES, STACK_BYTES, STACK_BYTES / 2, 100);
    int result = draw(4) ? sigaltstack(&stack, NULL) : (int)syscall(SYS_sigaltstack, &stack, NULL);
    SAY("  %d %d\n", result, result ? errno : 0);
}

static void reuse_signal_stack(void)
{
    static char stack[64 << 10];
    stack_t old;
    if (sigaltstack(&(stack_t){stack, 0, sizeof stack}, &old) != 0)
        return;
    memset(stack, 7, sizeof stack);
    work();
    CHECK(memcmp(stack, stack + 1, sizeof stack - 1) == 0 && sigaltstack(&old, NULL) == 0);
}

static void jump_back(void)
{
    sigjmp_buf before;
    if (sigsetjmp(before, 1))
        return;
    some_steps();
    siglongjmp(before, 1);
}

static sigjmp_buf before_fault;

static void on_fault(int number)
{
    SAY("fault %d area %d\n", number, area_of(__builtin_frame_address(0)));
    siglongjmp(before_fault, 1);
}

static void recover_from_fault(void)
{
    static const char constant = 1;
    volatile char *volatile target = (volatile char *)&constant;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK}, NULL);
    if (!sigsetjmp(before_fault, 1) && sigrelse(SIGSEGV) == 0)
        *target = 0;
    signal(SIGSEGV, SIG_DFL);
}

/* Its stack is carved out of the thread's, below a guard page. */
static void run_coroutine(void)
{
    enum { BYTES = 192 << 10 };
    char memory[BYTES + 2 * PAGE_BYTES];
    char *guard = memory + BYTES + PAGE_BYTES - (uintptr_t)memory % PAGE_BYTES;
    if (handlers_running || on_borrowed_stack)
        return;
    ucontext_t home, other;
    CHECK(getcontext(&other) == 0 && mprotect(guard, PAGE_BYTES, PROT_NONE) == 0);
    other.uc_sigmask = some_mask();
    other.uc_stack = (stack_t){memory, 0, BYTES};
    other.uc_link = &home;
    makecontext(&other, some_steps, 0);
    on_borrowed_stack++;
    CHECK(swapcontext(&home, &other) == 0 &&
          mprotect(guard, PAGE_BYTES, PROT_READ | PROT_WRITE) == 0);
    on_borrowed_stack--;
    SAY("  context %lx\n", bits(&other.uc_sigmask));
}

static void *in_thread(void *unused)
{
    describe();
    some_steps();
    return unused;
}

static void run_thread(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t mask = some_mask();
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (draw(3) == 0)
        pthread_attr_setsigmask_np(&attributes, &mask);
    CHECK(pthread_create(&thread, &attributes, in_thread, NULL) == 0 &&
          pthread_join(thread, NULL) == 0);
    pthread_attr_destroy(&attributes);
}

/* Memory. What is held stays across steps, so that other threads, handlers and forks change it. */

enum { SLOTS = 3 };

static struct held {
    unsigned char *start;
    size_t length;
} blocks[SLOTS], mappings[SLOTS];
static size_t break_bytes;

static size_t some_length(void)
{
    return (size_t)ONE_OF(1, 24, 1000, 40000, 200000, 600000, MIB, 2 * MIB);
}

static size_t some_pages(void)
{
    return (size_t)getpagesize() * (1 + some_length() / (size_t)getpagesize());
}

/* Fills it if it is new, and otherwise shows that its contents have lasted. */
static void hold(struct held *held, void *start, size_t length)
{
    bool failed = !start || start == MAP_FAILED;
    int error = errno;
    size_t kept = failed || held->length < length ? held->length : length;
    if (!failed)
        *held = (struct held){start, length};
    SAY("  %s, errno %d, ends with %d\n", failed ? "refused" : "held", error,
        kept ? held->start[kept - 1] : -1);
    if (!failed)
        memset(start, (int)draw(256), length);
}

static void allocate(void)
{
    struct held *block = &blocks[draw(SLOTS)];
    size_t length = draw(10) ? some_length() : SIZE_MAX / 4, alignment = (size_t)32 << draw(8);
    unsigned way = draw(6);
    void *start = NULL;
    errno = EDOM;
    if (way > 1) {
        free(block->start);
        *block = (struct held){0};
    }
    if (way < 2)
        start = way ? realloc(block->start, length) : reallocarray(block->start, 1, length);
    else if (way < 4)
        start = way == 2 ? malloc(length) : calloc(length, 1);
    else if (way == 4)
        start = draw(2) ? memalign(alignment, length) : aligned_alloc(alignment, length);
    else
        errno = posix_memalign(&start, alignment, length);
    CHECK(way < 4 || (uintptr_t)start % alignment == 0);
    hold(block, start, length);
}

/* Enough small blocks for some to be sampled. */
static void churn(void)
{
    void *volatile small[64] = {0};
    errno = EDOM;
    for (size_t i = 0; i < 4000; i++) {
        free(small[i % COUNT(small)]);
        small[i % COUNT(small)] = malloc(1 + i % 2000);
    }
    for (size_t i = 0; i < COUNT(small); i++)
        free(small[i]);
    SAY("  errno %d\n", errno);
}

static void map(void)
{
    struct held *mapping = &mappings[draw(SLOTS)];
    size_t length = draw(10) ? some_pages() : SIZE_MAX / 4;
    int flags = MAP_ANONYMOUS | MAP_PRIVATE;
    errno = EDOM;
    if (mapping->start && draw(2)) {
        hold(mapping, mremap(mapping->start, mapping->length, length, MREMAP_MAYMOVE), length);
        return;
    }
    if (mapping->start)
        CHECK(munmap(mapping->start, mapping->length) == 0);
    *mapping = (struct held){0};
    hold(mapping,
         draw(4) ? mmap(NULL, length, PROT_READ | PROT_WRITE, flags, -1, 0)
                 : (void *)syscall(SYS_mmap, NULL, length, PROT_READ | PROT_WRITE, flags, -1, 0),
         length);
}

/* Takes a page off either end, or maps another over one in the middle. */
static void cut_mapping(void)
{
    struct held *mapping = &mappings[draw(SLOTS)];
    size_t page = (size_t)getpagesize();
    unsigned way = draw(3);
    if (mapping->length < 3 * page)
        return;
    errno = EDOM;
    if (way == 0) {
        CHECK(mmap(mapping->start + page, page, PROT_READ | PROT_WRITE,
                   MAP_ANONYMOUS | MAP_PRIVATE | MAP_FIXED, -1, 0) == mapping->start + page);
    } else {
        mapping->length -= page;
        CHECK(munmap(mapping->start + (way == 1 ? mapping->length : 0), page) == 0);
        mapping->start += way == 1 ? 0 : page;
    }
    hold(mapping, mapping->start, mapping->length);
}

/* The break goes back only if malloc has not moved it meanwhile. */
static void move_break(void)
{
    size_t length = some_pages();
    char *start = sbrk(0);
    errno = EDOM;
    CHECK(draw(2) ? sbrk((intptr_t)length) == start : brk(start + length) == 0);
    CHECK(errno == EDOM);
    memset(start, 1, length);
    break_bytes += length;
    some_steps();
    if (sbrk(0) == start + length) {
        CHECK(sbrk(-(intptr_t)length) == start + length);
        break_bytes -= length;
    }
}

static size_t held_bytes(void)
{
    struct mallinfo heap = mallinfo();
    size_t total = (size_t)heap.arena + (size_t)heap.hblkhd + break_bytes;
    for (int i = 0; i < SLOTS; i++)
        total += mappings[i].length;
    return total;
}

/* Limits */

static void set_soft_limit(int resource, rlim_t value)
{
    struct rlimit limit;
    CHECK(getrlimit(resource, &limit) == 0);
    limit.rlim_cur = value < limit.rlim_max ? value : limit.rlim_max;
    CHECK((draw(2) ? setrlimit(resource, &limit) : prlimit(0, resource, &limit, NULL)) == 0);
}

static void limit_memory(void)
{
    set_soft_limit((int)ONE_OF(RLIMIT_AS, RLIMIT_AS, RLIMIT_DATA),
                   (rlim_t)ONE_OF(48, 100, 200, 300, 400) * MIB);
}

/* Takes all but 2% of the address space that is left, and what this program itself may need. */
static void fill_address_space(void)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_AS, &limit) == 0);
    if (limit.rlim_cur > 1024 * MIB)
        return;
    size_t length = limit.rlim_cur - limit.rlim_cur / 50 - 11 * MIB - held_bytes();
    void *memory = mmap(NULL, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    SAY("  %s\n", memory == MAP_FAILED ? "refused" : "mapped");
    if (memory != MAP_FAILED)
        munmap(memory, length);
}

/* The limit counts the user's other processes too, so only none and plenty have a sure result. */
static void limit_signals(void)
{
    timer_t timer;
    set_soft_limit(RLIMIT_SIGPENDING, (rlim_t)ONE_OF(0, 4000, 4000, 4000));
    SAY("  %d\n", timer_create(CLOCK_MONOTONIC, NULL, &timer));
}

static void install_filter(void)
{
    unsigned forbidden =
        (unsigned)ONE_OF(SYS_timer_settime, SYS_timer_delete, SYS_process_vm_readv, SYS_readlinkat,
                         SYS_faccessat, SYS_getrusage, SYS_clock_getres);
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, forbidden, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {COUNT(rules), rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    unsigned way = draw(4);
    if (way == 0)
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    if (way == 1)
        CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) ==
              0);
}

/* Other programs */

static void await(pid_t pid)
{
    int status;
    CHECK(waitpid(pid, &status, 0) == pid);
    SAY("  status %x\n", status);
}

static void run_fork(void)
{
    pid_t pid = fork();
    if (pid == 0) {
        some_steps();
        _exit(3);
    }
    steps_left--;
    await(pid);
}

static void start_program(void)
{
    char seed[32], steps[32], command[4200];
    unsigned way = draw(depth ? 3 : 4);
    snprintf(seed, sizeof seed, "%u", draw(1U << 30));
    snprintf(steps, sizeof steps, "%d", way == 3 ? steps_left : 1);
    snprintf(command, sizeof command, "exec '%s' %s %s %s", program, seed, work_ms, steps);
    char *words[] = {program, seed, work_ms, steps, NULL};
    pid_t pid = 0;
    if (way == 0) {
        SAY("  status %x\n", system(command)); /* NOLINT(cert-env33-c) */
        return;
    }
    if (way == 1)
        CHECK(posix_spawn(&pid, program, NULL, NULL, words, environ) == 0);
    else if (way == 3 ||
             (pid = vfork()) == 0) /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        _exit(execv(program, words));
    await(pid);
}

static void fail_to_exec(void)
{
    int result = execlp("no-such-program", "no-such-program", (char *)NULL);
    SAY("  %d %d\n", result, errno);
}

static void keep_loader_error(void)
{
    SAY("  %s\n", dlerror() ? "an earlier error" : "no error");
    CHECK(!dlsym(RTLD_DEFAULT, "no_such_function"));
    some_steps();
    SAY("  %s\n", dlerror() ? "kept" : "gone");
}

// clang-format off
#define OPERATION(name, weight) {#name, name, weight}
static const struct operation {
    const char *name;
    void (*run)(void);
    unsigned weight;
} operations[] = {
    OPERATION(set_action, 8),
    OPERATION(change_mask, 12),
    OPERATION(send_signal, 10),
    OPERATION(send_together, 4),
    OPERATION(use_urgent_signal, 2),
    OPERATION(compute_under_alarms, 2),
    OPERATION(wait_briefly, 8),
    OPERATION(set_signal_stack, 8),
    OPERATION(reuse_signal_stack, 3),
    OPERATION(jump_back, 4),
    OPERATION(recover_from_fault, 3),
    OPERATION(run_coroutine, 5),
    OPERATION(run_thread, 5),
    OPERATION(allocate, 8),
    OPERATION(churn, 3),
    OPERATION(map, 6),
    OPERATION(cut_mapping, 3),
    OPERATION(move_break, 2),
    OPERATION(limit_memory, 2),
    OPERATION(fill_address_space, 4),
    OPERATION(limit_signals, 1),
    OPERATION(install_filter, 2),
    OPERATION(run_fork, 3),
    OPERATION(start_program, 5),
    OPERATION(fail_to_exec, 2),
    OPERATION(keep_loader_error, 2),
};
// clang-format on

static void step(void)
{
    unsigned total = 0;
    for (size_t i = 0; i < COUNT(operations); i++)
        total += operations[i].weight;
    const struct operation *operation = operations;
    for (unsigned drawn = draw(total); drawn >= operation->weight; operation++)
        drawn -= operation->weight;
    steps_left--;
    SAY("%d %s\n", depth, operation->name);
    operation->run();
    work();
    describe();
}

static void some_steps(void)
{
    depth++;
    for (unsigned left = 1 + draw(3); left && steps_left > 0 && depth <= DEEPEST; left--)
        step();
    depth--;
}

int main(int argc, char **argv)
{
    SAY("start, errno %d, %s\n", errno, dlerror() ? "an error" : "no error");
    CHECK(argc >= 3);
    program = argv[0];
    random_state = strtoull(argv[1], NULL, 10) * 0x9e3779b97f4a7c15U;
    work_ms = argv[2];
    if (argc > 3)
        steps_left = (int)strtol(argv[3], NULL, 10);
    describe();
    describe_action(SIGURG);
    /* An arena for each thread would fill a limit on memory. */
    mallopt(M_ARENA_MAX, 1);
    for (int i = 0; i < 4; i++)
        handle(i < 3 ? (int[]){SIGUSR1, SIGUSR2, SIGWINCH}[i] : SIGRTMIN + 1);
    while (steps_left > 0)
        step();
    return (int)draw(4);
}
