#include "unwind/interpreter.h"

#include "proc/base/text.h"

uint64_t interpreter_object_address(struct address_space *space, const struct mapping *mapping,
                                    const char *name, uint64_t address_in_file)
{
    const struct mapping *program = address_space_find(space, address_space_program(space)->start);
    uint64_t copy =
        program != mapping && program->module ? module_symbol(program->module, name, NULL) : 0;
    return copy ? copy + program->bias : address_in_file + mapping->bias;
}

static const struct interpreters *examined(struct module *module)
{
    if (!module->interpreters) {
        struct interpreters *found = allocate(1, sizeof *found);
        for (int kind = 0; kind < RUNTIME_COUNT; kind++)
            interpreter_types[kind]->examine(module, &found->of[kind]);
        module->interpreters = found;
    }
    return module->interpreters;
}

void interpreters_destroy(struct interpreters *interpreters)
{
    for (int kind = 0; interpreters && kind < RUNTIME_COUNT; kind++)
        free(interpreters->of[kind].problem);
    free(interpreters);
}

static void find(struct address_space *space, enum runtime_kind kind, struct interpreter *out)
{
    const struct interpreter_type *type = interpreter_types[kind];
    const struct mapping *program = address_space_program(space);
    array_each (mapping, &space->mappings) {
        if (mapping != program && !type->may_be_in(text_basename(mapping->path)))
            continue;
        struct module *module = address_space_find(space, mapping->start)->module;
        if (!module || !examined(module)->of[kind].module)
            continue;
        *out = module->interpreters->of[kind];
        if (out->runtime.address)
            type->relocate(space, mapping, &out->runtime);
        return;
    }
}

const struct interpreters *interpreters_of(struct address_space *space)
{
    if (space->interpreters && space->interpreter_changes == space->changes &&
        !space->interpreter_is_stale)
        return space->interpreters;
    if (!space->interpreters)
        space->interpreters = allocate(1, sizeof *space->interpreters);
    space->interpreter_changes = space->changes;
    space->interpreter_is_stale = false;
    *space->interpreters = (struct interpreters){0};
    for (int kind = 0; kind < RUNTIME_COUNT; kind++)
        find(space, kind, &space->interpreters->of[kind]);
    return space->interpreters;
}

struct runtimes interpreters_runtimes(const struct interpreters *interpreters)
{
    struct runtimes runtimes;
    for (int kind = 0; kind < RUNTIME_COUNT; kind++)
        runtimes.of[kind] = interpreters->of[kind].runtime;
    return runtimes;
}
