/* Starting other programs. The new one gets the signal mask that the job believes in, and loses the
 * preload if its loader could not use it. All of this may run after vfork, so it uses only the
 * stack. */
#include <alloca.h>
#include <errno.h>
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
};

static __typeof__(execve) *real_execve;
static __typeof__(execvpe) *real_execvpe;
static __typeof__(fexecve) *real_fexecve;

/* Looked up ahead of time, since dlsym is not safe after a fork. */
void exec_prepare(void)
{
    real_execve = NEXT(execve);
    real_execvpe = NEXT(execvpe);
    real_fexecve = NEXT(fexecve);
}

static int call_real(const struct start *start, char *const *environment)
{
    if (!real_execve)
        exec_prepare();
    signals_expose_mask();
    if (agent.active)
        agent.ring->unloads[agent.pid % RING_BUCKETS]++;
    int result;
    if (start->call == SPAWN || start->call == SPAWNP)
        result = (start->call == SPAWN ? NEXT(posix_spawn) : NEXT(posix_spawnp))(
            start->pid, start->name, start->actions, start->attributes, start->arguments,
            environment);
    else if (start->call == FEXECVE)
        result = real_fexecve(start->descriptor, start->arguments, environment);
    else
        result = (start->call == EXECVE ? real_execve : real_execvpe)(start->name, start->arguments,
                                                                      environment);
    if (this_thread.signal_blocked)
        signals_adopt_mask();
    return result;
}

/* Finds our own entry in LD_PRELOAD's value. */
static const char *find_entry(const char *list, size_t *length)
{
    const char *name = strstr(list, "/" AGENT_NAME), *entry = name;
    if (!name)
        return NULL;
    while (entry > list && entry[-1] != ':' && entry[-1] != ' ')
        entry--;
    *length = (size_t)(name - entry) + strlen("/" AGENT_NAME);
    return entry;
}

static bool can_load(const struct start *start, const char *entry, size_t length)
{
    /* After a chroot or a change of user, the loader would complain that it cannot find us. */
    char *path = alloca(length + 1);
    memcpy(path, entry, length);
    path[length] = '\0';
    if (raw_call(SYS_access, (long)path, R_OK, 0, 0, 0, 0) != 0)
        return false;
    if (start->call == FEXECVE)
        return program_kind_of_file(start->descriptor) != PROGRAM_FOREIGN;
    const char *search = getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin";
    return program_kind_of(start->name,
                           start->call == EXECVPE || start->call == SPAWNP ? search : NULL) !=
           PROGRAM_FOREIGN;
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
    if (!entry || length >= PATH_MAX || can_load(start, entry, length))
        return call_real(start, environment);

    char **copy =
        memcpy(alloca((count + 1) * sizeof *copy), environment, (count + 1) * sizeof *copy);
    size_t before = (size_t)(entry - environment[index]);
    const char *after = entry + length + (entry[length] != '\0');
    before -= !*after && before > strlen(PRELOAD);
    copy[index] = memcpy(alloca(before + strlen(after) + 1), environment[index], before);
    memcpy(copy[index] + before, after, strlen(after) + 1);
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

EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const arguments[],
                         char *const environment[])
{
    return start_program(
        &(struct start){SPAWN, path, -1, arguments, environment, pid, actions, attributes});
}

EXPORTED int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *attributes, char *const arguments[],
                          char *const environment[])
{
    return start_program(
        &(struct start){SPAWNP, file, -1, arguments, environment, pid, actions, attributes});
}
