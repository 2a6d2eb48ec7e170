/* The whole node's traffic over its fabric and to NFS and Lustre. Each is read on a thread of its
 * own, since a card or a file system that is in trouble may not answer. */
#pragma once

#include "sampler/sources/source.h"

extern const struct source fabric_source, nfs_source, lustre_source;
