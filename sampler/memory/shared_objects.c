#include "sampler/memory/shared_objects.h"

#include <math.h>

#include "proc/base/clock.h"
#include "proc/base/text.h"

#define BUDGET_SHARE 0.0005
#define ALLOWANCE_S 0.03
#define SMALLEST_BYTES MIB
/* The clock that stamps files moves in steps. */
#define FILE_CLOCK_STEP_S 0.01
enum { OBJECT_LIMIT = 256 };

static struct shared_object *find(const struct shared_objects *shared, struct shared_id id)
{
    array_each (object, &shared->objects)
        if (object->id.kind == id.kind && object->id.inode == id.inode)
            return object;
    return NULL;
}

/* A file in /dev/shm that was only written is like any file in the page cache. */
static bool is_measured(const struct shared_object *object)
{
    return !isnan(object->bytes) && !object->foreign &&
           (object->mapped_bytes > 0 || object->id.kind != SHARED_NAMED);
}

static bool read_state(struct procfs *fs, const struct shared_object *object,
                       struct shared_state *out)
{
    if (object->id.kind == SHARED_SEGMENT)
        return read_shared_segment(fs, object->id.inode, out);
    if (object->path && read_shared_file(fs, object->path, object->id.inode, out))
        return true;
    return object->opener &&
           read_shared_file(fs,
                            short_text_format("%d/fd/%d", object->opener, object->descriptor).text,
                            object->id.inode, out);
}

static bool is_foreign(struct tree *tree, const struct shared_object *object)
{
    struct shared_state state;
    if (!read_state(tree->fs, object, &state))
        return false;
    if (object->id.kind == SHARED_SEGMENT)
        return !tree_find(tree, state.creator);
    return object->id.kind == SHARED_NAMED &&
           state.age_s > clock_now() - tree->launch_s + FILE_CLOCK_STEP_S;
}

static void note_holding(struct tree *tree, const struct process *process,
                         const struct holding *holding)
{
    struct shared_objects *shared = &tree->shared;
    bool is_mapping = holding->descriptor < 0;
    struct shared_object *object = find(shared, holding->id);
    bool is_new = !object;
    if (is_new && (holding->id.kind == SHARED_NOT || shared->objects.count == OBJECT_LIMIT ||
                   (is_mapping && holding->bytes < SMALLEST_BYTES)))
        return;
    if (is_new) {
        object = array_push(&shared->objects);
        *object = (struct shared_object){.id = holding->id, .bytes = NAN};
    }
    if (holding->path)
        text_replace(&object->path, holding->path);
    if (is_mapping && !object->holder) {
        object->holder = process->pid;
        object->holder_virtual_bytes = process->memory.status.virtual_bytes;
    }
    if (!is_mapping && !object->opener) {
        object->opener = process->pid;
        object->descriptor = holding->descriptor;
    }
    object->mapped_bytes = fmax(object->mapped_bytes, holding->offset_bytes + holding->bytes);
    if (is_new)
        object->foreign = is_foreign(tree, object);
}

static void look_at(struct tree *tree, struct process *process)
{
    struct memory_estimate *memory = &process->memory;
    AUTO_HOLDINGS holding_array holdings = {0};
    read_open_holdings(tree->fs, process->pid, &holdings);
    read_mapped_holdings(tree->fs, process_memory_task(process), "maps", &holdings);
    array_each (holding, &holdings)
        note_holding(tree, process, holding);
    memory->unlisted = false;
}

/* Only a process that has run since the last look can hold anything new. */
static void look(struct tree *tree, bool at_all)
{
    struct shared_objects *shared = &tree->shared;
    double start_s = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    double credit_s = BUDGET_SHARE * tree->now_s + ALLOWANCE_S - shared->spent_s, cost_s = 0;
    array_each (item, &tree->processes) {
        struct process *process = *item;
        if (!process->gone && memory_estimate_rss(&process->memory) > 0 &&
            (at_all || process->memory.unlisted) && cost_s < credit_s + ALLOWANCE_S) {
            look_at(tree, process);
            cost_s = clock_seconds(CLOCK_THREAD_CPUTIME_ID) - start_s;
        }
    }
    shared->spent_s += cost_s;
}

/* Says whether it has lost the process through which it was followed. */
static bool measure(struct tree *tree, struct shared_object *object)
{
    struct shared_state state;
    const struct process *holder = object->holder ? tree_find(tree, object->holder) : NULL;
    bool was_known = !isnan(object->bytes), was_held = object->holder;
    object->bytes = read_state(tree->fs, object, &state) ? state.bytes : NAN;
    if (!holder || !(holder->memory.status.virtual_bytes > object->holder_virtual_bytes - MIB))
        object->holder = 0;
    if (!isnan(object->bytes))
        return false;
    object->opener = 0;
    return was_known || (was_held && !object->holder);
}

static bool measure_all(struct tree *tree)
{
    bool any_lost = false;
    array_each (object, &tree->shared.objects)
        any_lost |= measure(tree, object);
    return any_lost;
}

static void forget_the_gone(struct shared_objects *shared)
{
    for (size_t i = shared->objects.count; i-- > 0;) {
        struct shared_object *object = &shared->objects.items[i];
        if (isnan(object->bytes) && !object->holder) {
            free(object->path);
            array_remove(&shared->objects, i);
        }
    }
}

static void note_mixture(struct tree *tree)
{
    size_t measured = 0, others = 0;
    array_each (object, &tree->shared.objects) {
        measured += is_measured(object);
        others += !is_measured(object) && object->mapped_bytes > 0;
    }
    bool mixed = measured && others && !tree->shared.has_peers;
    /* Only a scan can tell them apart. */
    if (mixed && !tree->shared.mixed)
        array_each (item, &tree->processes)
            (*item)->memory.doubt_bytes += (*item)->memory.shmem_bytes;
    tree->shared.mixed = mixed;
}

/* An object that is found late was in the estimate until then, so the machine's total is given to
 * it without the objects. */
static void note_tmpfs(struct shared_objects *shared, const double *sums)
{
    double node_bytes = shared->fresh_node_bytes, unmapped_bytes = 0;
    if (!node_bytes)
        return;
    shared->fresh_node_bytes = 0;
    array_each (object, &shared->objects) {
        double bytes = object->foreign ? 0 : known_or(object->bytes, 0);
        node_bytes -= bytes;
        unmapped_bytes += is_measured(object) ? 0 : bytes;
    }
    double written_bytes = sums[METRIC_SYSCALL_WRITE] - known_or(sums[METRIC_STORAGE_WRITE], 0);
    tmpfs_estimate_update(&shared->tmpfs, node_bytes, written_bytes);
    double bytes = fmax(unmapped_bytes,
                        fmin(unmapped_bytes + shared->tmpfs.bytes, shared->tmpfs.written_bytes));
    shared->tmpfs_peak_bytes = fmax(shared->tmpfs_peak_bytes, bytes);
}

/* The part of the machine's growth that the measured objects explain needs no look. */
static bool has_grown_unexplained(struct shared_objects *shared)
{
    double bytes = shared->fresh_node_bytes = read_node_shared_bytes();
    array_each (object, &shared->objects)
        bytes -= known_or(object->bytes, 0);
    bool moved = fabs(bytes - shared->node_bytes) >= SMALLEST_BYTES;
    if (moved)
        shared->node_bytes = bytes;
    return moved;
}

void shared_objects_follow(struct tree *tree)
{
    struct shared_objects *shared = &tree->shared;
    if (!tree->changed || tree->fs->stand_in)
        return;
    shared->all_owed |= measure_all(tree);
    shared->look_owed |= has_grown_unexplained(shared);
    shared->spent_s = fmax(shared->spent_s, BUDGET_SHARE * tree->now_s - ALLOWANCE_S);
    if ((shared->look_owed || shared->all_owed) &&
        shared->spent_s < BUDGET_SHARE * tree->now_s + ALLOWANCE_S) {
        look(tree, shared->all_owed);
        shared->look_owed = false;
        shared->all_owed = measure_all(tree);
        forget_the_gone(shared);
    }
    note_mixture(tree);
}

void shared_objects_confirm(struct tree *tree)
{
    array_each (object, &tree->shared.objects) {
        struct shared_state state;
        if (is_measured(object))
            object->bytes =
                read_state(tree->fs, object, &state) ? fmin(object->bytes, state.bytes) : 0;
    }
}

double shared_objects_unmeasured_pss(struct tree *tree, struct task_id task)
{
    AUTO_HOLDINGS holding_array mappings = {0};
    read_mapped_holdings(tree->fs, task, "smaps", &mappings);
    double bytes = 0;
    array_each (mapping, &mappings) {
        const struct shared_object *object = find(&tree->shared, mapping->id);
        if (object && !is_measured(object))
            bytes += mapping->pss_bytes;
    }
    return bytes;
}

/* Pages leave the page tables when a process lets go of them, or ends, seen or not. */
static double opaque_bytes_that_may_be_unmapped(const struct tree *tree, double mapped_bytes)
{
    double length = 0, left = tree->shared.dropped_bytes;
    array_each (object, &tree->shared.objects) {
        const struct process *holder = object->holder ? tree_find(tree, object->holder) : NULL;
        if (holder && isnan(object->bytes) && !object->foreign) {
            length += object->mapped_bytes;
            left = fmax(left, holder->stat.children_minor_faults * tree->fs->page_bytes);
        }
    }
    return fmin(left, length - mapped_bytes);
}

double shared_objects_unmapped_bytes(struct tree *tree, const double *sums)
{
    struct shared_objects *shared = &tree->shared;
    note_tmpfs(shared, sums);
    if (!shared->objects.count || shared->has_peers)
        return 0;
    double measured = 0, pss = 0, unmeasured_pss = 0;
    array_each (object, &shared->objects)
        measured += is_measured(object) ? object->bytes : 0;
    /* The job can have filled no more than it touched or wrote. */
    measured = fmin(measured, known_or(sums[METRIC_MINOR_FAULTS], 0) * tree->fs->page_bytes +
                                  known_or(sums[METRIC_SYSCALL_WRITE], 0));
    array_each (item, &tree->processes) {
        double bytes = memory_estimate_shmem(&(*item)->memory);
        pss += bytes;
        unmeasured_pss += fmin(bytes, (*item)->memory.unmeasured_shmem_bytes);
    }
    double unmapped = fmax(0, measured - (pss - unmeasured_pss));
    double unknown = opaque_bytes_that_may_be_unmapped(tree, measured > 0 ? unmeasured_pss : pss);
    if (unknown > 0)
        shared->ceiling_bytes =
            fmax(shared->ceiling_bytes, known_or(sums[METRIC_PSS], 0) + unmapped + unknown);
    return unmapped;
}

void shared_objects_warn_of_leftovers(struct tree *tree)
{
    const char *largest = NULL;
    double total = 0, largest_bytes = 0;
    size_t count = 0;
    array_each (object, &tree->shared.objects) {
        struct shared_state state;
        if (object->foreign || !object->path ||
            !read_shared_file(tree->fs, object->path, object->id.inode, &state))
            continue;
        count++;
        total += state.bytes;
        if (state.bytes > largest_bytes) {
            largest = object->path;
            largest_bytes = state.bytes;
        }
    }
    if (total >= SMALLEST_BYTES)
        recorder_warn(tree->recorder, "shared-memory-left",
                      "the job left %s in %s%s, which stays in the machine's memory until it is "
                      "deleted",
                      human_bytes(total).text, largest,
                      count > 1 ? short_text_format(" and %zu more", count - 1).text : "");
}
