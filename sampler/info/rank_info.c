#include "sampler/info/rank_info.h"

#include <inttypes.h>
#include <unistd.h>

#include "proc/base/claim.h"
#include "proc/base/file.h"
#include "proc/base/map.h"
#include "proc/base/text.h"
#include "proc/base/units.h"
#include "sampler/info/scheduler.h"
#include "sampler/info/variables.h"

enum { USUAL_CHOSEN_RANKS = 64 };

void rank_info_find(struct procfs *fs, struct rank_info *out)
{
    const struct launcher *launcher = launcher_find(fs);
    *out = (struct rank_info){.launcher = launcher, .job = scheduler_job(), .rank = -1};
    if (!launcher)
        return;
    out->rank = variable_number(launcher->rank, 0) - launcher->first_rank;
    out->ranks = variable_number(launcher->ranks, 0);
    out->ranks_on_node = variable_number(launcher->ranks_on_node, 0);
    /* The ranks of another launcher may have inherited it from another node. */
    if (launcher->is_srun && variable_text("SLURMD_NODENAME"))
        out->node = text_copy(variable_text("SLURMD_NODENAME"));
    AUTO_FREE char *launch = launcher_launch(launcher, fs);
    struct short_text digest =
        short_text_format("%08" PRIx32, launch ? (uint32_t)hash_bytes(launch, strlen(launch)) : 0);
    if (out->job && launch) {
        out->step = text_copy(launcher->is_srun ? launch : digest.text);
        return;
    }
    out->step = text_copy("0");
    if (!out->job)
        out->job = text_copy(digest.text);
}

bool rank_info_has_peers(const struct rank_info *rank_info)
{
    return rank_info->rank > 0 || rank_info->ranks > 1 || rank_info->ranks_on_node > 1;
}

static bool holds_number(const char *text, long number)
{
    while (*(text += strcspn(text, "0123456789"))) {
        char *end;
        if (strtol(text, &end, 10) == number)
            return true;
        text = end;
    }
    return false;
}

char *rank_info_own_file(const struct rank_info *rank_info, const char *path)
{
    if (rank_info->rank <= 0 || file_is_stream(path) ||
        holds_number(text_basename(path), rank_info->rank))
        return text_copy(path);
    return claim_other_name(path, short_text_format("%ld", rank_info->rank).text);
}

static void add_tag(json_t *tags, const char *key, const char *value)
{
    if (value && !json_object_get(tags, key))
        json_set_text(tags, key, value);
}

void rank_info_add_tags(const struct rank_info *rank_info, json_t *tags)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    add_tag(tags, "job", rank_info->job);
    if (rank_info->rank >= 0) {
        add_tag(tags, "step", rank_info->step);
        add_tag(tags, "rank", short_text_format("%ld", rank_info->rank).text);
        add_tag(tags, "ranks",
                rank_info->ranks ? short_text_format("%ld", rank_info->ranks).text : NULL);
        add_tag(tags, "node", rank_info->node ? rank_info->node : host);
    }
    const char *array, *index;
    scheduler_array(&array, &index);
    add_tag(tags, "array", array);
    add_tag(tags, "array_index", index);
    add_tag(tags, "workflow", variable_text("CYLC_WORKFLOW_ID CYLC_SUITE_NAME"));
    add_tag(tags, "task", variable_text("CYLC_TASK_NAME"));
    add_tag(tags, "cycle", variable_text("CYLC_TASK_CYCLE_POINT"));
}

struct error *rank_info_is_chosen(const struct rank_info *rank_info, const char *list, bool *out)
{
    long rank = rank_info->rank > 0 ? rank_info->rank : 0, low, high;
    long stride = 1 + (rank_info->ranks - 1) / USUAL_CHOSEN_RANKS;
    *out = list ? text_equal(list, "all") : rank % stride == 0;
    AUTO_TEXTS text_array ranges = {0};
    if (list && !*out)
        text_split(list, ',', &ranges);
    array_each (range, &ranges) {
        char *dash = strchr(*range, '-');
        if (dash)
            *dash = '\0';
        TRY(parse_integer(*range, 0, INT32_MAX, &low));
        TRY(parse_integer(dash ? dash + 1 : *range, low, INT32_MAX, &high));
        *out |= rank >= low && rank <= high;
    }
    return NULL;
}
