#include "unwind/recovery.h"

#include "proc/base/guard.h"
#include "proc/base/text.h"
#include "unwind/eviction.h"

/* Nothing else is sampled during a call. The longest sound ones index a large compilation unit, or
 * read the symbols of Python from a slow disk. */
#define CALL_CPU_LIMIT_S 2.0
#define CALL_WALL_LIMIT_S 8.0
enum { RESERVE_BYTES = 2 << 20, WALK_FAULT_LIMIT = 3, DAMAGE_LIMIT = 32 };

static const struct {
    const char *words;
    unsigned damage;
} faults[] = {
    [GUARD_CRASHED] = {"crashed", 1},
    [GUARD_STUCK] = {"got stuck", 8},
    [GUARD_NO_MEMORY] = {"ran out of memory", 16},
};

void recovery_init(struct unwinder *unwinder)
{
    unwinder->lost_frame = frames_marker(&unwinder->pool, "[stack lost to a fault]");
    unwinder->reserve = malloc(RESERVE_BYTES);
}

struct named_stack recovery_lost_stack(const struct unwinder *unwinder)
{
    return (struct named_stack){&unwinder->lost_frame, 1, .is_lost = true};
}

static void blame(struct module_cache *cache, struct work_note work, enum guard_outcome outcome)
{
    struct module *module = work.module;
    if (work.stage == WORK_OPENING) {
        map_set_number(&cache->refused, work.file_key, 1);
    } else if (module && work.stage == WORK_NAMING) {
        naming_blame(module);
    } else if (module && work.stage == WORK_WALKING) {
        /* One odd stack should not cost a library all its callers. */
        if (++module->use.walk_faults >= WALK_FAULT_LIMIT || outcome == GUARD_STUCK)
            module->unwind_table.count = 0;
    }
}

static void warn(struct unwinder *unwinder, const char *module, enum guard_outcome outcome)
{
    AUTO_FREE char *message = text_format(
        "runprof's reader of stacks %s%s%s and was set going again, so some stacks are missing or "
        "lack names or callers; the job and its totals are not affected",
        faults[outcome].words, module ? " on " : "", module ? module : "");
    unwinder_warn(unwinder, "unwinder-fault", "", message);
    if (unwinder->has_stopped)
        unwinder_warn(unwinder, "stacks-stopped", "",
                      "the reader of stacks failed too often, so no more stacks were taken; all "
                      "else is recorded");
}

/* A file that is cut short as it is read is no fault of the unwinder's. */
static bool is_explained_by_overwrite(struct module_cache *cache)
{
    bool found = false;
    array_each (item, &cache->modules) {
        struct module *module = *item;
        if (module->is_closed || module->has_changed)
            continue;
        for (size_t i = 0; i < module->file_count; i++)
            module->has_changed |= mapped_file_state(&module->files[i]) == FILE_CHANGED;
        found |= module->has_changed;
    }
    return found;
}

static void evict_all(void *unwinder)
{
    eviction_run(unwinder, true);
}

static void recover(struct unwinder *unwinder, enum guard_outcome outcome)
{
    struct module_cache *cache = &unwinder->module_cache;
    struct work_note work = cache->work;
    if (outcome == GUARD_NO_MEMORY) {
        free(unwinder->reserve);
        unwinder->reserve = NULL;
    }
    cache->fs->blocking_calls += cache->fs->blocking_calls % 2;
    if (work.space)
        address_space_distrust(work.space);
    if (outcome == GUARD_CRASHED && is_explained_by_overwrite(cache))
        return;
    blame(cache, work, outcome);
    unwinder->damage += faults[outcome].damage;
    unwinder->has_stopped = unwinder->damage >= DAMAGE_LIMIT;
    bool has_module = work.module && (work.stage == WORK_WALKING || work.stage == WORK_NAMING);
    warn(unwinder, has_module ? work.module->name : NULL, outcome);
    if (outcome == GUARD_NO_MEMORY)
        guard_call(evict_all, unwinder);
}

bool recovery_try(struct unwinder *unwinder, void (*work)(void *), void *argument)
{
    guard_watch_thread(CALL_CPU_LIMIT_S, CALL_WALL_LIMIT_S);
    unwinder->module_cache.work = (struct work_note){0};
    enum guard_outcome outcome = guard_call(work, argument);
    if (outcome != GUARD_RETURNED)
        recover(unwinder, outcome);
    return outcome == GUARD_RETURNED;
}
