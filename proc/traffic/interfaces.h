/* Network interfaces: their bytes, and which of them to add up so that no packet counts twice. */
#pragma once

#include "proc/folder.h"
#include "proc/traffic/meter.h"

#define LOOPBACK_NAME "lo"

/* Takes net/dev. The loopback has only METER_LOOPBACK, since what it sends it receives. */
void parse_interfaces(const char *text, meter_list *out);

struct interface_kinds {
    struct procfs folder;
    bool has_looked, has_hardware;
};

enum interface_kind {
    INTERFACE_COUNTS,
    INTERFACE_REPEATS, /* its packets are also another interface's, or an InfiniBand port's */
    INTERFACE_UNKNOWN,
};

void interface_kinds_init(struct interface_kinds *kinds);
enum interface_kind interface_kind_of(struct interface_kinds *kinds, const char *name);
void interface_kinds_deinit(struct interface_kinds *kinds);
