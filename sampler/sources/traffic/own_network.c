#include "sampler/sources/traffic/own_network.h"

#include <unistd.h>

#include "proc/base/clock.h"

/* A job that was in another namespace for longer may have had traffic there. */
#define LATEST_ENTRY_S 1.0
/* Of one core, for looking through the machine's processes. */
#define CENSUS_BUDGET 0.0001

static void add_counts(struct own_network *own, const uint64_t counts[METER_COUNTS], double now_s)
{
    AUTO_METERS meter_list meters = {0};
    memcpy(meters_add(&meters, "", "")->counts, counts, METER_COUNTS * sizeof *counts);
    tally_add(&own->tally, &meters, now_s);
}

static void give_up(struct own_network *own)
{
    if (own->is_counting)
        tally_set_state(&own->tally, TRAFFIC_WITHDRAWN);
    network_namespace_release(own->fs, &own->files);
    own->is_counting = false;
    own->has_given_up = true;
}

static bool is_shared(struct own_network *own, double now_s)
{
    double before_s = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    /* The job's orphans come to runprof, unless it was attached. */
    bool has_strangers = network_namespace_has_strangers(
        own->fs, own->namespace, own->job.network->is_attached ? own->job.root : getpid());
    own->census_due_s = now_s + (clock_seconds(CLOCK_THREAD_CPUTIME_ID) - before_s) / CENSUS_BUDGET;
    return has_strangers;
}

void own_network_init(struct own_network *own, struct procfs *fs, const struct job_view *job,
                      struct recorder *recorder)
{
    *own = (struct own_network){fs, *job, .namespace = network_namespace_of(fs, getpid())};
    tally_init(&own->tally, TRAFFIC_OWN_NETWORK, recorder);
    uint64_t counts[METER_COUNTS];
    own->is_counting = job->network->is_unused && !is_shared(own, 0) &&
                       network_namespace_read(fs, getpid(), &own->files, counts);
    if (own->is_counting)
        add_counts(own, job->network->counts, 0);
}

static void enter(struct own_network *own, uint64_t namespace, double now_s)
{
    static const uint64_t zeros[METER_COUNTS];
    uint64_t counts[METER_COUNTS];
    pid_t root = own->job.root;
    double launch_unix_s = clock_seconds(CLOCK_REALTIME) - (clock_now() - own->job.launch_s);
    network_namespace_release(own->fs, &own->files);
    own->namespace = namespace;
    bool is_new =
        !own->job.network->is_attached && network_namespace_is_newer(own->fs, root, launch_unix_s);
    if (own->seen_s > LATEST_ENTRY_S ||
        !network_namespace_read(own->fs, root, &own->files, counts) ||
        network_namespace_of(own->fs, root) != namespace) {
        give_up(own);
        return;
    }
    double read_s = clock_now() - own->job.launch_s;
    if (is_shared(own, now_s)) {
        give_up(own);
        return;
    }
    struct recorder *recorder = own->tally.recorder;
    tally_deinit(&own->tally);
    tally_init(&own->tally, TRAFFIC_OWN_NETWORK, recorder);
    is_new |= !memcmp(counts, zeros, sizeof zeros);
    add_counts(own, is_new ? zeros : counts, is_new ? 0 : read_s);
    own->is_counting = true;
}

void own_network_look(struct own_network *own, double now_s)
{
    uint64_t namespace = own->has_given_up ? 0 : network_namespace_of(own->fs, own->job.root);
    if (namespace && namespace != own->namespace)
        enter(own, namespace, now_s);
    own->seen_s = now_s;
}

bool own_network_read(struct own_network *own, double now_s, bool is_last)
{
    if (!own->is_counting)
        return false;
    uint64_t counts[METER_COUNTS];
    if ((is_last || now_s >= own->census_due_s) && is_shared(own, now_s)) {
        give_up(own);
        return false;
    }
    double before_s = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    if (!is_last && now_s < own->tally.due_s)
        return true;
    if (!network_namespace_read(own->fs, own->job.root, &own->files, counts)) {
        give_up(own);
        return false;
    }
    add_counts(own, counts, now_s);
    tally_charge(&own->tally, now_s, clock_seconds(CLOCK_THREAD_CPUTIME_ID) - before_s);
    if (is_last)
        tally_finish(&own->tally);
    return true;
}

void own_network_deinit(struct own_network *own)
{
    network_namespace_release(own->fs, &own->files);
    tally_deinit(&own->tally);
}
