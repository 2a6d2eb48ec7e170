/* What this machine's NFS client has asked of its servers. */
#pragma once

#include "proc/folder.h"
#include "proc/traffic/meter.h"

/* Whether the client is loaded. A mount may still come later. */
bool nfs_exists(void);
/* Appends one meter for each file system, however many times it is mounted. False if the two texts
 * do not list the same mounts, as when one came or went between reading them. */
bool parse_nfs(const char *mountstats, const char *mountinfo, meter_list *out);
/* `folder` is /proc. Returns 0 or an errno value. */
int nfs_read(struct procfs *folder, meter_list *out);
