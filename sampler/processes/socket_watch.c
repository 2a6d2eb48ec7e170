#include "sampler/processes/socket_watch.h"

#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/sockets.h"

#define SHORTEST_PERIOD_S 0.25
/* Once looks have used the allowance, they are spaced to take this share of a core. */
#define ALLOWANCE_S 0.01
#define BUDGET 0.0003
#define LONGEST_PERIOD_S 60.0
/* A job that uses more is not idle, whatever its sockets do. */
#define BUSY_CORES 0.5
#define STILL_AFTER_S 0.5
/* With fewer, a socket's usual buffer could not carry a MiB a second. */
#define STREAMING_WAKEUPS_PER_S 5.0
/* A process that has only started and gone to sleep has had no more. */
enum { STARTING_WAKEUPS = 3 };

struct look {
    held_socket_array held;
    struct map holders;  /* the inodes in `held` */
    struct map holdings; /* the same, each with its process */
    struct map wakeful;  /* pids */
};

void socket_watch_init(struct socket_watch *watch)
{
    *watch = (struct socket_watch){.diagnostics = -1,
                                   .due_s = SHORTEST_PERIOD_S,
                                   .tcp_bytes_per_s = NAN,
                                   .uncounted_streams = NAN};
}

void socket_watch_deinit(struct socket_watch *watch)
{
    descriptor_close(&watch->diagnostics);
    map_deinit(&watch->tcp_bytes);
    map_deinit(&watch->listeners);
}

static uint64_t holding(pid_t pid, uint32_t inode)
{
    return (uint64_t)pid << 32 | inode;
}

/* A process that has not run has moved nothing. */
static void list_sockets(const struct socket_watch *watch, struct tree *tree, struct look *look)
{
    array_each (item, &tree->processes) {
        struct process *process = *item;
        double wakeups = process->totals.own[METRIC_VOLUNTARY_SWITCHES];
        if (process->read_at_s <= watch->looked_s || !process_is_living(process) ||
            wakeups <= STARTING_WAKEUPS)
            continue;
        double new_wakeups = wakeups - process->socket_wakeups;
        process->socket_wakeups = known_or(wakeups, 0);
        if (new_wakeups >= STREAMING_WAKEUPS_PER_S * (tree->now_s - watch->looked_s))
            map_set_number(&look->wakeful, (uint64_t)process->pid, 1);
        sockets_list(tree->fs, process->pid, &look->held);
    }
    array_each (held, &look->held) {
        map_set_number(&look->holders, held->inode, 1);
        map_set_number(&look->holdings, holding(held->pid, held->inode), 1);
    }
}

/* Output that a terminal or a log takes is no stream. Nor is a socket that does not block and leads
 * back to the same process or out of the job: an event loop's wakeup, or a line to a daemon. */
static bool may_stream(struct tree *tree, const struct look *look, const struct held_socket *held,
                       uint32_t peer)
{
    if (!peer || held->descriptor <= STDERR_FILENO ||
        !map_number(&look->wakeful, (uint64_t)held->pid))
        return false;
    bool joins_two =
        map_number(&look->holders, peer) && !map_number(&look->holdings, holding(held->pid, peer));
    return joins_two || sockets_blocks(tree->fs, held);
}

/* Returns whether any of the others may be a TCP connection. */
static bool count_unix_streams(struct socket_watch *watch, struct tree *tree,
                               const struct look *look)
{
    bool may_have_tcp = false;
    array_each (held, &look->held) {
        uint32_t peer;
        if (map_number(&watch->listeners, held->inode))
            continue;
        if (!map_number(&watch->tcp_bytes, held->inode) &&
            sockets_find_unix(watch->diagnostics, held->inode, &peer))
            watch->uncounted_streams += may_stream(tree, look, held, peer);
        else
            may_have_tcp = true;
    }
    return may_have_tcp;
}

/* What the job's connections have moved since each was last seen. Forgets those that are closed. */
static double count_tcp_bytes(struct socket_watch *watch, const struct look *look)
{
    tcp_socket_array all = {0};
    struct map bytes = {0};
    double moved = sockets_list_tcp(watch->diagnostics, &all) ? 0 : NAN;
    map_deinit(&watch->listeners);
    array_each (tcp, &all) {
        uintptr_t before = map_number(&watch->tcp_bytes, tcp->inode), now = tcp->bytes + 1;
        if (!before && !map_number(&look->holders, tcp->inode))
            continue;
        map_set_number(tcp->listens ? &watch->listeners : &bytes, tcp->inode, now);
        moved += fmax(0, (double)now - (double)before);
    }
    map_deinit(&watch->tcp_bytes);
    watch->tcp_bytes = bytes;
    array_free(&all);
    return moved;
}

static void take_look(struct socket_watch *watch, struct tree *tree)
{
    struct look look = {0};
    list_sockets(watch, tree, &look);
    if (look.held.count && watch->diagnostics < 0)
        watch->diagnostics = sockets_open_diagnostics(tree->fs);
    watch->tcp_bytes_per_s = watch->uncounted_streams = 0;
    if (look.held.count && watch->diagnostics < 0) {
        watch->tcp_bytes_per_s = watch->uncounted_streams = NAN;
    } else if (count_unix_streams(watch, tree, &look)) {
        double rate = count_tcp_bytes(watch, &look) / (tree->now_s - watch->looked_s);
        watch->tcp_bytes_per_s = watch->has_baseline ? round(rate) : NAN;
    }
    array_free(&look.held);
    map_deinit(&look.holders);
    map_deinit(&look.holdings);
    map_deinit(&look.wakeful);
}

static void look_if_quiet(struct socket_watch *watch, struct tree *tree, double cpu_s)
{
    double began_s = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    bool is_quiet = cpu_s - watch->cpu_s < BUSY_CORES * (tree->now_s - watch->looked_s);
    if (cpu_s == watch->cpu_s)
        watch->tcp_bytes_per_s = watch->uncounted_streams = 0;
    else if (is_quiet)
        take_look(watch, tree);
    else
        watch->tcp_bytes_per_s = watch->uncounted_streams = NAN;
    watch->has_baseline = is_quiet;
    watch->looked_s = tree->now_s;
    watch->cpu_s = cpu_s;
    /* Quiet spells earn the allowance back, but no more than that. */
    watch->spent_s = fmax(watch->spent_s, BUDGET * tree->now_s) +
                     clock_seconds(CLOCK_THREAD_CPUTIME_ID) - began_s;
    double paid_off_s =
        fmin((watch->spent_s - ALLOWANCE_S) / BUDGET, tree->now_s + LONGEST_PERIOD_S);
    watch->due_s = fmax(tree->now_s + SHORTEST_PERIOD_S, paid_off_s);
}

void socket_watch_tick(struct socket_watch *watch, struct tree *tree, union cell row[TREE_COLUMNS])
{
    if (tree->now_s >= watch->due_s)
        look_if_quiet(watch, tree, row[METRIC_CPU].number);
    /* A job that has stopped running has stopped streaming, however old the look. */
    if (row[METRIC_CPU].number != watch->ticked_cpu_s)
        watch->ran_s = tree->now_s;
    watch->ticked_cpu_s = row[METRIC_CPU].number;
    bool is_still = tree->now_s - watch->ran_s > STILL_AFTER_S;
    row[TREE_TCP_RATE].number = is_still ? 0 : watch->tcp_bytes_per_s;
    row[TREE_UNCOUNTED_STREAMS].number = is_still ? 0 : watch->uncounted_streams;
}
