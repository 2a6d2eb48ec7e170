/* Reading PSS for the whole tree, within a budget. A read costs 5 to 25 ms a GiB and blocks the
 * target's mmap calls for as long, so scans may take 0.3% of wall time plus an opening allowance,
 * and the allowance goes only to scans that could show a new peak. A doubt about the peak that
 * outlasts the credit gets one of a few loans, which later scans repay. */
#pragma once

#include "sampler/processes/tree.h"

struct pss_scanner {
    const char *file; /* "smaps_rollup", "smaps", or NULL if the kernel has neither */
    double cost_s;    /* of all scans so far */
    double spent_s;   /* the same, plus savings that lapsed */
    double calibration;
    double patience; /* a loan waits for this many times the cost of a scan */
    double scanned_at_s, last_doubt_bytes, peak_bytes;
    double standing_doubt_bytes, standing_since_s; /* the doubt has stayed near that since then */
    double unresolved_bytes; /* the highest that the tree may have been, unmeasured */
    double vanishing_bytes;  /* what the last scan may have left to processes on their way out */
    long scans;
    bool wanted; /* a scan is owed even if nothing more changes */
};

void pss_scanner_init(struct pss_scanner *scanner);
/* Call it after each `tree_scan`. */
void pss_scan_if_due(struct pss_scanner *scanner, struct tree *tree);
