/* The summary's lines about the network and shared file systems. Each says nothing where too little
 * moved to matter. */
#pragma once

#include "writer/summary/summary.h"
#include "writer/traffic.h"

/* "1.2 GiB received, 14 MiB sent", from one kind's member of `node_traffic` or a sum of such. */
void describe_traffic(enum traffic_kind kind, const json_t *totals, struct buffer *out);
bool traffic_is_notable(enum traffic_kind kind, const json_t *totals, double wall_s);
/* What the job moved in its own namespace. `loopback_bytes` may be unknown. */
void describe_own_traffic(double received_bytes, double sent_bytes, double loopback_bytes,
                          struct buffer *out);

void describe_network(const json_t *summary, struct buffer *out);
void describe_fabric(const json_t *summary, struct buffer *out);
void describe_nfs(const json_t *summary, struct buffer *out);
void describe_lustre(const json_t *summary, struct buffer *out);
