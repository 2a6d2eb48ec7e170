#include "proc/traffic/network_namespace.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/base/text.h"
#include "proc/parse.h"
#include "proc/traffic/interfaces.h"

/* Files' times come from a clock that lags by up to a tick. */
#define COARSE_CLOCK_S 0.011
enum { DEEPEST_FAMILY = 4096, MOST_IP_COLUMNS = 64 };

static bool stat_of(const struct procfs *fs, pid_t pid, const char *name, struct stat *out)
{
    return fstatat(fs->root, short_text_format("%d/%s", pid, name).text, out, 0) == 0;
}

/* Each namespace has files of its own under net/. */
uint64_t network_namespace_of(const struct procfs *fs, pid_t pid)
{
    struct stat status;
    return stat_of(fs, pid, "net/dev", &status) ? status.st_ino : 0;
}

static bool has_sockets(struct procfs *fs, const char *name)
{
    int code = procfs_read(fs, MACHINE_FILES, name, NULL);
    if (code)
        return code != ENOENT;
    for (const char *line = buffer_text(&fs->text); line; line = line_after(line))
        if ((text_after(line, "TCP") || text_after(line, "UDP")) &&
            !text_after(line + strcspn(line, ":"), ": inuse 0"))
            return true;
    return false;
}

bool network_namespace_is_unused(struct procfs *fs)
{
    /* Only the first namespace has this setting. */
    return !folder_has(fs, "sys/net/core/netdev_max_backlog") && folder_has(fs, "sys/net/core") &&
           !has_sockets(fs, "self/net/sockstat") && !has_sockets(fs, "self/net/sockstat6");
}

/* The namespace's file is made when it is first asked for, and lasts while it is mounted or open.
 */
bool network_namespace_is_newer(const struct procfs *fs, pid_t pid, double unix_s)
{
    struct stat status;
    return stat_of(fs, pid, "ns/net", &status) &&
           (double)status.st_ctim.tv_sec + 1e-9 * (double)status.st_ctim.tv_nsec >
               unix_s - COARSE_CLOCK_S;
}

static bool descends_from(struct procfs *fs, pid_t pid, pid_t ancestor)
{
    struct process_stat stat;
    for (int depth = 0; pid > 0 && pid != ancestor && depth < DEEPEST_FAMILY; depth++)
        pid = read_stat(fs, whole_process(pid), NULL, &stat) == 0 ? stat.parent : 0;
    return pid == ancestor;
}

static bool runs_our_program(struct procfs *fs, pid_t pid)
{
    if (procfs_read_link(fs, getpid(), "exe") != 0)
        return false;
    AUTO_FREE char *ours = text_copy(buffer_text(&fs->text));
    return procfs_read_link(fs, pid, "exe") == 0 && text_equal(ours, buffer_text(&fs->text));
}

static bool is_stranger(struct procfs *fs, pid_t pid, pid_t family)
{
    struct process_stat stat;
    /* A parent that ends just then breaks the line, so it is followed twice. */
    for (int i = 0; i < 2; i++)
        if (descends_from(fs, pid, family) || descends_from(fs, family, pid))
            return false;
    /* A battery has helpers beside its runs. */
    return read_stat(fs, whole_process(pid), NULL, &stat) == 0 &&
           !(stat.forked && runs_our_program(fs, pid));
}

bool network_namespace_has_strangers(struct procfs *fs, uint64_t namespace, pid_t family)
{
    AUTO_FREE pid_array pids = {0};
    if (procfs_list_tasks(fs, 0, &pids) != 0)
        return true;
    array_each (pid, &pids)
        if (network_namespace_of(fs, *pid) == namespace && is_stranger(fs, *pid, family))
            return true;
    return false;
}

/* A line of names is followed by a line of numbers, each with the same heading. */
bool parse_ipv4_bytes(const char *text, uint64_t counts[METER_COUNTS])
{
    const char *heading = "IpExt:", *names = strstr(text, heading);
    const char *line = names ? line_after(names) : NULL;
    if (!line || !text_after(line, heading))
        return false;
    uint64_t columns[MOST_IP_COLUMNS];
    size_t count = parse_counts(line + strlen(heading), columns, MOST_IP_COLUMNS), found = 0;
    for (size_t i = 0; i < count && *(names += strcspn(names, " \n")) == ' '; i++) {
        names++;
        bool is_in = text_after(names, "InOctets"), is_out = text_after(names, "OutOctets");
        if (is_in || is_out)
            counts[is_in ? METER_IN : METER_OUT] += columns[i];
        found += is_in || is_out;
    }
    return found == 2;
}

void parse_ipv6_bytes(const char *text, uint64_t counts[METER_COUNTS])
{
    for (const char *line = text, *rest; line; line = line_after(line)) {
        uint64_t bytes;
        if ((rest = text_after(line, "Ip6InOctets")) && parse_counts(rest, &bytes, 1))
            counts[METER_IN] += bytes;
        else if ((rest = text_after(line, "Ip6OutOctets")) && parse_counts(rest, &bytes, 1))
            counts[METER_OUT] += bytes;
    }
}

bool network_namespace_read(struct procfs *fs, pid_t pid, struct namespace_files *files,
                            uint64_t counts[METER_COUNTS])
{
    struct task_id task = whole_process(pid);
    AUTO_METERS meter_list interfaces = {0};
    memset(counts, 0, METER_COUNTS * sizeof *counts);
    if (procfs_read_list(fs, task, "net/dev", &files->interfaces) != 0)
        return false;
    parse_interfaces(buffer_text(&fs->text), &interfaces);
    array_each (interface, &interfaces)
        counts[METER_LOOPBACK] += interface->counts[METER_LOOPBACK];
    if (procfs_read_list(fs, task, "net/netstat", &files->ipv4) != 0 ||
        !parse_ipv4_bytes(buffer_text(&fs->text), counts))
        return false;
    if (procfs_read_list(fs, task, "net/snmp6", &files->ipv6) != 0)
        return !folder_has(fs, "self/net/snmp6");
    parse_ipv6_bytes(buffer_text(&fs->text), counts);
    return true;
}

void network_namespace_release(struct procfs *fs, struct namespace_files *files)
{
    procfs_release(fs, &files->ipv4);
    procfs_release(fs, &files->ipv6);
    procfs_release(fs, &files->interfaces);
}
