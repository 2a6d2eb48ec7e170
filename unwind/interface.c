/* The library's one export. */
#include "unwind/copied_stack.h"
#include "unwind/outside/thread_snapshot.h"
#include "unwind/weave.h"

static struct unwinder *create(struct procfs *fs, const struct unwind_listener *listener)
{
    struct unwinder *unwinder = allocate(1, sizeof *unwinder);
    unwinder->listener = *listener;
    unwinder->module_cache.fs = fs;
    unwinder->namer.pool = &unwinder->pool;
    return unwinder;
}

static void follow_unloads(struct unwinder *unwinder, const _Atomic uint32_t *counts)
{
    unwinder->unloads = counts;
}

static struct unwind_counts counts(const struct unwinder *unwinder)
{
    return unwinder->counts;
}

__attribute__((visibility("default"))) const struct unwinder_interface runprof_unwinder = {
    .create = create,
    .follow_unloads = follow_unloads,
    .program_start = copied_program_start,
    .program_end = copied_program_end,
    .add_modules = copied_add_modules,
    .add_mapped_now = copied_add_mapped_now,
    .forget_unloadable = copied_forget_unloadable,
    .find_python = copied_find_python,
    .name_copy = copied_name,
    .snapshot_start = snapshot_start,
    .snapshot_stop = snapshot_stop,
    .snapshot_blocked = snapshot_blocked,
    .snapshot_running = snapshot_running,
    .rename = weave_again,
    .counts = counts,
};
