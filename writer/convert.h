/* Turning a journal into a finished HDF5 file. */
#pragma once

#include <stdatomic.h>

#include "proc/base/error.h"
#include "writer/json.h"

struct conversion {
    int journal;          /* with -1, the file holds the summary alone */
    json_t *summary;      /* gains stacks.folded if its samples are */
    atomic_uint progress; /* rises while the work goes on, so that another thread can tell */
    /* Result: every byte of the journal was sound and was read. If not, it must be kept. */
    bool took_all;
};

/* Publishes the file by rename. After a failure `path` is as it was. */
MUST_CHECK struct error *convert_journal(struct conversion *conversion, const char *path);
