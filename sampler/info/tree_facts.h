/* The rows for what following the tree has learned beside its samples. */
#pragma once

#include "sampler/memory/pss_scan.h"

struct tree_facts {
    double due_s, largest_reaped_bytes, own_bytes;
};

/* Call it after each tick: now and then it writes them, so that a killed run has them too. A zeroed
 * `facts` is ready for use. */
void tree_facts_write(struct tree_facts *facts, const struct tree *tree,
                      const struct pss_scanner *scanner, bool is_last);
