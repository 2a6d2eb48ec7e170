/* Gets the agent into the job, and says why it is not there when it is not. */
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/base/file.h"
#include "proc/base/private.h"
#include "proc/base/text.h"
#include "unwind/program_kind.h"
#include "unwind/timer_check.h"
#include "unwind/unwinder.h"

/* LD_PRELOAD splits at these, and the loader expands the last. */
#define UNSAFE_CHARACTERS " :\t\n$"

static struct error *link_in(const char *directory, const char *agent, char **out)
{
    AUTO_FREE char *folder =
        text_format("%s/%016" PRIx64, directory, hash_bytes(agent, strlen(agent)));
    AUTO_FREE char *link = text_format("%s/" AGENT_NAME, folder);
    if (strpbrk(link, UNSAFE_CHARACTERS))
        return error_format("%s has a space or colon in it", directory);
    TRY(file_make_directories(folder));
    if ((symlink(agent, link) != 0 && errno != EEXIST) || access(link, R_OK) != 0)
        return error_errno("cannot create %s", link);
    *out = text_copy(link);
    return NULL;
}

/* The link must outlast us, since the job may, and is best in a home that other nodes share. */
static struct error *find_agent(char **out)
{
    AUTO_FREE char *agent = procfs_installed_path("lib/runprof/" AGENT_NAME), *temporary = NULL;
    if (access(agent, R_OK) != 0)
        return error_errno("cannot read %s", agent);
    if (!strpbrk(agent, UNSAFE_CHARACTERS)) {
        *out = text_copy(agent);
        return NULL;
    }
    AUTO_FREE char *cache = private_directory("XDG_CACHE_HOME", ".cache");
    AUTO_ERROR struct error *error = cache ? link_in(cache, agent, out) : NULL;
    if (cache && !error)
        return NULL;
    TRY(private_temporary(&temporary));
    return link_in(temporary, agent, out);
}

static void set_variable(text_array *environment, const char *name, const char *format,
                         const char *addition)
{
    AUTO_FREE char *prefix = text_format("%s=", name);
    array_each (entry, environment) {
        const char *old = text_after(*entry, prefix);
        if (!old)
            continue;
        char *joined = *old && format ? text_format(format, prefix, old, addition)
                                      : text_format("%s%s", prefix, addition);
        free(*entry);
        *entry = joined;
        return;
    }
    *array_push(environment) = text_format("%s%s", prefix, addition);
}

static struct error *prepare(struct unwinder *unwinder, double hz, double cores, char **agent)
{
    TRY(find_agent(agent));
    if (!timer_check_passes(unwinder->catalog.fs))
        return error_format("on this kernel a CPU timer can interrupt a system call");
    /* A little off, so that samples drift through any cycle of the job's that takes a round time.
     */
    hz /= 1.01618;
    unwinder->period_s = 1 / hz;
    TRY(ring_reader_init(&unwinder->reader, hz, cores));
    unwinder->reader.ring->may_read_memory = procfs_may_read_memory(unwinder->catalog.fs);
    return NULL;
}

char *const *preload_enable(struct unwinder *unwinder, double hz, double cores,
                            char *const *environment, const char *command)
{
    const char *search = getenv("PATH");
    if (program_kind_of(command, search ? search : "/bin:/usr/bin") == PROGRAM_FOREIGN) {
        unwinder->agent_off = "started by a 32-bit or non-glibc program";
        return environment;
    }
    AUTO_FREE char *agent = NULL;
    AUTO_ERROR struct error *error =
        error_wrap(prepare(unwinder, hz, cores, &agent), "running stacks are off");
    if (error) {
        unwinder->agent_off = "the agent is off";
        unwinder->listener.warn(unwinder->listener.context, "agent-off", error->message);
        return environment;
    }
    text_array copy = {0};
    for (; *environment; environment++)
        *array_push(&copy) = text_copy(*environment);
    /* After the user's own, some of which must come first. AddressSanitizer insists that it be. */
    set_variable(&copy, "LD_PRELOAD", "%s%s:%s", agent);
    set_variable(&copy, "ASAN_OPTIONS", "%s%s:%s", "verify_asan_link_order=0");
    set_variable(&copy, RING_VARIABLE, NULL, unwinder->reader.address);
    *array_push(&copy) = NULL;
    return copy.items;
}

static bool is_go(int descriptor)
{
    char start[8192];
    ssize_t length = pread(descriptor, start, sizeof start, 0);
    /* The note that holds a Go program's build id is at the front of the file. */
    return length > 0 && memmem(start, (size_t)length, "\4\0\0\0Go\0\0", 8);
}

const char *preload_explain(struct unwinder *unwinder, pid_t pid)
{
    AUTO_CLOSE int descriptor = procfs_open_regular(unwinder->catalog.fs, pid, "exe");
    struct stat status;
    if (descriptor < 0)
        return errno == EACCES || errno == EPERM ? "a setuid or non-dumpable program" : NULL;
    if (is_go(descriptor))
        return "a Go program";
    enum program_kind kind = program_kind_of_file(descriptor);
    if (kind != PROGRAM_LOADABLE)
        return kind == PROGRAM_STATIC ? "a static program" : "a 32-bit or non-glibc program";
    if (fstat(descriptor, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)))
        return "a setuid program";
    if (unwinder->agent_off)
        return unwinder->agent_off;
    return unwinder->reader.ring ? "started without the agent, as by env -i or sudo"
                                 : "native code that was running before runprof attached";
}
