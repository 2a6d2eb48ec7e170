/* The ports of InfiniBand, Omni-Path, RoCE, EFA and Slingshot. A read asks the card's firmware, and
 * so may block. */
#pragma once

#include "proc/folder.h"
#include "proc/traffic/meter.h"

#define FABRIC_FOLDER "/sys/class"

bool fabric_exists(void);
/* Appends each active port whose counters can be read. */
void fabric_read(struct procfs *folder, meter_list *out);
