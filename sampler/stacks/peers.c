#include "sampler/stacks/peers.h"

#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>

#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "proc/base/units.h"
#include "proc/sockets.h"

/* Once searches have used the allowance, they get this share of a core. */
#define ALLOWANCE_S 0.02
#define BUDGET 0.002
enum { MOST_PEERS = 4096, MOST_ENDS = 16384, MOST_LINKS_SEARCHED = 2048 };

struct search {
    struct peers *peers;
    struct tree *tree;
    struct task_id task;
    bool is_alone;
    int diagnostics; /* opened when needed */
    bool has_listed;
    tcp_socket_array tcp;
};

static long row_of(struct search *search, enum peer_kind kind, const char *name)
{
    struct peers *peers = search->peers;
    AUTO_FREE char *key = text_format("%d %s", kind, name);
    size_t row;
    if (names_find(&peers->written, key, &row))
        return (long)row;
    if (peers->kinds.count == MOST_PEERS)
        return NO_ROW;
    names_intern(&peers->written, key);
    *array_push(&peers->kinds) = kind;
    AUTO_FREE char *safe = redact_text(search->tree->secrets, name);
    union cell cells[PEER_COLUMNS] = {[PEER_KIND] = {kind},
                                      [PEER_ADDRESS] = {.text = kind == PEER_IN_JOB ? "" : safe},
                                      [PEER_ROLE] = {.text = kind == PEER_IN_JOB ? safe : ""}};
    return recorder_add(search->tree->recorder, TABLE_PEERS, cells);
}

/* O_RDONLY, O_WRONLY or O_RDWR; -1 if unknown. */
static long mode_of(struct procfs *fs, pid_t pid, int descriptor)
{
    if (procfs_read(fs, whole_process(pid), short_text_format("fdinfo/%d", descriptor).text, NULL))
        return -1;
    const char *flags = strstr(fs->text.data, "flags:");
    return flags ? strtol(flags + strlen("flags:"), NULL, 8) & O_ACCMODE : -1;
}

/* A pipe's ends have one name, so the waiter's own end is told by its mode. */
struct far_end {
    const char *link;
    long other_than_mode;
};

static bool holds(struct procfs *fs, pid_t pid, struct far_end end, size_t *links_left)
{
    pid_array descriptors = {0};
    *array_push(&descriptors) = 0;
    procfs_list_descriptors(fs, pid, &descriptors);
    bool found = false;
    for (size_t i = 0; i < descriptors.count && *links_left && !found; i++, --*links_left) {
        int descriptor = descriptors.items[i];
        found = !procfs_read_link(fs, pid, short_text_format("fd/%d", descriptor).text) &&
                text_equal(fs->text.data, end.link) &&
                mode_of(fs, pid, descriptor) != end.other_than_mode;
    }
    array_free(&descriptors);
    return found;
}

/* An end that only the waiter holds is an event loop's way to wake itself. */
static long find_holder(struct search *search, struct far_end end, enum peer_kind otherwise)
{
    size_t links_left = MOST_LINKS_SEARCHED;
    struct procfs *fs = search->tree->fs;
    bool holds_both = holds(fs, search->task.tid, end, &links_left);
    array_each (item, &search->tree->processes) {
        const struct process *process = *item;
        if (links_left && process->pid != search->task.pid && process->program.role &&
            process_is_living(process) && holds(fs, process->pid, end, &links_left))
            return holds_both ? NO_ROW : row_of(search, PEER_IN_JOB, process->program.role);
    }
    /* Anyone may open a pipe that has a path. */
    if (holds_both)
        return links_left && *end.link != '/' ? row_of(search, PEER_ITSELF, "") : NO_ROW;
    return row_of(search, otherwise, "");
}

static long tcp_peer(struct search *search, const struct tcp_socket *tcp)
{
    array_each (other, &search->tcp)
        if (other->listens && other->port == tcp->port)
            return row_of(search, PEER_CLIENT, short_text_format("port %d", tcp->port).text);
    AUTO_FREE char *address = sockets_remote_name(tcp);
    return row_of(search, PEER_SERVER, address);
}

static long socket_peer(struct search *search, uint32_t inode)
{
    if (search->diagnostics < 0)
        search->diagnostics = sockets_open_diagnostics(search->tree->fs);
    if (search->diagnostics < 0)
        return NO_ROW;
    uint32_t other;
    if (sockets_find_unix(search->diagnostics, inode, &other)) {
        struct short_text link = short_text_format("socket:[%u]", other);
        return other ? find_holder(search, (struct far_end){link.text, -1}, PEER_SOCKET) : NO_ROW;
    }
    if (!search->has_listed)
        sockets_list_tcp(search->diagnostics, &search->tcp);
    search->has_listed = true;
    array_each (tcp, &search->tcp)
        if (tcp->inode == inode)
            return tcp_peer(search, tcp);
    return NO_ROW;
}

static long search_for(struct search *search, int descriptor, const char *link, mode_t type)
{
    const char *inode = text_after(link, "socket:[");
    if (inode)
        return socket_peer(search, (uint32_t)strtoul(inode, NULL, 10));
    if (S_ISCHR(type))
        return row_of(search, PEER_TERMINAL, "");
    if (!S_ISFIFO(type))
        return NO_ROW;
    struct far_end end = {link, mode_of(search->tree->fs, search->task.tid, descriptor)};
    return find_holder(search, end, PEER_PIPE);
}

static long peer_of(struct search *search, int descriptor)
{
    struct procfs *fs = search->tree->fs;
    struct map *by_end = &search->peers->by_end;
    struct short_text name = short_text_format("fd/%d", descriptor);
    if (procfs_read_link(fs, search->task.tid, name.text))
        return NO_ROW;
    uint64_t key = hash_bytes(fs->text.data, strlen(fs->text.data)) + (uint64_t)search->task.pid;
    if (!map_number(by_end, key)) {
        AUTO_FREE char *link = text_copy(fs->text.data);
        mode_t type = procfs_link_type(fs, search->task.tid, name.text);
        if (by_end->count >= MOST_ENDS)
            map_deinit(by_end);
        map_set_number(by_end, key, (uintptr_t)(search_for(search, descriptor, link, type) + 2));
    }
    return (long)map_number(by_end, key) - 2;
}

/* Of several, the first kind in the list of kinds; but which of two servers is not known. */
static long likeliest(struct search *search, const struct blocked_call *call)
{
    int descriptors[CALL_MOST_DESCRIPTORS];
    size_t count = call_descriptors(search->tree->fs, search->task, call, descriptors);
    long best = NO_ROW;
    bool may_be_woken = !search->is_alone || count == CALL_MOST_DESCRIPTORS;
    for (size_t i = 0; i < count; i++) {
        long row = peer_of(search, descriptors[i]);
        may_be_woken |= row == NO_ROW;
        if (row == NO_ROW || row == best)
            continue;
        const enum peer_kind *kinds = search->peers->kinds.items;
        if (best == NO_ROW || kinds[row] < kinds[best])
            best = row;
        else if (kinds[row] == PEER_SERVER)
            return row_of(search, PEER_SERVER, "");
    }
    bool is_itself = best != NO_ROW && search->peers->kinds.items[best] == PEER_ITSELF;
    return is_itself && may_be_woken ? NO_ROW : best;
}

/* The sum changes when a program of the job starts or ends, and is never 0. */
static void note_programs(struct peers *peers, const struct tree *tree)
{
    if (peers->programs && peers->noted_s == tree->now_s)
        return;
    uint64_t sum = 1;
    array_each (process, &tree->processes)
        sum += (uint64_t)((*process)->program.row + 2) << 16 | 1;
    if (sum != peers->programs)
        map_deinit(&peers->by_end);
    peers->programs = sum;
    peers->noted_s = tree->now_s;
}

void peers_find(struct peers *peers, struct tree *tree, pid_t pid, bool is_alone,
                struct peer_query *query, struct stack_sample *wait)
{
    note_programs(peers, tree);
    uint64_t programs = peers->programs, key = (uint64_t)(wait->stack + 2);
    if (query->sought_among == programs)
        return;
    if (peers->spent_s >= ALLOWANCE_S + BUDGET * tree->now_s) {
        uintptr_t last = map_number(&peers->by_stack, key);
        if (!query->sought_among && last)
            wait->peer = (long)last - 2;
        return;
    }
    query->sought_among = programs;
    double began_s = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    struct search search = {peers, tree, {pid, wait->tid}, is_alone, .diagnostics = -1};
    wait->peer = likeliest(&search, &query->call);
    descriptor_close(&search.diagnostics);
    array_free(&search.tcp);
    /* Quiet spells earn the allowance back, but no more than that. */
    peers->spent_s = fmax(peers->spent_s, BUDGET * tree->now_s) +
                     clock_seconds(CLOCK_THREAD_CPUTIME_ID) - began_s;
    /* A connection that has closed since the thread was seen says nothing new. */
    if (wait->peer != NO_ROW)
        map_set_number(&peers->by_stack, key, (uintptr_t)(wait->peer + 2));
}
