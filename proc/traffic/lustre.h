/* What this machine's programs have asked of Lustre's client (llite). */
#pragma once

#include "proc/folder.h"
#include "proc/traffic/meter.h"

bool lustre_exists(void);
/* Takes a mount's `stats`. False if the text is something else. */
bool parse_lustre(const char *text, struct meter *out);
/* Appends a meter for each mount. Returns 0, or EACCES if there are mounts and their statistics are
 * out of reach. */
int lustre_read(meter_list *out);
