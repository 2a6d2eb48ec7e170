/* Starting other programs. The new one gets the signal mask that the job believes in, and loses the
 * preload if it could not use it, or would only list it. All of this may run after vfork, so it
 * uses only the stack. */
#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "unwind/agent/agent.h"
#include "unwind/program_kind.h"

#define PRELOAD "LD_PRELOAD="

struct start {
    enum { EXECVE, EXECVPE, FEXECVE, SPAWN, SPAWNP } call;
    const char *name;
    int descriptor;
    char *const *arguments, *const *environment;
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
    __typeof__(posix_spawn) *spawn;
};

static int call_real(const struct start *start, char *const *environment)
{
    bool exposed = !agent.sandboxed && masks_expose();
    if (agent.active)
        agent.ring->unloads[agent.outer.pid % RING_BUCKETS]++;
    if (start->call != SPAWN && start->call != SPAWNP)
        usage_report(false);
    int result;
    if (start->call == SPAWN || start->call == SPAWNP)
        result = start->spawn(start->pid, start->name, start->actions, start->attributes,
                              start->arguments, environment);
    else if (start->call == FEXECVE)
        result = NEXT(fexecve)(start->descriptor, start->arguments, environment);
    else
        result = (start->call == EXECVE ? NEXT(execve) : NEXT(execvpe))(
            start->name, start->arguments, environment);
    masks_hide(exposed);
    return result;
}

/* Finds our own entry in LD_PRELOAD's value. */
static const char *find_entry(const char *list, size_t *length)
{
    const char *plain = agent_follows_heap ? "/" HEAP_AGENT_NAME : "/" AGENT_NAME;
    const char *shielded =
        agent_follows_heap ? "/" SHIELDED_HEAP_AGENT_NAME : "/" SHIELDED_AGENT_NAME;
    const char *own = agent_is_shielded ? shielded : plain;
    const char *name = strstr(list, own), *entry = name;
    if (!name)
        return NULL;
    while (entry > list && entry[-1] != ':' && entry[-1] != ' ')
        entry--;
    *length = (size_t)(name - entry) + strlen(own);
    return entry;
}

/* Under --heap, the library of C++'s operators follows it for the programs that need that. */
static const char *skip_operators(const char *after)
{
    static const char name[] = "/" OPERATOR_NEW_NAME;
    size_t length = *after ? 1 + strcspn(after + 1, ": ") : 0;
    bool follows =
        length > strlen(name) && strncmp(after + length - strlen(name), name, strlen(name)) == 0;
    return follows ? after + length : after;
}

/* NULL if the call does not search. */
static const char *search_path(const struct start *start)
{
    const char *search = getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin";
    return start->call == EXECVPE || start->call == SPAWNP ? search : NULL;
}

static bool wants_operators(const struct start *start, const char *later_entries)
{
    return heap_listed_allocator(later_entries) ||
           program_links_allocator(start->name, search_path(start));
}

/* It lies beside our own entry. Returns the new end. */
static char *add_operators(char *end, const char *entry, size_t length)
{
    while (entry[length - 1] != '/')
        length--;
    *end = ':';
    char *path = memcpy(end + 1, entry, length),
         *new_end = stpcpy(path + length, OPERATOR_NEW_NAME);
    return raw_call(SYS_faccessat, AT_FDCWD, (long)path, R_OK, 0, 0, 0) == 0 ? new_end : end;
}

static bool can_load(const struct start *start, const char *entry, size_t length)
{
    /* After a chroot or a change of user, the loader would complain that it cannot find us. */
    char *path = alloca(length + 1);
    memcpy(path, entry, length);
    path[length] = '\0';
    if (raw_call(SYS_faccessat, AT_FDCWD, (long)path, R_OK, 0, 0, 0) != 0)
        return false;
    if (start->call == FEXECVE)
        return program_kind_of_file(start->descriptor) != PROGRAM_FOREIGN;
    return program_kind_of(start->name, search_path(start)) != PROGRAM_FOREIGN;
}

/* As ldd does. */
static bool only_lists_libraries(const struct start *start)
{
    static const char tracing[] = "LD_TRACE_LOADED_OBJECTS=";
    for (char *const *entry = start->environment; *entry; entry++)
        if (strncmp(*entry, tracing, strlen(tracing)) == 0)
            return true;
    char *const *words = start->arguments;
    bool is_loader = strstr(start->name, ARCH_LOADER_NAME) || strstr(start->name, "ld.so");
    return is_loader && words && words[0] && words[1] && strcmp(words[1], "--list") == 0;
}

static int start_program(const struct start *start)
{
    char *const *environment = start->environment;
    size_t count = 0, index = 0, length = 0;
    const char *entry = NULL;
    for (; environment && environment[count]; count++) {
        if (!entry && strncmp(environment[count], PRELOAD, strlen(PRELOAD)) == 0) {
            entry = find_entry(environment[count] + strlen(PRELOAD), &length);
            index = count;
        }
    }
    if (!entry || length >= PATH_MAX)
        return call_real(start, environment);
    const char *after = skip_operators(entry + length);
    bool stays = !agent.sandboxed && !only_lists_libraries(start) && can_load(start, entry, length);
    bool has_operators = after != entry + length;
    if (stays && (!agent_follows_heap || wants_operators(start, after) == has_operators))
        return call_real(start, environment);

    char **copy =
        memcpy(alloca((count + 1) * sizeof *copy), environment, (count + 1) * sizeof *copy);
    size_t before = (size_t)(entry - environment[index]) + (stays ? length : 0);
    /* One separator goes with it: the one after it, or for the last entry the one before. */
    if (!stays && *after)
        after++;
    if (!stays && !*after && before > strlen(PRELOAD))
        before--;
    size_t most_added = stays ? length + sizeof OPERATOR_NEW_NAME : 0;
    copy[index] =
        memcpy(alloca(before + most_added + strlen(after) + 1), environment[index], before);
    char *end = copy[index] + before;
    if (stays && !has_operators)
        end = add_operators(end, entry, length);
    memcpy(end, after, strlen(after) + 1);
    if (!copy[index][strlen(PRELOAD)]) {
        copy[index] = copy[count - 1];
        copy[count - 1] = NULL;
    }
    return call_real(start, copy);
}

EXPORTED int execve(const char *path, char *const arguments[], char *const environment[])
{
    return start_program(&(struct start){EXECVE, path, -1, arguments, environment});
}

EXPORTED int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    return start_program(&(struct start){EXECVPE, file, -1, arguments, environment});
}

EXPORTED int fexecve(int descriptor, char *const arguments[], char *const environment[])
{
    return start_program(&(struct start){FEXECVE, "", descriptor, arguments, environment});
}

EXPORTED int execv(const char *path, char *const arguments[])
{
    return start_program(&(struct start){EXECVE, path, -1, arguments, environ});
}

EXPORTED int execvp(const char *file, char *const arguments[])
{
    return start_program(&(struct start){EXECVPE, file, -1, arguments, environ});
}

static int start_from_list(struct start start, bool environment_follows, const char *first,
                           va_list list)
{
    size_t count = 1;
    va_list counting;
    va_copy(counting, list);
    for (const char *word = first; word; word = va_arg(counting, const char *))
        count++;
    va_end(counting);
    char **arguments = alloca(count * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(list, char *);
    start.arguments = arguments;
    start.environment = environment_follows ? va_arg(list, char *const *) : environ;
    return start_program(&start);
}

#define LIST_FORM(function, how, environment_follows)                                              \
    EXPORTED int function(const char *name, const char *first, ...)                                \
    {                                                                                              \
        va_list list;                                                                              \
        va_start(list, first);                                                                     \
        int result = start_from_list((struct start){how, name}, environment_follows, first, list); \
        va_end(list);                                                                              \
        return result;                                                                             \
    }

LIST_FORM(execl, EXECVE, false)
LIST_FORM(execlp, EXECVPE, false)
LIST_FORM(execle, EXECVE, true)

#define SPAWN_FORM(function, how, real)                                                           \
    EXPORTED __typeof__(posix_spawn) function;                                                    \
    int function(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,         \
                 const posix_spawnattr_t *attributes, char *const arguments[],                    \
                 char *const environment[])                                                       \
    {                                                                                             \
        return start_program(&(struct start){how, name, -1, arguments, environment, pid, actions, \
                                             attributes, real});                                  \
    }

#ifdef ARCH_NEWER_SPAWN_GLIBC

/* glibc's first posix_spawn hands a file that is no program to sh, and its second refuses it. Each
 * caller must reach the one that it was linked to. */
#define FIRST_OF(name) NEXT_OF_VERSION(name, ARCH_FIRST_GLIBC, ARCH_NEWER_SPAWN_GLIBC)
#define NEWER_OF(name) NEXT_OF_VERSION(name, ARCH_NEWER_SPAWN_GLIBC, ARCH_FIRST_GLIBC)

#define BOTH_VERSIONS(name, how)                                                 \
    SPAWN_FORM(versioned_first_##name, how, FIRST_OF(name))                      \
    SPAWN_FORM(versioned_newer_##name, how, NEWER_OF(name))                      \
    __asm__(".symver versioned_first_" #name "," #name "@" ARCH_FIRST_GLIBC "\n" \
            ".symver versioned_newer_" #name "," #name "@@" ARCH_NEWER_SPAWN_GLIBC)

BOTH_VERSIONS(posix_spawn, SPAWN);
BOTH_VERSIONS(posix_spawnp, SPAWNP);

#else

SPAWN_FORM(posix_spawn, SPAWN, NEXT(posix_spawn))
SPAWN_FORM(posix_spawnp, SPAWNP, NEXT(posix_spawnp))

#endif
