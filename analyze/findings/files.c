/* Findings about files. */
#include "analyze/findings/rules.h"
#include "proc/base/text.h"

#define FILE_SHARE 0.4

/* The file that took over half of the time waited for files, or NULL. */
static const char *main_file(const struct weights *waiting)
{
    AUTO_FREE double *file_s = weights_by_file(waiting);
    size_t worst = 0;
    for (size_t file = 0; file < waiting->profile.files.count; file++)
        if (file_s[file] > file_s[worst])
            worst = file;
    bool dominates =
        waiting->profile.files.count && file_s[worst] > waiting->activity_s[ACTIVITY_FILE] / 2;
    return dominates ? waiting->profile.files.items[worst] : NULL;
}

static struct finding find_file_wait(const struct facts *facts)
{
    double waited_s = facts->metrics[METRIC_IO_WAIT], share = waited_s / facts->wall_s;
    if (!facts->has_stacks || !(share >= FILE_SHARE && waited_s >= FINDING_SHORTEST_S))
        return NO_FINDING;
    const char *file = main_file(&facts->waiting);
    return (struct finding){
        .at_stake_s = waited_s,
        .question = "hot --clock wait",
        .advice = text_copy("Try a faster file system"),
        .evidence = text_format("It spends %s of the run (%s) only waiting for files%s%s.",
                                human_share(share).text, human_seconds(waited_s).text,
                                file ? ", most of it for " : "", file ? file : "")};
}

const struct rule rule_file_wait = {
    "file-wait", find_file_wait,
    "It only waits for files for " TEXT_OF(FILE_SHARE) " of the run or more"};
