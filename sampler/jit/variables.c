#include "sampler/jit/variables.h"

#include <sys/statvfs.h>

#include "proc/base/text.h"
#include "unwind/jit_notes.h"

static void set(text_array *environment, const char *name, const char *value)
{
    AUTO_FREE char *prefix = text_format("%s=", name), *whole = text_format("%s=%s", name, value);
    array_each (entry, environment) {
        if (text_after(*entry, prefix)) {
            text_replace(entry, whole);
            return;
        }
    }
    *array_push(environment) = text_copy(whole);
}

static bool is_set(const char *name)
{
    const char *value = getenv(name);
    return value && *value;
}

/* In front, since of two options that disagree the later one wins. */
static void put_first(text_array *environment, const char *name, const char *options)
{
    AUTO_FREE char *joined =
        is_set(name) ? text_format("%s %s", options, getenv(name)) : text_copy(options);
    set(environment, name, joined);
}

static void add_julias(text_array *environment, const char *folder, struct recorder *recorder)
{
    if (is_set(JULIA_VARIABLE))
        return;
    struct statvfs volume;
    /* LLVM maps its dump as code, and complains if it cannot. */
    if (!is_set(JULIA_FOLDER_VARIABLE) && statvfs(folder, &volume) == 0 &&
        volume.f_flag & ST_NOEXEC) {
        recorder_warn(recorder, "jit-unavailable",
                      "--jit cannot name Julia's code, since the temporary folder is mounted "
                      "noexec; set TMPDIR to one that is not");
        return;
    }
    set(environment, JULIA_VARIABLE, "1");
    if (!is_set(JULIA_FOLDER_VARIABLE))
        set(environment, JULIA_FOLDER_VARIABLE, folder);
}

char *const *jit_add_variables(char *const *environment, const char *folder,
                               struct recorder *recorder)
{
    text_array copy = {0};
    for (char *const *entry = environment; *entry; entry++)
        *array_push(&copy) = text_copy(*entry);
    set(&copy, JIT_FOLDER_VARIABLE, folder);
    const char *outer_folder = getenv(JIT_FOLDER_VARIABLE);
    if (!outer_folder) {
        put_first(&copy, JAVA_VARIABLE, JAVA_OPTIONS);
        put_first(&copy, NODE_VARIABLE, NODE_OPTIONS);
        add_julias(&copy, folder, recorder);
    } else if (is_set(JULIA_FOLDER_VARIABLE) &&
               text_equal(getenv(JULIA_FOLDER_VARIABLE), outer_folder)) {
        /* An outer runprof has set the rest. */
        set(&copy, JULIA_FOLDER_VARIABLE, folder);
    }
    *array_push(&copy) = NULL;
    return copy.items;
}
