#include "sampler/events/preload.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/base/file.h"
#include "proc/base/map.h"
#include "proc/base/private.h"
#include "proc/base/text.h"
#include "proc/namespaces.h"
#include "unwind/program_kind.h"
#include "unwind/ring.h"

/* LD_PRELOAD splits at these, and the loader expands the last. */
#define UNSAFE_CHARACTERS " :\t\n$"

static struct error *link_in(const char *directory, const char *agent, char **out)
{
    AUTO_FREE char *folder = text_format("%s/%016" PRIx64, directory,
                                         hash_bytes(agent, (size_t)(text_basename(agent) - agent)));
    AUTO_FREE char *link = text_format("%s/%s", folder, text_basename(agent));
    if (strpbrk(link, UNSAFE_CHARACTERS))
        return error_format("%s has a space or colon in it", directory);
    TRY(file_make_directories(folder));
    if ((symlink(agent, link) != 0 && errno != EEXIST) || access(link, R_OK) != 0)
        return error_errno("cannot create %s", link);
    *out = text_copy(link);
    return NULL;
}

/* The link must outlast us, since the job may, and is best in a home that other nodes share. */
static struct error *find_agent(const char *name, char **out)
{
    AUTO_FREE char *relative = text_format("lib/runprof/%s", name);
    AUTO_FREE char *agent = procfs_installed_path(relative), *temporary = NULL;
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

enum setting { REPLACE, APPEND };

static void set_variable(text_array *environment, const char *name, enum setting how,
                         const char *value)
{
    AUTO_FREE char *prefix = text_format("%s=", name);
    array_each (entry, environment) {
        const char *old = text_after(*entry, prefix);
        if (!old)
            continue;
        char *joined = how == APPEND && *old ? text_format("%s%s:%s", prefix, old, value)
                                             : text_format("%s%s", prefix, value);
        free(*entry);
        *entry = joined;
        return;
    }
    *array_push(environment) = text_format("%s%s", prefix, value);
}

/* The first malloc to be loaded is the one that is called, so the agent goes in front of a
 * preloaded allocator. False if there is none. */
static bool insert_before_allocator(text_array *environment, const char *libraries)
{
    array_each (entry, environment) {
        const char *list = text_after(*entry, "LD_PRELOAD=");
        const char *allocator = list ? heap_listed_allocator(list) : NULL;
        if (!allocator)
            continue;
        char *joined =
            text_format("%.*s%s:%s", (int)(allocator - *entry), *entry, libraries, allocator);
        free(*entry);
        *entry = joined;
        return true;
    }
    return false;
}

static const char *search_path(void)
{
    const char *search = getenv("PATH");
    return search ? search : "/bin:/usr/bin";
}

bool preload_suits(const char *command)
{
    return program_kind_of(command, search_path()) != PROGRAM_FOREIGN;
}

struct error *preload_add_agent(struct procfs *fs, const char *name, const char *command,
                                char *const **environment, const char *ring_address)
{
    AUTO_FREE char *agent = NULL, *operators = NULL;
    TRY(find_agent(name, &agent));
    bool follows_heap = text_in_list(name, HEAP_AGENT_NAME " " SHIELDED_HEAP_AGENT_NAME);
    if (follows_heap)
        TRY(find_agent(OPERATOR_NEW_NAME, &operators));
    AUTO_FREE char *both = follows_heap ? text_format("%s:%s", agent, operators) : NULL;
    text_array copy = {0};
    for (char *const *entry = *environment; *entry; entry++)
        *array_push(&copy) = text_copy(*entry);
    /* After the user's own, some of which must come first. AddressSanitizer insists that it be. */
    if (!follows_heap || !insert_before_allocator(&copy, both))
        set_variable(&copy, "LD_PRELOAD", APPEND,
                     follows_heap && program_links_allocator(command, search_path()) ? both
                                                                                     : agent);
    set_variable(&copy, "ASAN_OPTIONS", APPEND, "verify_asan_link_order=0");
    set_variable(&copy, RING_VARIABLE, REPLACE, ring_address);
    AUTO_FREE char *filters = text_format("%ld", procfs_count_filters(fs, getpid()));
    if (!text_equal(filters, "0"))
        set_variable(&copy, FILTERS_VARIABLE, REPLACE, filters);
    *array_push(&copy) = NULL;
    *environment = copy.items;
    return NULL;
}

static bool is_go(int descriptor)
{
    char start[8192];
    ssize_t length = pread(descriptor, start, sizeof start, 0);
    /* The note that holds a Go program's build id is at the front of the file. */
    return length > 0 && memmem(start, (size_t)length, "\4\0\0\0Go\0\0", 8);
}

/* The allocated value that a process was started with, or NULL. */
static char *starting_value(struct procfs *fs, pid_t pid, const char *prefix)
{
    if (procfs_read_list(fs, whole_process(pid), "environ", NULL) != 0)
        return NULL;
    const char *all = buffer_text(&fs->text);
    for (const char *entry = all; entry < all + fs->text.length; entry += strlen(entry) + 1)
        if (text_after(entry, prefix))
            return text_copy(entry + strlen(prefix));
    return NULL;
}

bool preload_was_asked_for(struct procfs *fs, pid_t pid)
{
    AUTO_FREE char *libraries = starting_value(fs, pid, "LD_PRELOAD=");
    AUTO_FREE char *ring = starting_value(fs, pid, RING_VARIABLE "=");
    return ring && libraries && strstr(libraries, "/" AGENT_STEM);
}

static enum stack_gap obstacle_in_container(struct procfs *fs, pid_t pid)
{
    AUTO_FREE char *agent = NULL;
    AUTO_ERROR struct error *error = find_agent(AGENT_NAME, &agent);
    AUTO_FREE char *inside = text_format("root%s", error ? "" : agent);
    AUTO_CLOSE int descriptor = procfs_open_regular(fs, pid, inside);
    bool is_loaded = procfs_read_list(fs, whole_process(pid), "maps", NULL) == 0 &&
                     strstr(buffer_text(&fs->text), "/" AGENT_STEM);
    if (!is_loaded && descriptor < 0)
        return GAP_AGENT_NOT_IN_CONTAINER;
    AUTO_FREE char *ring = starting_value(fs, pid, RING_VARIABLE "=");
    return is_loaded && ring ? GAP_CONTAINER_SEALED : GAP_CONTAINER_ENVIRONMENT;
}

enum stack_gap preload_obstacle(struct procfs *fs, pid_t pid, enum stack_gap otherwise)
{
    AUTO_CLOSE int descriptor = procfs_open_regular(fs, pid, "exe");
    if (descriptor < 0)
        return errno == EACCES || errno == EPERM ? GAP_NON_DUMPABLE : GAP_NONE;
    if (is_go(descriptor))
        return GAP_GO;
    enum program_kind kind = program_kind_of_file(descriptor);
    if (kind != PROGRAM_LOADABLE)
        return kind == PROGRAM_STATIC ? GAP_STATIC : GAP_FOREIGN;
    struct stat status;
    if (fstat(descriptor, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)))
        return GAP_SETUID;
    if (otherwise == GAP_NOT_PRELOADED &&
        procfs_count_filters(fs, pid) > procfs_count_filters(fs, getpid()))
        return GAP_SANDBOXED;
    if (otherwise == GAP_NOT_PRELOADED && namespaces_differ(fs, pid))
        return obstacle_in_container(fs, pid);
    return otherwise;
}
