#include "sampler/info/gpu_allotment.h"

#include <math.h>

#include "proc/base/text.h"
#include "sampler/info/variables.h"

#define DIGITS "0123456789"

static bool is_id(const char *word)
{
    if (text_after(word, "GPU-") || text_after(word, "MIG-"))
        return word[4] && !word[4 + strspn(word + 4, DIGITS "abcdefABCDEFGPU-/")];
    return *word && !word[strspn(word, DIGITS)];
}

void gpu_ids_parse(const char *list, text_array *out)
{
    AUTO_TEXTS text_array words = {0};
    text_split(list, ',', &words);
    array_each (word, &words) {
        const char *id = text_trim(*word);
        if (!is_id(id))
            return;
        if (text_index(id, (const char *const *)out->items, out->count) < 0)
            *array_push(out) = text_copy(id);
    }
}

static void set_count(json_t *allocation, double count, const char *source)
{
    json_set_number(allocation, "gpus", count);
    json_set_text(allocation, "gpus_source", source);
}

void gpu_allotment_describe(json_t *summary, bool is_attached)
{
    /* From the narrowest: a task's, a step's, the job's. */
    static const char *const lists[] = {"CUDA_VISIBLE_DEVICES", "SLURM_STEP_GPUS",
                                        "SLURM_JOB_GPUS"};
    json_t *allocation = json_section(summary, "allocation");
    set_count(allocation, NAN, NULL);
    if (is_attached)
        return;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const char *list = getenv(lists[i]);
        if (!list)
            continue;
        AUTO_TEXTS text_array ids = {0};
        gpu_ids_parse(list, &ids);
        set_count(allocation, (double)ids.count, lists[i]);
        array_each (id, &ids)
            json_array_append_new(json_list(allocation, "gpu_ids"), json_from_text(*id));
        /* Hiding them from CUDA does not give them back to the scheduler. */
        if (ids.count)
            return;
    }
    long count = variable_number("SLURM_GPUS_ON_NODE", -1);
    if (count >= 0)
        set_count(allocation, (double)count, "SLURM_GPUS_ON_NODE");
}
