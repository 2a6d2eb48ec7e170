#include "analyze/findings/findings.h"

#include <math.h>

#include "analyze/model/leak.h"
#include "analyze/model/polling.h"
#include "proc/base/escape.h"
#include "proc/base/text.h"
#include "writer/store.h"
#include "writer/summary/allotment.h"
#include "writer/summary/summary.h"

enum { MOST_FINDINGS = 3 };
#define POLLING_WAKEUPS_PER_S 40.0
#define POLLING_CPU_PERCENT 1.0
#define FILE_SHARE 0.4
#define QUEUE_SHARE 0.3
#define SHORTEST_S 0.5

struct findings {
    struct run *run;
    json_t *list;
};

/* `weight` is roughly the share of the run's cost that is at stake. Takes over the message. */
static void add(struct findings *findings, const char *code, double weight, const char *question,
                char *message)
{
    json_t *finding = json_add_object(findings->list);
    const char *id = json_text_at(findings->run->summary, "id"),
               *path = findings->run->recording.path;
    AUTO_BUFFER struct buffer command = {0};
    buffer_format(&command, "runprof-analyze %s ", question);
    if (text_after(text_basename(path), id) || findings->run->recording.anonymous)
        buffer_format(&command, "%.*s", SHORT_ID_LENGTH, id);
    else
        escape_shell(&command, path);
    json_set_text(finding, "code", code);
    json_set_text(finding, "message", message);
    json_set_text(finding, "command", command.data);
    json_set_number(finding, "weight", weight);
    free(message);
}

static double metric(const struct findings *findings, enum metric which)
{
    return summary_metric(findings->run->summary, which);
}

static void find_idle_polling(struct findings *findings)
{
    double wakeups = metric(findings, METRIC_IDLE_WAKEUPS),
           percent = metric(findings, METRIC_IDLE_CPU);
    if (metric(findings, METRIC_IDLE_SHARE) > 0.3 &&
        (wakeups >= POLLING_WAKEUPS_PER_S || (percent >= POLLING_CPU_PERCENT && wakeups >= 5)))
        add(findings, "idle-polling", 0.3,
            run_has_stacks(findings->run) ? "hot --phase idle" : "procs --by thread --phase idle",
            text_format("It polls while idle: %s wakeups a second and %s of a core, which is %s of "
                        "CPU time a day.",
                        human_number(wakeups).text, human(UNIT_PERCENT, percent).text,
                        human_seconds(percent * 864).text));
}

static struct error *find_in_stacks(struct findings *findings)
{
    AUTO_WEIGHTS struct weights weights;
    TRY(weights_read(findings->run, CLOCK_WAIT, false, &weights));
    struct polling polling = polling_find(&weights);
    char *remark = polling_describe(&weights, &polling);
    if (remark)
        add(findings, "busy-waiting", polling.seconds / weights.cpu_s, "hot --by stack", remark);
    double waited_s = metric(findings, METRIC_IO_WAIT), share = waited_s / findings->run->wall_s;
    if (!(share >= FILE_SHARE && waited_s >= SHORTEST_S))
        return NULL;
    AUTO_FREE double *file_s = weights_by_file(&weights);
    size_t count = weights.profile.files.count, worst = 0;
    for (size_t file = 0; file < count; file++)
        worst = file_s[file] > file_s[worst] ? file : worst;
    bool one = count && file_s[worst] > weights.activity_s[ACTIVITY_FILE] / 2;
    add(findings, "file-wait", share, "hot --clock wait",
        text_format("It spends %s of the run (%s) only waiting for files%s%s.",
                    human_share(share).text, human_seconds(waited_s).text,
                    one ? ", most of it for " : "", one ? weights.profile.files.items[worst] : ""));
    return NULL;
}

static struct error *find_growth(struct findings *findings)
{
    struct leak leak;
    if (!(metric(findings, METRIC_MEMORY_GROWTH) > 0))
        return NULL;
    TRY(leak_find(findings->run, &leak));
    if (!(leak.growth.bytes_per_s > 0))
        return NULL;
    struct buffer text = {0};
    buffer_add_text(&text, "Its memory keeps growing, by ");
    leak_describe(&leak, &text);
    buffer_add_char(&text, '.');
    add(findings, "growing-memory", 1, "memory", buffer_take(&text));
    return NULL;
}

static void note_busy(void *busy_s, enum table_id table, const union cell *row)
{
    (void)table;
    *(double *)busy_s = row[NODE_BUSY].number;
}

/* `busy_s` is the whole machine's CPU time. */
static void find_cores(struct findings *findings, double busy_s)
{
    const json_t *summary = findings->run->summary;
    double wall_s = findings->run->wall_s, cpu_s = metric(findings, METRIC_CPU),
           queued_s = metric(findings, METRIC_RUNQUEUE_WAIT);
    double cores = summary_number(summary, "allocation", "cores"),
           asked = allotment_read(summary).requested;
    if (queued_s >= SHORTEST_S && queued_s > QUEUE_SHARE * cpu_s && queued_s > 0.1 * wall_s) {
        add(findings, "contended", queued_s / (queued_s + cpu_s), "procs --by thread",
            text_format("Its threads waited %s for a core, against %s of running: %s.",
                        human_seconds(queued_s).text, human_seconds(cpu_s).text,
                        cpu_s / wall_s > 0.8 * cores || !(busy_s - cpu_s > 0.25 * cpu_s)
                            ? "at times it had more busy threads than cores"
                            : "the machine was contended, so the wall time is not the job's own"));
        return;
    }

    if (asked >= 2 && wall_s >= 4 * SHORTEST_S && cpu_s / wall_s <= 0.52 * asked)
        add(findings, "unused-cores", 1 - cpu_s / wall_s / asked, "capacity",
            text_format("It was given %s cores and used %s on average.", plain_number(asked).text,
                        human_number(cpu_s / wall_s).text));
}

struct error *findings_add(struct run *run, struct answer *answer)
{
    struct findings findings = {run, json_list(answer->document, "findings")};
    find_idle_polling(&findings);
    double busy_s = NAN;
    TRY(recording_scan(&run->recording, TABLE_NODE, COLUMN(NODE_BUSY), note_busy, &busy_s));
    find_cores(&findings, busy_s);
    TRY(find_growth(&findings));
    if (run_has_stacks(run))
        TRY(find_in_stacks(&findings));
    rows_sort(findings.list, "weight");
    while (json_array_size(findings.list) > MOST_FINDINGS)
        json_array_remove(findings.list, MOST_FINDINGS);
    size_t i;
    json_t *finding;
    json_array_foreach (findings.list, i, finding) {
        json_object_del(finding, "weight");
        answer_field(answer, "Finding", "%s", json_text_at(finding, "message"));
        answer_field(answer, "See", "%s", json_text_at(finding, "command"));
    }
    return NULL;
}
