/* blocks CASE: makes and ends blocks in known ways, few of them touched. Each line on stderr is the
 * name, address and length of one that it still holds at the end. */
#include <dlfcn.h>
#include <malloc.h>
#include <sys/syscall.h>

#include "workload.h"

static void *volatile last;

static void *hold(const char *name, void *block, size_t length)
{
    CHECK(block && block != MAP_FAILED);
    fprintf(stderr, "%s %zu %zu\n", name, (size_t)block, length);
    return block;
}

static char *map(void *at, size_t length, int flags)
{
    char *mapping = mmap(at, length, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);
    CHECK(mapping != MAP_FAILED);
    return mapping;
}

static void family(void)
{
    volatile size_t too_much = SIZE_MAX / 2;
    void *aligned;
    hold("malloc", malloc(2 * MIB + 1), 2 * MIB + 1);
    hold("calloc", calloc(3, MIB), 3 * MIB);
    hold("realloc", realloc(last = malloc(2 * MIB), 4 * MIB), 4 * MIB);
    hold("memalign", memalign(64, 5 * MIB), 5 * MIB);
    hold("aligned_alloc", aligned_alloc(4096, 6 * MIB), 6 * MIB);
    hold("valloc", valloc(7 * MIB), 7 * MIB);
    CHECK(posix_memalign(&aligned, 256, 8 * MIB) == 0);
    hold("posix_memalign", aligned, 8 * MIB);
    hold("pvalloc", pvalloc(9 * MIB), 9 * MIB);
    void *(*resize)(void *, size_t, size_t) = dlsym(RTLD_DEFAULT, "reallocarray");
    hold("reallocarray", resize(NULL, 10, MIB), 10 * MIB);
    free(last = malloc(11 * MIB));
    free(last = realloc(last = malloc(12 * MIB), 13 * MIB));
    last = hold("unmoved", malloc(14 * MIB), 14 * MIB);
    CHECK(!realloc(last, too_much) && !resize(last, too_much, 4) && errno == ENOMEM);
}

static void mappings(void)
{
    char *cut = map(NULL, 8 * MIB, MAP_PRIVATE);
    char *covered = map(NULL, 4 * MIB, MAP_PRIVATE);
    hold("grown", mremap(map(NULL, 2 * MIB, MAP_PRIVATE), 2 * MIB, 64 * MIB, MREMAP_MAYMOVE),
         64 * MIB);
    char *small = map(NULL, 1 << 16, MAP_PRIVATE);
    hold("from_small", mremap(small, 1 << 16, 3 * MIB, MREMAP_MAYMOVE), 3 * MIB);
    hold("shrunk", mremap(map(NULL, 9 * MIB, MAP_PRIVATE), 9 * MIB, 5 * MIB, 0), 5 * MIB);
    CHECK(munmap(map(NULL, 6 * MIB, MAP_PRIVATE), 6 * MIB) == 0);
    CHECK(mremap(map(NULL, 2 * MIB, MAP_SHARED), 2 * MIB, 4 * MIB, MREMAP_MAYMOVE) != MAP_FAILED);
    map(covered, MIB, MAP_SHARED | MAP_FIXED);
    hold("uncovered", covered + MIB, 3 * MIB);
    CHECK(munmap(cut + 1, MIB) != 0 && munmap(cut + 2 * MIB, MIB) == 0);
    hold("below", cut, 2 * MIB);
    hold("above", cut + 3 * MIB, 5 * MIB);
    char *start = sbrk(7 * MIB);
    CHECK(brk(start + 4 * MIB) == 0 && sbrk(-(intptr_t)MIB) != (void *)-1);
    hold("break", start, 3 * MIB);
}

/* As Open MPI and UCX look for what to patch. */
static void patchable(void)
{
    static const char *const names[] = {"mmap", "munmap", "mremap", "brk", "sbrk"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        Dl_info info;
        CHECK(dladdr(dlsym(RTLD_DEFAULT, names[i]), &info) && strstr(info.dli_fname, "/libc"));
    }
}

static NOINLINE void churn(size_t length, long count)
{
    while (count--)
        free(last = malloc(length));
}

/* Three holders, told apart by their lengths, amid 200 times as much that is freed at once. */
static void holders(void)
{
    for (int i = 0; i < 10000; i++) {
        for (int j = 0; j < 32; j++)
            last = malloc(96);
        last = malloc(3000);
        if (i % 16 == 0)
            last = malloc(48000);
        churn(3000, 100);
        churn(48000, 30);
    }
}

static void churning(void)
{
    errno = EDOM;
    for (size_t length = 64; length <= 16 * MIB; length *= 2)
        churn(length, 200000);
    for (int i = 0; i < 20000; i++)
        CHECK(munmap(map(NULL, 1 << 16, MAP_PRIVATE), 1 << 16) == 0);
    CHECK(errno == EDOM);
    hold("after", malloc(3 * MIB), 3 * MIB);
}

static void creeping(void)
{
    char *buffer = NULL;
    size_t length = MIB;
    for (; length < 20 * MIB; length += 64)
        CHECK(buffer = realloc(buffer, length));
    hold("buffer", buffer, length);
}

static void many(void)
{
    enum { COUNT = 20000 };
    static char *all[COUNT];
    for (int i = 0; i < COUNT; i++)
        all[i] = mmap(NULL, MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    for (int i = 0; i < COUNT; i++) {
        CHECK(munmap(all[i], MIB) == 0);
        if (i % 1000 == 0)
            usleep(20000);
    }
}

static void forking(void)
{
    void *freed_by_parent = malloc(2 * MIB), *freed_by_child = malloc(3 * MIB);
    void *freed_by_clone = malloc(4 * MIB);
    pid_t child = fork();
    if (child == 0) {
        free(last = freed_by_child);
        _exit(0);
    }
    free(last = freed_by_parent);
    last = malloc(5 * MIB);
    CHECK(waitpid(child, NULL, 0) == child);
    child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
        free(last = freed_by_clone);
        _exit(0);
    }
    CHECK(waitpid(child, NULL, 0) == child);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"family", family},   {"mappings", mappings}, {"patchable", patchable},
                 {"holders", holders}, {"churning", churning}, {"creeping", creeping},
                 {"many", many},       {"forking", forking}};
    for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}
