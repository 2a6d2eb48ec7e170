#include "writer/journal/journal_liveness.h"

#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/text.h"
#include "proc/base/version.h"
#include "proc/node.h"
#include "proc/parse.h"
#include "writer/summary/summary.h"

/* Network file systems show another node's writes late. */
enum { RECENT_S = 120 };

/* Pids are comparable within one boot and one pid namespace. */
static char *pid_space(struct procfs *fs)
{
    AUTO_FREE char *boot = node_boot_id(fs);
    if (!boot || procfs_read_link(fs, getpid(), "ns/pid"))
        return text_copy("");
    return text_format("%s %s", boot, fs->text.data);
}

void journal_liveness_claim(json_t *summary, struct procfs *fs)
{
    struct process_stat stat = {0};
    read_stat(fs, whole_process(getpid()), NULL, &stat);
    AUTO_FREE char *space = pid_space(fs);
    json_t *recorder = json_section(summary, "recorder");
    json_set_text(recorder, "version", RUNPROF_VERSION);
    json_set_number(recorder, "pid", getpid());
    json_set_number(recorder, "start_ticks", (double)stat.start_ticks);
    json_set_text(recorder, "pid_space", space);
}

bool journal_is_live(const json_t *summary, double modified_unix_s)
{
    const json_t *recorder = json_object_get(summary, "recorder");
    struct procfs fs;
    AUTO_ERROR struct error *error = procfs_init(&fs, "/proc");
    AUTO_FREE char *space = pid_space(&fs);
    bool alive = clock_seconds(CLOCK_REALTIME) - modified_unix_s < RECENT_S;
    if (!error && *space && text_equal(space, json_text_at(recorder, "pid_space"))) {
        struct process_stat stat;
        pid_t pid = (pid_t)json_integer_value(json_object_get(recorder, "pid"));
        alive = pid > 0 && read_stat(&fs, whole_process(pid), NULL, &stat) == 0 &&
                stat.state != 'Z' &&
                (double)stat.start_ticks == json_number_at(recorder, "start_ticks");
    }
    procfs_deinit(&fs);
    return alive;
}
