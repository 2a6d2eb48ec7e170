#include "writer/reduce/own_native.h"

#include <fnmatch.h>

#include "proc/base/file.h"
#include "proc/base/text.h"
#include "writer/reduce/gpu_waits.h"

/* Programs that only run what the user wrote. */
static const char *const runners[] = {
    "python",  "python[23]*", "pypy*",       "perl",     "perl5*",  "ruby",  "ruby[0-9]*", "R",
    "Rscript", "julia",       "java",        "node",     "nodejs",  "lua*",  "php*",       "tclsh*",
    "octave*", "MATLAB",      "awk",         "[gm]awk",  "sh",      "bash",  "dash",       "zsh",
    "ksh*",    "csh",         "tcsh",        "fish",     "busybox", "env",   "nice",       "nohup",
    "time",    "timeout",     "taskset",     "numactl",  "stdbuf",  "flock", "xargs",      "make",
    "gmake",   "srun",        "mpirun*",     "mpiexec*", "orterun", "orted", "prterun",    "prted",
    "hydra_*", "apptainer",   "singularity", "bwrap",    "runprof",
};

bool frame_is_library_template(const struct frame *frame)
{
    static const char *const folders[] = {
        "/usr/include/", "/usr/local/include/", "/include/c++/",   "/lib/gcc/",
        "/lib/clang/",   "/Eigen/src/",         "/include/boost/", "/include/pybind11/",
        "/rustc/",       "/.cargo/registry/"};
    static const char *const namespaces[] = {
        "std::", "__gnu_cxx::", "Eigen::", "boost::", "pybind11::", "__Pyx_"};
    if (frame->kind != FRAME_NATIVE && frame->kind != FRAME_INLINED)
        return false;
    for (size_t i = 0; *frame->file && i < COUNT_OF(folders); i++)
        if (strstr(frame->file, folders[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(namespaces); i++)
        if (text_after(frame->function, namespaces[i]))
            return true;
    return false;
}

static bool is_library(const char *module)
{
    return text_ends_with(module, ".so") || strstr(module, ".so.");
}

static bool is_own_program(const char *module)
{
    for (size_t i = 0; i < COUNT_OF(runners); i++)
        if (fnmatch(runners[i], module, 0) == 0)
            return false;
    return *module && *module != '[' && !is_library(module);
}

/* Whether strangers keep their files there too. */
static bool is_shared_folder(const char *folder)
{
    return *folder != '/' || text_after(folder, "/usr/lib") || text_after(folder, "/lib/") ||
           text_in_list(folder, "/ /bin /sbin /lib /lib64 /usr /usr/bin /usr/sbin /usr/local /opt "
                                "/home");
}

static bool is_within(const char *path, const char *folder)
{
    const char *rest = is_shared_folder(folder) ? NULL : text_after(path, folder);
    return rest && (*rest == '/' || *rest == '\0');
}

struct survey {
    const struct own_python *python;
    const char *directory;
    struct names homes; /* the folders of own programs and scripts */
};

static void add_home(struct survey *survey, const char *path)
{
    AUTO_FREE char *folder = file_directory(path);
    if (!is_shared_folder(folder))
        names_intern(&survey->homes, folder);
}

static bool is_home(const struct survey *survey, const char *folder)
{
    size_t unused;
    return names_find(&survey->homes, folder, &unused);
}

/* PREFIX/bin and PREFIX/lib may as well be a conda environment as a project. They are taken for a
 * project if the run began inside it. */
static bool is_beside_program(const struct survey *survey, const char *path)
{
    AUTO_FREE char *folder = file_directory(path), *parent = file_directory(folder),
                   *bin = text_format("%s/bin", parent);
    return is_home(survey, folder) || is_home(survey, parent) ||
           (is_home(survey, bin) && is_within(survey->directory, parent));
}

/* Packaged libraries were compiled somewhere else. */
static bool is_compiled_here(const struct survey *survey, const struct frame *frame)
{
    if (*frame->file != '/' || strstr(frame->file, "/include/") || frame_is_library_template(frame))
        return false;
    if (is_within(frame->file, survey->directory))
        return true;
    array_each (home, &survey->homes.texts) {
        AUTO_FREE char *parent = file_directory(*home);
        if (is_within(frame->file, *home) ||
            (is_within(frame->file, parent) && is_within(frame->path, parent)))
            return true;
    }
    return false;
}

static bool is_own_module(const struct survey *survey, const struct frame *frame)
{
    if (!is_library(frame->module))
        return is_own_program(frame->module);
    bool is_extension = strstr(frame->module, ".cpython-") || strstr(frame->module, ".abi3.") ||
                        strstr(frame->path, "-packages/");
    if (is_extension && *frame->path)
        return own_python_has_file(survey->python, frame->path);
    return (*frame->path && is_beside_program(survey, frame->path)) ||
           is_compiled_here(survey, frame);
}

static bool is_native(const struct frame *frame)
{
    return frame->kind == FRAME_NATIVE || frame->kind == FRAME_INLINED;
}

static uint64_t module_key(const struct frame *frame)
{
    return (uintptr_t)(*frame->path ? frame->path : frame->module);
}

/* Whether this is the first frame to be seen of its module and source file. */
static bool is_new(struct map *seen, const struct frame *frame)
{
    const uint64_t parts[] = {module_key(frame), (uintptr_t)frame->file};
    uint64_t key = hash_bytes(parts, sizeof parts);
    bool was_seen = map_number(seen, key);
    map_set_number(seen, key, 1);
    return !was_seen;
}

void own_native_mark(const struct profile *profile, const struct own_python *python,
                     const char *directory)
{
    struct survey survey = {python, directory};
    struct map seen = {0}, own_modules = {0};
    frame_path distinct = {0};
    array_each (frame, &profile->frames)
        if (is_native(frame) && is_new(&seen, frame))
            *array_push(&distinct) = frame;
    array_each (script, &python->scripts.texts)
        add_home(&survey, *script);
    array_each (frame, &distinct)
        if (is_own_program((*frame)->module))
            add_home(&survey, (*frame)->path);
    array_each (frame, &distinct)
        if (!map_number(&own_modules, module_key(*frame)) && is_own_module(&survey, *frame))
            map_set_number(&own_modules, module_key(*frame), 1);
    array_each (frame, &profile->frames)
        if (!frame_is_interpreted(frame))
            frame->is_own = is_native(frame) && map_number(&own_modules, module_key(frame)) &&
                            !frame_is_library_template(frame) && !frame_is_runtime_start(frame) &&
                            !frame_is_cuda_runtime(frame);
    array_free(&distinct);
    map_deinit(&seen);
    map_deinit(&own_modules);
    names_deinit(&survey.homes);
}
