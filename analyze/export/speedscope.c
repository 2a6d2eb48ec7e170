/* speedscope's own format. The first profile is the whole job's. If several threads
 * have a part in it, one for each follows, the heaviest first. */
#include "analyze/export/export.h"
#include "analyze/model/call_tree.h"
#include "proc/base/text.h"
#include "proc/base/version.h"

struct speedscope {
    const struct weights *weights;
    bool with_interpreter;
    json_t *frames, *profiles;
    struct map frame_numbers; /* plus one */
};

static json_t *add_profile(struct speedscope *file, const char *name)
{
    json_t *profile = json_add_object(file->profiles);
    json_list(profile, "samples");
    json_list(profile, "weights");
    json_set_text(profile, "type", "sampled");
    json_set_text(profile, "name", name);
    const char *unit = file->weights->clock == CLOCK_WAKEUPS ? "none" : "seconds";
    json_set_text(profile, "unit", file->weights->in_bytes ? "bytes" : unit);
    json_set_number(profile, "startValue", 0);
    json_set_number(profile, "endValue", 0);
    return profile;
}

static json_int_t frame_number(struct speedscope *file, const struct frame *frame)
{
    uint64_t key = frame_key(frame, RANK_FUNCTION);
    if (!map_number(&file->frame_numbers, key)) {
        json_t *entry = json_add_object(file->frames);
        json_set_text(entry, "name", frame_name(frame));
        json_set_text(entry, "file",
                      frame_is_interpreted(frame) && *frame->file ? frame->file : frame->module);
        if (frame->first_line > 0)
            json_set_number(entry, "line", frame->first_line);
        map_set_number(&file->frame_numbers, key, json_array_size(file->frames));
    }
    return (json_int_t)map_number(&file->frame_numbers, key) - 1;
}

static void add_sample(struct speedscope *file, json_t *profile, long stack, double weight)
{
    json_t *sample = json_array();
    frame_path path = {0};
    profile_path(&file->weights->profile, stack, file->with_interpreter, &path);
    for (size_t depth = path.count; depth-- > 0;)
        json_array_append_new(sample, json_integer(frame_number(file, path.items[depth])));
    array_free(&path);
    json_array_append_new(json_object_get(profile, "samples"), sample);
    json_array_append_new(json_object_get(profile, "weights"), json_from_number(weight));
    json_set_number(profile, "endValue", json_number_at(profile, "endValue") + weight);
}

static void add_whole_job(struct speedscope *file)
{
    json_t *profile =
        add_profile(file, file->weights->in_bytes ? "memory" : clock_names[file->weights->clock]);
    merged_stacks stacks = {0};
    call_tree_stacks(file->weights, file->with_interpreter, 0, &stacks);
    array_each (merged, &stacks)
        add_sample(file, profile, merged->stack, merged->seconds);
    array_free(&stacks);
    json_set_number(profile, "endValue", file->weights->total_s);
}

/* One thread's shares. */
struct thread_part {
    const struct thread_share *first;
    size_t count;
    double weight;
};

static int by_weight(const void *left, const void *right)
{
    const struct thread_part *a = left, *b = right;
    int order = COMPARE(b->weight, a->weight);
    return order ? order : COMPARE(a->first, b->first);
}

static void add_threads(struct speedscope *file, const struct thread_shares *shares)
{
    ARRAY(struct thread_part) threads = {0};
    array_each (share, &shares->shares) {
        if (!share->kind)
            continue;
        if (!threads.count || array_last(&threads)->first->kind != share->kind)
            array_push(&threads)->first = share;
        array_last(&threads)->count++;
        array_last(&threads)->weight += share->weight;
    }
    array_sort(&threads, by_weight);
    for (size_t i = 0; threads.count > 1 && i < threads.count; i++) {
        const struct thread_share *first = threads.items[i].first;
        json_t *profile = add_profile(file, shares->kinds.texts.items[first->kind]);
        for (size_t j = 0; j < threads.items[i].count; j++)
            add_sample(file, profile, first[j].stack, first[j].weight);
    }
    array_free(&threads);
}

struct error *export_speedscope(struct run *run, const struct request *request,
                                struct answer *answer)
{
    AUTO_WEIGHTS struct weights weights;
    TRY(export_weights(run, request, answer, &weights));
    AUTO_THREAD_SHARES struct thread_shares shares;
    TRY(thread_shares_read_each(run, &weights, &shares));
    AUTO_JSON json_t *document =
        json_pack("{s:s,s:s}", "$schema", "https://www.speedscope.app/file-format-schema.json",
                  "exporter", "runprof " RUNPROF_VERSION);
    json_set_text(document, "name", json_text_at(run->summary, "name"));
    struct speedscope file = {&weights, request->interpreter,
                              json_list(json_section(document, "shared"), "frames"),
                              json_list(document, "profiles")};
    add_whole_job(&file);
    add_threads(&file, &shares);
    map_deinit(&file.frame_numbers);
    export_json(&answer->file, document);
    return NULL;
}
