#include "writer/reduce/own_code.h"

#include <fnmatch.h>

#include "proc/base/text.h"
#include "writer/json.h"
#include "writer/reduce/own_go.h"
#include "writer/reduce/own_jit.h"
#include "writer/reduce/own_native.h"
#include "writer/reduce/own_python.h"

static void describe_list(const text_array *patterns, json_t *description, const char *key)
{
    array_each (pattern, patterns)
        json_array_append_new(json_list(description, key), json_from_text(*pattern));
}

void own_code_describe(const struct own_code_wishes *wishes, json_t *description)
{
    describe_list(&wishes->own, description, "own_code");
    describe_list(&wishes->library, description, "library_code");
}

/* A pattern may match any run of a path's parts: a package, a folder or a file. */
static bool matches_path(const char *pattern, const char *path)
{
    for (const char *part = path; *part; part++)
        if ((part == path || part[-1] == '/') && fnmatch(pattern, part, FNM_LEADING_DIR) == 0)
            return true;
    return false;
}

static void grant(const struct profile *profile, const char *wish, bool is_own)
{
    AUTO_FREE char *pattern = text_copy(text_after(wish, "./") ? wish + strlen("./") : wish);
    if (text_ends_with(pattern, "/"))
        pattern[strlen(pattern) - 1] = '\0';
    array_each (frame, &profile->frames) {
        bool is_match = matches_path(pattern, frame->file) || matches_path(pattern, frame->path) ||
                        matches_path(pattern, frame->module);
        if (*pattern && is_match && frame->kind != FRAME_MARKER && frame->kind != FRAME_INTERPRETER)
            frame->is_own = is_own && !frame_is_library_template(frame);
        if (*pattern && is_own && frame_is_library_template(frame) &&
            matches_path(pattern, frame->file))
            frame->is_own = true;
    }
}

static void grant_recorded(const struct profile *profile, const json_t *patterns, bool is_own)
{
    size_t i;
    const json_t *pattern;
    json_array_foreach (patterns, i, pattern)
        grant(profile, json_as_text(pattern), is_own);
}

/* What is in no package is the user's. */
static void mark_r(const struct profile *profile)
{
    array_each (frame, &profile->frames)
        if (frame->kind == FRAME_R)
            frame->is_own = text_equal(frame->module, R_GLOBAL_MODULE) ||
                            (*frame->file && !strchr(frame->module, '/'));
}

void own_code_mark(const struct profile *profile, const json_t *summary,
                   const struct own_code_wishes *asked)
{
    struct own_python python = {0};
    own_python_mark(profile, &python);
    mark_r(profile);
    own_native_mark(profile, &python, json_text_at(summary, "directory"));
    own_python_mark_numba(profile, &python);
    own_go_mark(profile);
    own_jit_mark(profile);
    own_python_deinit(&python);
    grant_recorded(profile, json_object_get(summary, "own_code"), true);
    grant_recorded(profile, json_object_get(summary, "library_code"), false);
    if (!asked)
        return;
    array_each (pattern, &asked->own)
        grant(profile, *pattern, true);
    array_each (pattern, &asked->library)
        grant(profile, *pattern, false);
}
