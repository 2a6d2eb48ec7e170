#include "unwind/go/reader.h"

#include "proc/base/text.h"
#include "unwind/go/program.h"
#include "unwind/unwind.h"

struct go_modules {
    struct code_process *process;
    struct map programs; /* of struct go_program */
};

static void *open_modules(struct code_process *process)
{
    struct go_modules *modules = allocate(1, sizeof *modules);
    modules->process = process;
    return modules;
}

static void close_modules(void *table)
{
    struct go_modules *modules = table;
    map_free_values(&modules->programs);
    free(modules);
}

static void warn_unsupported(const struct code_process *process, const struct module *module,
                             int minor_version)
{
    AUTO_FREE char *version = minor_version ? text_format("Go 1.%d", minor_version)
                                            : text_copy("an old or unknown version of Go");
    AUTO_FREE char *message =
        text_format("%s was built with %s, and its table of functions cannot be read, so its waits "
                    "have no callers; Go 1.%d to 1.%d are known",
                    module->name, version, GO_OLDEST_MINOR, GO_NEWEST_MINOR);
    const struct unwind_listener *listener = process->module_cache->listener;
    listener->warn(listener->context, "go-unsupported", module->name, message);
}

/* Gives the module's table, and the address as an offset into Go's code. */
static bool find_table(struct go_modules *modules, const struct code_query *query,
                       struct go_table *out, uint64_t *offset)
{
    const struct module *module = query->mapping->module;
    if (!module || module->has_changed || module->is_closed)
        return false;
    struct cursor file = cursor_over(module->image, module->image_size);
    /* A module may be closed and opened again, so its own address is no key. */
    const uint64_t parts[] = {hash_bytes(module->path, strlen(module->path)), module->image_size,
                              module->files[0].stamp.modified_ns};
    uint64_t key = hash_bytes(parts, sizeof parts);
    struct go_program *program = map_pointer(&modules->programs, key);
    if (!program) {
        program = allocate(1, sizeof *program);
        map_set_pointer(&modules->programs, key, program);
        *program = go_program_find(file);
        if (program->state == GO_UNSUPPORTED)
            warn_unsupported(modules->process, module, program->minor_version);
    }
    *out = go_program_table(program, file);
    *offset = query->address - query->mapping->bias - program->code_address;
    return program->state == GO_READABLE;
}

static bool find(void *modules, const struct code_query *query, struct found_code *out)
{
    struct go_table table;
    struct go_function function;
    uint64_t offset;
    if (!find_table(modules, query, &table, &offset) ||
        !go_find_function(&table, offset, &function))
        return false;
    uint64_t code = query->address - offset;
    *out = (struct found_code){code + function.start, code + function.end,
                               function.is_root ? STEP_NOWHERE : STEP_BY_SIZE,
                               .frame_bytes = (uint64_t)function.frame_bytes};
    return true;
}

static void name(void *modules, const struct code_query *query, struct frame_pool *pool,
                 frame_list *out)
{
    struct go_table table;
    uint64_t offset;
    if (!find_table(modules, query, &table, &offset))
        return;
    const struct module *module = query->mapping->module;
    go_places places = {0};
    go_find_places(&table, offset, &places);
    array_each (place, &places) {
        if (!*place->function)
            continue;
        const struct frame *frame = frames_intern(
            pool, (struct frame){place->function, module->name, place->file, place->line,
                                 .kind = place->is_inlined ? FRAME_INLINED : FRAME_NATIVE,
                                 .path = module->path});
        *array_push(out) = frame;
    }
    array_free(&places);
}

const struct code_reader go_reader = {open_modules, find, name, close_modules};
