#include "sampler/heap/statics.h"

#include "writer/heap_sample.h"

static void add_new(struct statics *statics, struct naming_queue *queue, pid_t pid,
                    const struct code_mapping *code)
{
    static_span_array spans = {0};
    queue->interface->list_statics(queue->unwinder, pid, code, &spans);
    array_each (span, &spans) {
        long stack = span->frame
                         ? stack_rows_stack(queue->rows, (struct named_stack){&span->frame, 1})
                         : stack_rows_marker(queue->rows, heap_kind_marker(HEAP_STATIC));
        struct block block = {
            .source = BLOCK_STATIC, .origin = origin_from_stack(stack), .weight = 1};
        *array_push(&statics->extents) = extent_create(span->start, span->end, block);
        origin_release(block.origin);
    }
    array_free(&spans);
}

static bool add_known(struct statics *statics, const struct statics *old,
                      const struct code_mapping *code)
{
    size_t first = 0;
    array_each (module, &old->modules) {
        if (module->code_start == code->start && module->inode == code->inode) {
            for (size_t i = first; i < first + module->extent_count; i++) {
                *array_push(&statics->extents) = old->extents.items[i];
                old->extents.items[i].block->holders++;
            }
            return true;
        }
        first += module->extent_count;
    }
    return false;
}

void statics_update(struct statics *statics, struct naming_queue *queue, pid_t pid,
                    const code_mapping_array *modules)
{
    struct statics old = *statics;
    *statics = (struct statics){0};
    array_each (code, modules) {
        size_t before = statics->extents.count;
        if (!add_known(statics, &old, code))
            add_new(statics, queue, pid, code);
        *array_push(&statics->modules) =
            (struct static_module){code->start, code->inode, statics->extents.count - before};
    }
    statics_deinit(&old);
}

void statics_deinit(struct statics *statics)
{
    extents_clear(&statics->extents);
    array_free(&statics->extents);
    array_free(&statics->modules);
}
