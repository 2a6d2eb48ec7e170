/* The kernel's texts about interfaces, namespaces, NFS and Lustre. */
#include "proc/traffic/interfaces.h"
#include "proc/traffic/lustre.h"
#include "proc/traffic/network_namespace.h"
#include "proc/traffic/nfs.h"
#include "tests/fuzz/targets.h"

void fuzz_traffic(const struct buffer *input)
{
    AUTO_METERS meter_list meters = {0};
    struct meter meter = {0};
    parse_interfaces(input->data, &meters);
    parse_nfs(input->data, input->data, &meters);
    parse_lustre(input->data, &meter);
    parse_ipv4_bytes(input->data, meter.counts);
    parse_ipv6_bytes(input->data, meter.counts);
}
