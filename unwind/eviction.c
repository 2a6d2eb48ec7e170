#include "unwind/eviction.h"

#include <math.h>

#include "proc/base/clock.h"

#define CALM_PERIOD_S 1.0
#define BUSY_PERIOD_S 0.1 /* while modules are being opened */
/* How much of idle modules is kept: of those that one process used, and of the others. */
#define USED_ONCE_BUDGET_MIB 16.0
#define REUSED_BUDGET_MIB 48.0
/* The upper end lets several large compilers stay. */
#define LIGHTEST_MIB 1.0
#define HEAVIEST_MIB 8.0

/* libdw's tables take about as much again as the files. */
static double weight_mib(const struct module *module)
{
    double mib = 0;
    for (size_t i = 0; i < module->file_count; i++)
        mib += 2 * (double)module->files[i].stamp.bytes / (1 << 20);
    return fmin(fmax(mib, LIGHTEST_MIB), HEAVIEST_MIB);
}

/* A program's mappings outlast it by a second, which is long in a suite of brief tests. If one does
 * need the module again, it is opened anew. */
static bool is_idle(const struct module_cache *cache, const struct module *module)
{
    if (module->use.last_round == cache->round)
        return false;
    return !module->use.mappings || isnan(procfs_cpu_clock(module->use.last_pid));
}

static void close_module(struct unwinder *unwinder, struct module *module)
{
    if (naming_is_busy(module))
        return;
    bool trusts_libdw = naming_close(&unwinder->namer, module);
    module_cache_withdraw(&unwinder->module_cache, module);
    module_close(module, trusts_libdw);
}

static int latest_first(const void *a, const void *b)
{
    return COMPARE((*(struct module *const *)b)->use.last_round,
                   (*(struct module *const *)a)->use.last_round);
}

static void free_closed(struct module_cache *cache)
{
    size_t kept = 0;
    array_each (item, &cache->modules) {
        struct module *module = *item;
        if (!module->is_closed || module->use.mappings) {
            cache->modules.items[kept++] = module;
            continue;
        }
        interpreters_destroy(module->interpreters);
        module_free(module);
    }
    cache->modules.count = kept;
}

bool eviction_is_due(const struct unwinder *unwinder)
{
    bool has_grown = unwinder->module_cache.modules.count > unwinder->modules_kept;
    return clock_now() - unwinder->evicted_s >= (has_grown ? BUSY_PERIOD_S : CALM_PERIOD_S);
}

void eviction_run(struct unwinder *unwinder, bool keep_none)
{
    struct module_cache *cache = &unwinder->module_cache;
    unwinder->evicted_s = clock_now();
    loader_advance(&unwinder->namer.loader);
    array_sort(&cache->modules, latest_first);
    double used_once_mib = USED_ONCE_BUDGET_MIB, reused_mib = REUSED_BUDGET_MIB;
    array_each (item, &cache->modules) {
        struct module *module = *item;
        if (module->is_closed || (!module->has_changed && !is_idle(cache, module)))
            continue;
        double *left_mib = module->use.is_reused ? &reused_mib : &used_once_mib;
        bool stays = !keep_none && !module->has_changed && weight_mib(module) <= *left_mib &&
                     mapped_file_state(&module->files[0]) == FILE_UNCHANGED;
        if (stays)
            *left_mib -= weight_mib(module);
        else
            close_module(unwinder, module);
    }
    free_closed(cache);
    unwinder->modules_kept = cache->modules.count;
    cache->round++;
}
