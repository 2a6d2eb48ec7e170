#include "writer/reduce/own_python.h"

#include "proc/base/text.h"
#include "proc/generated_modules.h"

/* What installers write for an entry point is no longer than this. */
enum { ENTRY_POINT_LINES = 40 };

/* The rest of the path after site-packages or the standard library's folder, or NULL. */
static const char *installed_name(const char *path)
{
    static const char *const folders[] = {"/site-packages/", "/dist-packages/", "/lib/python3",
                                          "/lib64/python3"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *found = strstr(path, folders[i]);
        const char *slash = found ? strchr(found + strlen(folders[i]) - 1, '/') : NULL;
        if (slash)
            return slash + 1;
    }
    return NULL;
}

/* The top-level package or module, allocated; or NULL if the file is not installed. */
static char *package_of(const char *path)
{
    const char *name = installed_name(path);
    if (!name)
        return NULL;
    /* A package's private half, as _pytest is, belongs with it. */
    name += strspn(name, "_");
    return text_slice(name, strcspn(name, "/."));
}

static bool has_name(const struct names *names, const char *name)
{
    size_t unused;
    return names_find(names, name, &unused);
}

bool own_python_has_file(const struct own_python *own, const char *path)
{
    AUTO_FREE char *package = package_of(path);
    return !package || has_name(&own->packages, package);
}

static bool is_module_runner(const struct frame *frame)
{
    return text_equal(frame->module, "runpy.py") || text_equal(frame->file, "<frozen runpy>");
}

static bool is_top_level(const struct frame *frame)
{
    return text_equal(frame->function, "<module>");
}

/* As cylc is after its package, and sphinx-build. */
static bool is_named_after(const char *script, const char *package)
{
    const char *name = text_basename(script);
    size_t length = strlen(package);
    return length && strncasecmp(name, package, length) == 0 &&
           (name[length] == '\0' || name[length] == '-');
}

/* Whether the script is PREFIX/bin/NAME, and the file is in PREFIX/lib. */
static bool is_installed_with(const char *script, const char *file)
{
    size_t folder = (size_t)(text_basename(script) - script), bin = strlen("/bin/");
    if (folder < bin || !text_after(script + folder - bin, "/bin/"))
        return false;
    return strncmp(script, file, folder - bin) == 0 && text_after(file + folder - bin, "/lib");
}

struct script_call {
    const struct frame *script, *callee;
};

struct survey {
    struct own_python *own;
    struct map script_frames;  /* the top level of a script, by address */
    struct map longer_scripts; /* by file: those that do more than call an entry point */
    ARRAY(struct script_call) calls;
    bool has_command_text;
};

static void note_script(struct survey *survey, const struct frame *frame)
{
    map_set_number(&survey->script_frames, (uintptr_t)frame, 1);
    names_intern(&survey->own->scripts, frame->file);
    AUTO_FREE char *package = package_of(frame->file);
    if (package)
        names_intern(&survey->own->packages, package);
}

/* A script is the outermost Python frame of a stack, apart from what runs `-m`. */
static void find_scripts(const struct profile *profile, struct survey *survey)
{
    AUTO_FREE const struct frame **nearest = allocate(profile->stacks.count, sizeof *nearest);
    AUTO_FREE bool *is_cut = allocate(profile->stacks.count, sizeof *is_cut);
    for (size_t stack = 0; stack < profile->stacks.count; stack++) {
        struct stack_node node = profile->stacks.items[stack];
        const struct frame *caller = node.parent == NO_ROW ? NULL : nearest[node.parent];
        const struct frame *frame = profile_frame(profile, (long)stack);
        nearest[stack] = caller;
        is_cut[stack] = node.parent != NO_ROW && is_cut[node.parent];
        if (frame && text_equal(frame->function, "[truncated]"))
            is_cut[stack] = true;
        if (!frame || frame->kind != FRAME_PYTHON || is_module_runner(frame))
            continue;
        nearest[stack] = frame;
        if (!caller && !is_cut[stack] && is_top_level(frame) && !text_after(frame->file, "<frozen"))
            note_script(survey, frame);
        else if (caller && map_number(&survey->script_frames, (uintptr_t)caller))
            *array_push(&survey->calls) = (struct script_call){caller, frame};
    }
}

static void find_entry_points(const struct profile *profile, struct survey *survey)
{
    array_each (frame, &profile->frames)
        if (!is_top_level(frame) || frame->line > ENTRY_POINT_LINES)
            map_set_number(&survey->longer_scripts, (uintptr_t)frame->file, 1);
    array_each (call, &survey->calls) {
        const char *script = call->script->file, *file = call->callee->file;
        /* multiprocessing starts its helpers with -c, and that text is not the user's. */
        if (text_after(call->callee->module, "multiprocessing/") && *script == '<')
            map_remove(&survey->script_frames, (uintptr_t)call->script);
        AUTO_FREE char *package = strstr(file, "-packages/") ? package_of(file) : NULL;
        bool is_entry_point = is_installed_with(script, file) &&
                              !map_number(&survey->longer_scripts, (uintptr_t)script) &&
                              !text_in_list(package ? package : "", "pkg_resources setuptools");
        if (package && (is_entry_point || is_named_after(script, package)))
            names_intern(&survey->own->packages, package);
    }
}

/* Text given with -c is called <string>, and so is what libraries generate and run. */
static bool is_own_text(const struct survey *survey, const struct frame *frame)
{
    if (text_equal(frame->file, "<stdin>") || text_after(frame->file, "<ipython-input"))
        return true;
    if (is_top_level(frame))
        return map_number(&survey->script_frames, (uintptr_t)frame);
    return survey->has_command_text && text_equal(frame->file, "<string>") &&
           !strstr(frame->function, "__create_fn__");
}

void own_python_mark(const struct profile *profile, struct own_python *out)
{
    struct survey survey = {.own = out};
    find_scripts(profile, &survey);
    find_entry_points(profile, &survey);
    array_each (frame, &profile->frames)
        if (text_equal(frame->file, "<string>") &&
            map_number(&survey.script_frames, (uintptr_t)frame))
            survey.has_command_text = true;
    array_each (frame, &profile->frames)
        if (frame->kind == FRAME_PYTHON)
            frame->is_own = *frame->file == '<' ? is_own_text(&survey, frame)
                                                : own_python_has_file(out, frame->file);
    map_deinit(&survey.script_frames);
    map_deinit(&survey.longer_scripts);
    array_free(&survey.calls);
}

/* numba gives only a module's name. Importing one that uses numba takes long enough to be seen. */
void own_python_mark_numba(const struct profile *profile, const struct own_python *own)
{
    AUTO_NAMES struct names installed = {0};
    names_intern(&installed, "numba");
    names_intern(&installed, "<dynamic>");
    array_each (frame, &profile->frames) {
        AUTO_FREE char *package = frame->kind == FRAME_PYTHON && strstr(frame->file, "-packages/")
                                      ? package_of(frame->file)
                                      : NULL;
        if (package && *package && !has_name(&own->packages, package))
            names_intern(&installed, package);
    }
    array_each (frame, &profile->frames) {
        if (!frame_is_numbas(frame))
            continue;
        const char *name = frame->module + strspn(frame->module, "_");
        AUTO_FREE char *package = text_slice(name, strcspn(name, ". "));
        frame->is_own = !has_name(&installed, package);
    }
}

void own_python_deinit(struct own_python *own)
{
    names_deinit(&own->scripts);
    names_deinit(&own->packages);
}
