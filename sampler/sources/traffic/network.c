#include "sampler/sources/traffic/network.h"

#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/traffic/interfaces.h"
#include "sampler/sources/traffic/own_network.h"

/* At first each tick looks for the job's namespace, which must be found before the job ends. */
#define WATCHFUL_S 1.2
#define PERIOD_S 2.0
#define LONGEST_PERIOD_S 10.0
#define PERIOD_SHARE_OF_AGE (1 / 60.0)

struct network {
    struct procfs fs;
    const struct network_start *start;
    struct own_network own;
    struct interface_kinds kinds;
    struct kept_file file;
    struct tally node;
    double asked_s, due_s;
};

static enum meter_worth judge_interface(void *kinds, const char *name)
{
    static const enum meter_worth worths[] = {[INTERFACE_COUNTS] = METER_COUNTED,
                                              [INTERFACE_REPEATS] = METER_IGNORED,
                                              [INTERFACE_UNKNOWN] = METER_DOUBTFUL};
    return worths[interface_kind_of(kinds, name)];
}

static struct error *open_network(const struct job_view *job, struct recorder *recorder, void **out)
{
    if (!job->network->interfaces.length)
        return NULL;
    struct network *network = *out = allocate(1, sizeof *network);
    folder_open(&network->fs, "/proc");
    network->fs.keep_limit = 1 + sizeof(struct namespace_files) / sizeof(struct kept_file);
    network->fs.ticks_per_s = (double)sysconf(_SC_CLK_TCK);
    network->start = job->network;
    network->due_s = PERIOD_S;
    own_network_init(&network->own, &network->fs, job, recorder);
    interface_kinds_init(&network->kinds);
    tally_init(&network->node, TRAFFIC_NETWORK, recorder);
    network->node.judge = judge_interface;
    network->node.context = &network->kinds;
    return NULL;
}

static void add_interfaces(struct tally *tally, const struct buffer *text, double now_s)
{
    AUTO_METERS meter_list meters = {0};
    parse_interfaces(buffer_text(text), &meters);
    tally_add(tally, &meters, now_s);
}

static bool read_node(struct network *network, double now_s)
{
    double before_s = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    bool is_first = isnan(network->node.from_s);
    if (procfs_read_list(&network->fs, whole_process(getpid()), "net/dev", &network->file) != 0)
        return false;
    if (is_first)
        add_interfaces(&network->node, &network->start->interfaces, 0);
    add_interfaces(&network->node, &network->fs.text, now_s);
    if (!is_first)
        tally_charge(&network->node, now_s, clock_seconds(CLOCK_THREAD_CPUTIME_ID) - before_s);
    return true;
}

static void sample_network(void *state, double now_s)
{
    struct network *network = state;
    network->asked_s = now_s;
    if (network->own.seen_s < WATCHFUL_S || now_s >= network->due_s)
        own_network_look(&network->own, now_s);
    if (now_s < network->due_s)
        return;
    network->due_s = now_s + fmin(fmax(PERIOD_S, PERIOD_SHARE_OF_AGE * now_s), LONGEST_PERIOD_S);
    if (!own_network_read(&network->own, now_s, false) && now_s >= network->node.due_s)
        read_node(network, now_s);
}

static void close_network(void *state)
{
    struct network *network = state;
    double end_s = network->asked_s;
    if (!own_network_read(&network->own, end_s, true) &&
        (network->node.read_s == end_s || read_node(network, end_s)))
        tally_finish(&network->node);
    own_network_deinit(&network->own);
    tally_deinit(&network->node);
    interface_kinds_deinit(&network->kinds);
    procfs_release(&network->fs, &network->file);
    procfs_deinit(&network->fs);
    free(network);
}

/* It is asked at every tick, and keeps its own time. The kernel reads these counters where it may
 * not sleep, so they need no thread. */
const struct source network_source = {
    .name = "network", .open = open_network, .sample = sample_network, .close = close_network};
