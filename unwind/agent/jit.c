/* The agent's half of --jit: see jit_notes.h. It runs once, before the program's own code. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "unwind/agent/agent.h"
#include "unwind/jit_notes.h"

#define KNOWN_BY(name, symbol) \
    extern void name(void) __asm__(symbol) __attribute__((weak, visibility("default")))
KNOWN_BY(java_launcher, "JLI_Launch");
KNOWN_BY(julia, "jl_load_repl");
KNOWN_BY(node, "node_module_register");
/* An older one refuses to start with our options. */
KNOWN_BY(node_since_12_22, "napi_object_freeze");

static bool write_text(long descriptor, const char *text)
{
    long length = (long)strlen(text) + 1;
    return raw_call(SYS_write, descriptor, (long)text, length, 0, 0, 0) == length;
}

static bool write_note(long descriptor, const char *runtime, const char *options, char **argv)
{
    char pid[16], directory[PATH_MAX];
    snprintf(pid, sizeof pid, "%d", getpid());
    bool is_whole = write_text(descriptor, runtime) && write_text(descriptor, pid) &&
                    write_text(descriptor, getcwd(directory, sizeof directory) ? directory : "") &&
                    write_text(descriptor, options);
    for (char **word = argv + 1; is_whole && *word; word++)
        is_whole = write_text(descriptor, *word);
    return is_whole;
}

/* A mapping keeps a lock just as a descriptor does, and the job cannot close it. */
static void lock_for_life(long descriptor)
{
    raw_call(SYS_flock, descriptor, LOCK_EX | LOCK_NB, 0, 0, 0, 0);
    long address = raw_call(SYS_mmap, 0, 1, PROT_NONE, MAP_SHARED, descriptor, 0);
    if (address > 0)
        raw_call(SYS_madvise, address, 1, MADV_DONTFORK, 0, 0, 0);
}

static bool leave_note(const char *folder, const char *runtime, const char *options, char **argv)
{
    char draft[PATH_MAX], path[PATH_MAX];
    unsigned long long now_ns = agent_clock_ns(CLOCK_BOOTTIME);
    snprintf(draft, sizeof draft, "%s/%d-%llu", folder, getpid(), now_ns);
    snprintf(path, sizeof path, "%s/" JIT_NOTE_PREFIX "%d-%llu", folder, getpid(), now_ns);
    long descriptor =
        raw_call(SYS_openat, AT_FDCWD, (long)draft, O_RDWR | O_CREAT | O_EXCL, 0600, 0, 0);
    if (descriptor < 0)
        return false;
    lock_for_life(descriptor);
    bool is_left = write_note(descriptor, runtime, options, argv) && rename(draft, path) == 0;
    raw_call(SYS_close, descriptor, 0, 0, 0, 0, 0);
    return is_left;
}

/* Node aborts if it cannot create its map, and either runtime would overwrite another's. */
static bool may_create_map(void)
{
    char path[32], target;
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    return access("/tmp", W_OK | X_OK) == 0 && readlink(path, &target, 1) < 0 && errno == ENOENT;
}

/* Where Node cannot create its log, it prints it on standard output. Only trying tells of a quota.
 */
static bool may_create_log(void)
{
    char name[48];
    snprintf(name, sizeof name, "isolate-0x0-%d-v8.log", getpid());
    long descriptor =
        raw_call(SYS_openat, AT_FDCWD, (long)name, O_WRONLY | O_CREAT | O_EXCL, 0600, 0, 0);
    if (descriptor < 0)
        return false;
    raw_call(SYS_close, descriptor, 0, 0, 0, 0, 0);
    return unlink(name) == 0;
}

/* What follows our options in a variable, or NULL if the job has replaced them. */
static const char *users_part(const char *variable, const char *ours)
{
    const char *value = getenv(variable);
    const char *found = value ? strstr(value, ours) : NULL;
    return found ? found + strlen(ours) : NULL;
}

static void withdraw(const char *variable, const char *ours)
{
    char *value = getenv(variable), *found = strstr(value, ours);
    const char *rest = found + strlen(ours);
    rest += *rest == ' ';
    memmove(found, rest, strlen(rest) + 1);
    if (!*value)
        unsetenv(variable);
}

static bool mentions(const char *options, char **argv, const char *part)
{
    for (char **word = argv + 1; *word; word++)
        if (**word == '-' && strstr(*word, part))
            return true;
    return strstr(options, part);
}

/* Scripts read the first line of the answer, which would be that our options were picked up. */
static bool asks_for_version(char **argv)
{
    for (char **word = argv + 1; *word && **word == '-'; word++)
        if (strcmp(*word, "-version") == 0 || strcmp(*word, "--version") == 0)
            return true;
    return false;
}

static void start_java(const char *folder, char **argv)
{
    const char *options = users_part(JAVA_VARIABLE, JAVA_OPTIONS);
    if (!options)
        return;
    const char *const others[] = {getenv("JAVA_TOOL_OPTIONS"), getenv("_JAVA_OPTIONS")};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (others[i] && strstr(others[i], JAVA_MAP_OPTION))
            options = others[i];
    if (asks_for_version(argv) || !may_create_map() || !leave_note(folder, "java", options, argv))
        withdraw(JAVA_VARIABLE, JAVA_OPTIONS);
}

static void start_node(const char *folder, char **argv)
{
    const char *options = users_part(NODE_VARIABLE, NODE_OPTIONS);
    if (!options)
        return;
    bool clashes = !node_since_12_22 || mentions(options, argv, "--jitless") ||
                   mentions(options, argv, "--snapshot-blob") ||
                   mentions(options, argv, "--build-snapshot");
    if (clashes || !may_create_map() || !may_create_log() ||
        !leave_note(folder, "node", options, argv))
        withdraw(NODE_VARIABLE, NODE_OPTIONS);
}

/* If the folder has gone, Julia would make it again. */
static void start_julia(const char *folder, char **argv)
{
    const char *dumps = getenv(JULIA_FOLDER_VARIABLE);
    if (dumps && strcmp(dumps, folder) == 0 && !leave_note(folder, "julia", "", argv))
        unsetenv(JULIA_VARIABLE);
}

__attribute__((constructor)) static void on_load(int argc, char **argv)
{
    const char *folder = java_launcher || node || julia ? getenv(JIT_FOLDER_VARIABLE) : NULL;
    if (!folder || argc < 1)
        return;
    int saved = errno;
    if (java_launcher)
        start_java(folder, argv);
    else if (node)
        start_node(folder, argv);
    else
        start_julia(folder, argv);
    errno = saved;
}
