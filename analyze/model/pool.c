#include "analyze/model/pool.h"

static void append_numbers(number_array *to, const number_array *from)
{
    array_each (value, from)
        *array_push(to) = *value;
}

/* Equal frames of two runs stay apart, but share their texts, which is all that rankings go by. */
static void add_weights(struct weights *pool, const struct weights *one)
{
    struct profile *profile = &pool->profile;
    long frames = (long)profile->frames.count, stacks = (long)profile->stacks.count;
    array_each (frame, &one->profile.frames) {
        struct frame copy = *frame;
        copy.function = names_keep(&profile->texts, frame->function);
        copy.module = names_keep(&profile->texts, frame->module);
        copy.file = names_keep(&profile->texts, frame->file);
        copy.gap_role = names_keep(&profile->texts, frame->gap_role);
        copy.path = names_keep(&profile->texts, frame->path);
        copy.source = frame->source ? names_keep(&profile->texts, frame->source) : NULL;
        if (frame->qualified_name)
            copy.qualified_name = names_keep(&profile->texts, frame->qualified_name);
        *array_push(&profile->frames) = copy;
    }
    array_each (node, &one->profile.stacks)
        *array_push(&profile->stacks) =
            (struct stack_node){node->parent == NO_ROW ? NO_ROW : node->parent + stacks,
                                node->frame == NO_ROW ? NO_ROW : node->frame + frames};
    array_each (wait, &one->waits) {
        long file = wait->file == NO_ROW ? NO_ROW
                                         : (long)names_intern(&pool->pooled_files,
                                                              one->profile.files.items[wait->file]);
        if (file == (long)profile->files.count)
            *array_push(&profile->files) = pool->pooled_files.texts.items[file];
        *array_push(&pool->waits) =
            (struct stack_wait){wait->stack + stacks, file, wait->activity, wait->seconds};
    }
    append_numbers(&pool->seconds, &one->seconds);
    append_numbers(&pool->cpu_by_stack, &one->cpu_by_stack);
    append_numbers(&pool->spinning_s, &one->spinning_s);
    append_numbers(&pool->suspended_s, &one->suspended_s);
    for (int activity = 0; activity < ACTIVITY_COUNT; activity++)
        pool->activity_s[activity] += one->activity_s[activity];
    pool->total_s += one->total_s;
    pool->left_out_s += one->left_out_s;
    pool->estimated_s += one->estimated_s;
    pool->longest_cut_s = fmax(pool->longest_cut_s, one->longest_cut_s);
    pool->cpu_s += one->cpu_s;
    pool->cpu_samples += one->cpu_samples;
    pool->outside_s += one->outside_s;
    pool->recovered_s += one->recovered_s;
}

struct error *pool_add_entry(struct weights *pool, const struct entry *entry,
                             const struct request *request)
{
    array_each (rank, &entry->ranks)
        if ((*rank)->has_stacks)
            TRY(pool_add_entry(pool, *rank, request));
    if (entry->ranks.count)
        return NULL;
    AUTO_RUN struct run run;
    AUTO_WEIGHTS struct weights one = {0};
    AUTO_ANSWER struct answer unused;
    answer_init(&unused);
    TRY(request ? run_open(&run, entry->path, request, &unused) : run_open_whole(&run, entry));
    TRY(weights_read(&run, pool->clock, request && request->all_threads, &one));
    add_weights(pool, &one);
    return NULL;
}

struct error *pool_add_whole(struct weights *pool, const struct entry *entry,
                             const struct request *request)
{
    return pool_add_entry(pool, entry,
                          &(struct request){.from_s = -INFINITY,
                                            .to_s = INFINITY,
                                            .anonymize = entry->anonymous,
                                            .own_code = request->own_code});
}
