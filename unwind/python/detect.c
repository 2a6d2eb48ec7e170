#include "unwind/python/detect.h"

#include "proc/base/text.h"

enum { OLDEST_MINOR = 8 };

struct debug_header {
    char cookie[8];
    uint64_t version, free_threaded;
};

/* 0 for Python 2 and for anything before 3.8. */
static unsigned minor_version(const struct module *module)
{
    const unsigned char *version =
        module_bytes(module, module_symbol(module, "Py_Version", NULL), 4);
    if (module_symbol(module, "Py_Version", NULL) && version)
        return version[3] == 3 ? version[2] : 0;
    /* The first function that each of the older versions added. */
    static const char *const added[] = {"PyCode_NewWithPosOnlyArgs", "PyFrame_GetBack",
                                        "PyIter_Send"};
    for (unsigned i = COUNT_OF(added); i-- > 0;)
        if (module_symbol(module, added[i], NULL))
            return OLDEST_MINOR + i;
    return 0;
}

/* A newer version's table may be laid out otherwise. These offsets are spread over all of it, and
 * have never changed, so they show whether it is. */
static bool plausible(const struct python_layout *layout)
{
    const uint32_t *at = layout->at;
    uint32_t extra = python_extra_header_bytes(layout);
    return at[PYTHON_OBJECT_TYPE] == 8 + extra && at[PYTHON_BYTES_LENGTH] == 16 + extra &&
           at[PYTHON_BYTES_DATA] == 32 + extra && at[PYTHON_TEXT_LENGTH] == 16 + extra &&
           at[PYTHON_TEXT_STATE] == 32 + extra && at[PYTHON_THREAD_NEXT] == 8 &&
           at[PYTHON_FRAME_PREVIOUS] == 8 && at[PYTHON_CODE_NAME] == at[PYTHON_CODE_FILE] + 8 &&
           at[PYTHON_THREAD_NATIVE_ID] == at[PYTHON_THREAD_ID] + 8;
}

/* Returns what is wrong, or NULL. */
static const char *read_debug_offsets(const struct module *module, uint64_t runtime,
                                      struct python_layout *layout)
{
    struct debug_header header;
    const unsigned char *bytes = module_bytes(module, runtime, sizeof header);
    if (!bytes || memcmp(bytes, "xdebugpy", sizeof header.cookie) != 0)
        return "does not describe its own layout";
    memcpy(&header, bytes, sizeof header);
    layout->is_free_threaded = header.free_threaded != 0;
    for (int field = 0; field < PYTHON_FIELD_COUNT; field++) {
        bytes = module_bytes(module, runtime + layout->at[field], sizeof *layout->at);
        if (bytes && layout->at[field])
            memcpy(&layout->at[field], bytes, sizeof *layout->at);
    }
    return plausible(layout) ? NULL : "is newer than this runprof";
}

bool python_may_be_in(const char *file_name)
{
    return text_after(file_name, "python") || text_after(file_name, "libpython");
}

void python_examine(const struct module *module, struct interpreter *found)
{
    uint64_t size = 0, code_type = module_symbol(module, "PyCode_Type", NULL);
    /* A program that links to libpython may hold copies of its data, but not its code. */
    if (!code_type || !module_symbol(module, "Py_GetVersion", NULL))
        return;
    found->module = module;
    found->is_whole_module = strstr(module->name, "python");
    found->evaluator_start = module_symbol(module, "_PyEval_EvalFrameDefault", &size);
    found->evaluator_end = found->evaluator_start + size;
    unsigned minor = minor_version(module);
    struct python python = {module_symbol(module, "_PyRuntime", NULL), code_type,
                            module_symbol(module, "PyUnicode_Type", NULL),
                            module_symbol(module, "PyBytes_Type", NULL), found->evaluator_start};
    for (const struct python_layout *known = python_layouts; known->minor && known->minor <= minor;
         known++)
        python.layout = *known;
    /* The collector's offsets lie beyond those that show whether a newer table is the same. */
    if (python.layout.minor != minor)
        python.layout.at[PYTHON_INTERPRETER_GC] = 0;
    python.layout.minor = minor;
    const char *problem = NULL;
    if (!minor || !python.runtime)
        problem = "is older than 3.8, or not CPython";
    else if (minor >= PYTHON_FIRST_SELF_DESCRIBING)
        problem = read_debug_offsets(module, python.runtime, &python.layout);
    if (problem)
        found->problem = text_format("the Python in %s %s, so its stacks show native frames only",
                                     module->name, problem);
    else
        found->runtime.python = python;
}

void python_relocate(struct address_space *space, const struct mapping *mapping,
                     union runtime *runtime)
{
    struct python *python = &runtime->python;
    static const char *const names[] = {"_PyRuntime", "PyCode_Type", "PyUnicode_Type",
                                        "PyBytes_Type"};
    uint64_t *const addresses[] = {&python->runtime, &python->code_type, &python->text_type,
                                   &python->bytes_type};
    python->evaluator += mapping->bias;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        *addresses[i] = interpreter_object_address(space, mapping, names[i], *addresses[i]);
}
