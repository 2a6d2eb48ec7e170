/* watch: a run as it is now. The main program asks again while the answer says to. */
#include <math.h>

#include "analyze/commands.h"
#include "analyze/model/timeline.h"
#include "analyze/tables/hot_table.h"
#include "analyze/tables/procs.h"
#include "proc/base/text.h"
#include "writer/summary/describe.h"

enum { PROCESS_ROWS = 6, HOT_ROWS = 5 };
#define DRAWN_S 120.0
#define RECENT_S 10.0

static void narrow_to_last(struct run *run, double seconds)
{
    window_intersect(&run->window, &(struct stretch){fmax(0, run->wall_s - seconds), INFINITY}, 1);
    run->narrowed = true;
}

struct error *ask_watch(const struct request *request, struct answer *answer)
{
    AUTO_RUN struct run run;
    TRY(run_open(&run, request_operand(request, 0, "last"), request, answer));
    AUTO_FREE char *headline = describe_headline(run.summary, TEXT_COLUMNS);
    AUTO_BUFFER struct buffer memory = {0};
    describe_memory(run.summary, &memory);
    if (run.recording.live) {
        answer_title(answer, "%s: running for %s", json_text_at(run.summary, "name"),
                     human_seconds(run.wall_s).text);
        answer->ask_again_of = text_copy(run.recording.path);
    } else {
        answer_title(answer, "%s", headline);
    }
    answer_field(answer, "Memory", "%s", memory.data);

    narrow_to_last(&run, DRAWN_S);
    AUTO_TIMELINE struct timeline timeline;
    TRY(timeline_read(&run, SPARKLINE_STEPS, &timeline));
    timeline_draw_cpu(&timeline, answer);
    timeline_draw_memory(&timeline, answer);
    timeline_draw_axis(&timeline, answer);

    narrow_to_last(&run, RECENT_S);
    TRY(procs_add(&run, PROCS_BY_ROLE, "In the last ten seconds",
                  request_top(request, PROCESS_ROWS), answer));
    if (!run_has_stacks(&run))
        return NULL;
    AUTO_WEIGHTS struct weights weights;
    TRY(weights_read(&run, CLOCK_CPU, false, &weights));
    weights_warn_of_folds(&weights, answer);
    hot_table_add(answer, "hot", "", &weights, &(struct ranking_rules){RANK_FUNCTION}, HOT_ROWS);
    return NULL;
}
