#include "unwind/copied_stack.h"

#include "unwind/generated/tables.h"
#include "unwind/weave.h"

static struct address_space *space_of(const struct unwinder *unwinder, uint64_t program)
{
    return map_pointer(&unwinder->programs, program);
}

void copied_program_start(struct unwinder *unwinder, uint64_t program, pid_t pid, uint64_t parent)
{
    struct address_space *space = allocate(1, sizeof *space);
    *space = (struct address_space){.pid = pid, .module_cache = &unwinder->module_cache};
    if (parent)
        address_space_copy(space, space_of(unwinder, parent));
    map_set_pointer(&unwinder->programs, program, space);
}

void copied_program_end(struct unwinder *unwinder, uint64_t program)
{
    struct address_space *space = space_of(unwinder, program);
    map_remove(&unwinder->programs, program);
    code_tables_release(space);
    address_space_deinit(space);
    free(space);
}

bool copied_add_modules(struct unwinder *unwinder, uint64_t program, const void *list,
                        size_t length, bool permanent, double listed_s)
{
    struct address_space *space = space_of(unwinder, program);
    unsigned changes = space->changes;
    address_space_add_modules(space, cursor_over(list, length), permanent, listed_s);
    return space->changes != changes;
}

bool copied_add_mapped_now(struct unwinder *unwinder, uint64_t program)
{
    struct address_space *space = space_of(unwinder, program);
    unsigned changes = space->changes;
    address_space_read_maps(space, 0, false);
    return space->changes != changes;
}

void copied_forget_unloadable(struct unwinder *unwinder, uint64_t program)
{
    address_space_forget_unloadable(space_of(unwinder, program));
}

struct runtimes copied_find_runtimes(struct unwinder *unwinder, uint64_t program)
{
    return interpreters_runtimes(interpreters_of(space_of(unwinder, program)));
}

bool copied_name(struct unwinder *unwinder, uint64_t program, const struct stack_copy *copy,
                 enum unmapped_policy policy, struct named_stack *out)
{
    struct address_space *space = space_of(unwinder, program);
    walk_stack(space, &copy->native, &unwinder->walk);
    if (unwinder->walk.end == WALK_UNMAPPED && policy == UNMAPPED_REFUSE)
        return false;
    unwinder->counts.samples++;
    if (unwinder->walk.end != WALK_ROOT)
        unwinder->counts.incomplete++;
    *out = (struct named_stack){0};
    weave_stack(unwinder, interpreters_of(space), copy->interpreted, out);
    return true;
}
