#include "sampler/sources/traffic/node_traffic.h"

#include <errno.h>

#include "proc/base/clock.h"
#include "proc/traffic/fabric.h"
#include "proc/traffic/lustre.h"
#include "proc/traffic/nfs.h"
#include "sampler/sources/traffic/tally.h"

#define SHORTEST_PERIOD_S 1.0

struct node_traffic {
    struct tally tally;
    struct procfs folder;
    double launch_s, asked_s;
};

static int read_meters(struct node_traffic *traffic, meter_list *out)
{
    if (traffic->tally.kind == TRAFFIC_NFS)
        return nfs_read(&traffic->folder, out);
    if (traffic->tally.kind == TRAFFIC_LUSTRE)
        return lustre_read(out);
    fabric_read(&traffic->folder, out);
    return 0;
}

static int take_reading(struct node_traffic *traffic, double now_s)
{
    struct tally *tally = &traffic->tally;
    double before_s = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    bool is_first = isnan(tally->from_s);
    AUTO_METERS meter_list meters = {0};
    int code = read_meters(traffic, &meters);
    if (!code)
        tally_add(tally, &meters, is_first ? clock_now() - traffic->launch_s : now_s);
    /* The first is the dearest, and says little of the others. */
    if (!is_first)
        tally_charge(tally, now_s, clock_seconds(CLOCK_THREAD_CPUTIME_ID) - before_s);
    return code;
}

static struct error *open_kind(enum traffic_kind kind, const char *folder,
                               const struct job_view *job, struct recorder *recorder, void **out)
{
    struct node_traffic *traffic = allocate(1, sizeof *traffic);
    traffic->launch_s = job->launch_s;
    tally_init(&traffic->tally, kind, recorder);
    folder_open(&traffic->folder, folder);
    if (take_reading(traffic, 0) != EACCES) {
        traffic->tally.due_s = clock_now() - job->launch_s + SHORTEST_PERIOD_S;
        *out = traffic;
        return NULL;
    }
    /* No warning, since it would come with every run and its reader can do nothing about it. */
    tally_set_state(&traffic->tally, TRAFFIC_DENIED);
    procfs_deinit(&traffic->folder);
    free(traffic);
    return NULL;
}

static void sample_kind(void *state, double now_s)
{
    struct node_traffic *traffic = state;
    traffic->asked_s = now_s;
    if (now_s >= traffic->tally.due_s)
        take_reading(traffic, now_s);
}

static void close_kind(void *state)
{
    struct node_traffic *traffic = state;
    struct tally *tally = &traffic->tally;
    /* The first reading may have come only after the job's end. */
    if (tally->from_s < traffic->asked_s &&
        (tally->read_s >= traffic->asked_s || take_reading(traffic, traffic->asked_s) == 0))
        tally_finish(tally);
    tally_deinit(tally);
    procfs_deinit(&traffic->folder);
    free(traffic);
}

static struct error *open_fabric(const struct job_view *job, struct recorder *recorder, void **out)
{
    return open_kind(TRAFFIC_FABRIC, FABRIC_FOLDER, job, recorder, out);
}

static struct error *open_nfs(const struct job_view *job, struct recorder *recorder, void **out)
{
    return open_kind(TRAFFIC_NFS, "/proc", job, recorder, out);
}

static struct error *open_lustre(const struct job_view *job, struct recorder *recorder, void **out)
{
    return open_kind(TRAFFIC_LUSTRE, "/", job, recorder, out);
}

/* Every rank on a node asks the same firmware, so the fabric is read less often. */
const struct source fabric_source = {.name = "fabric",
                                     .period_s = 5,
                                     .may_block = true,
                                     .exists = fabric_exists,
                                     .open = open_fabric,
                                     .sample = sample_kind,
                                     .close = close_kind};
const struct source nfs_source = {.name = "NFS",
                                  .period_s = 2,
                                  .may_block = true,
                                  .exists = nfs_exists,
                                  .open = open_nfs,
                                  .sample = sample_kind,
                                  .close = close_kind};
const struct source lustre_source = {.name = "Lustre",
                                     .period_s = 2,
                                     .may_block = true,
                                     .exists = lustre_exists,
                                     .open = open_lustre,
                                     .sample = sample_kind,
                                     .close = close_kind};
