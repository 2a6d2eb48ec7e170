#include "unwind/r/detect.h"

#include "proc/base/text.h"

#define INNERMOST_CONTEXT "R_GlobalContext"

static const char *const variable_names[R_VARIABLE_COUNT] = {
    [R_NIL] = "R_NilValue",
    [R_GLOBAL_ENVIRONMENT] = "R_GlobalEnv",
    [R_BASE_ENVIRONMENT] = "R_BaseEnv",
    [R_BASE_NAMESPACE] = "R_BaseNamespace",
    [R_IN_BYTECODE] = "R_InBCInterpreter",
    [R_PLACE] = "R_Srcref",
    [R_IS_MAIN_PROGRAM] = "R_running_as_main_program",
    [R_BESIDE_BYTECODE] = "R_interrupts_pending",
};

/* Newest first, each with a function that came with it. The reader checks the choice. */
static const struct {
    const char *added;
    struct r_layout layout;
} layouts[] = {
    {"Rf_allocLang",
     {.promises = 3, .node_stack = 4, .place = 7, .has_inline_calls = true}}, /* 4.4.1 */
    {"R_typeToChar",
     {.promises = 3, .node_stack = 4, .place = 7, .has_inline_calls = true}}, /* 4.4 */
    {"R_removeVarFromFrame", {.promises = 2, .node_stack = 3, .place = 5}},   /* 4.0 */
    {"R_new_altrep", {.promises = 2, .node_stack = 3, .place = 4}},           /* 3.5 */
};

bool r_may_be_in(const char *file_name)
{
    return text_after(file_name, "libR.so");
}

char *r_problem(const struct module *module, const char *reason)
{
    return text_format("the R in %s %s, so its stacks show native frames only", module->name,
                       reason);
}

void r_examine(const struct module *module, struct interpreter *found)
{
    /* A program that links to libR may hold copies of its data, but not its code. */
    if (!module_symbol(module, "Rf_eval", NULL) || !module_symbol(module, "R_NilValue", NULL))
        return;
    uint64_t size = 0;
    found->module = module;
    found->is_whole_module = r_may_be_in(module->name) || text_equal(module->name, "R");
    found->evaluator_start = module_symbol(module, "run_Rmainloop", &size);
    found->evaluator_end = found->evaluator_start + size;
    size_t newest = 0;
    while (newest < COUNT_OF(layouts) && !module_symbol(module, layouts[newest].added, NULL))
        newest++;
    if (newest == COUNT_OF(layouts)) {
        found->problem = r_problem(module, "is older than 3.5");
        return;
    }
    struct r_runtime runtime = {module_symbol(module, INNERMOST_CONTEXT, NULL),
                                .layout = layouts[newest].layout};
    bool has_all = runtime.innermost_context;
    for (int i = 0; i < R_VARIABLE_COUNT; i++) {
        runtime.variables[i] = module_symbol(module, variable_names[i], NULL);
        has_all &= runtime.variables[i] != 0;
    }
    if (has_all)
        found->runtime.r = runtime;
    else
        found->problem = r_problem(module, "does not export what runprof reads");
}

void r_relocate(struct address_space *space, const struct mapping *mapping, union runtime *runtime)
{
    struct r_runtime *r = &runtime->r;
    uint64_t beside_bytecode = r->variables[R_BESIDE_BYTECODE] + mapping->bias;
    r->innermost_context =
        interpreter_object_address(space, mapping, INNERMOST_CONTEXT, r->innermost_context);
    for (int i = 0; i < R_VARIABLE_COUNT; i++)
        r->variables[i] =
            interpreter_object_address(space, mapping, variable_names[i], r->variables[i]);
    /* Its neighbours stay in the library, even if it is moved. */
    r->variables[R_BESIDE_BYTECODE] = beside_bytecode;
}
