/* A process's network namespace: which it is, who else is in it, and the bytes of its IP packets.
 * Those are counted once each, whatever bridges, bonds or VLANs they cross. */
#pragma once

#include "proc/procfs.h"
#include "proc/traffic/meter.h"

/* A number for the namespace, which needs no right over the process. 0 if the process has ended. */
uint64_t network_namespace_of(const struct procfs *fs, pid_t pid);
/* Whether ours is not the machine's first, and has no TCP or UDP socket. */
bool network_namespace_is_unused(struct procfs *fs);
/* Whether it was made after that time. One that only another process keeps alive seems new. */
bool network_namespace_is_newer(const struct procfs *fs, pid_t pid, double unix_s);
/* Whether it holds any process but `family`, its descendants, its ancestors and our helpers. */
bool network_namespace_has_strangers(struct procfs *fs, uint64_t namespace, pid_t family);

/* While these are open the namespace lasts, and so can be read after its last process has ended. */
struct namespace_files {
    struct kept_file ipv4, ipv6, interfaces;
};

/* Sets METER_IN, METER_OUT and METER_LOOPBACK. `pid` matters only until the files are open. */
bool network_namespace_read(struct procfs *fs, pid_t pid, struct namespace_files *files,
                            uint64_t counts[METER_COUNTS]);
void network_namespace_release(struct procfs *fs, struct namespace_files *files);

/* These take net/netstat and net/snmp6, and add to METER_IN and METER_OUT. */
bool parse_ipv4_bytes(const char *text, uint64_t counts[METER_COUNTS]);
void parse_ipv6_bytes(const char *text, uint64_t counts[METER_COUNTS]);
