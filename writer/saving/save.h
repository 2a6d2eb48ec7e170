/* The end of a recording: the journal becomes the HDF5 file, or as much is kept as can be. The
 * journal is deleted only once all of it is in that file. */
#pragma once

#include "writer/convert.h"
#include "writer/saving/journal_file.h"

struct saving {
    struct conversion conversion; /* its summary gains a warning if anything goes wrong */
    struct error *lost_rows;      /* why the journal lacks its end, or NULL */
    /* Results. */
    char *path; /* what was kept, allocated; or NULL */
    bool is_as_asked;
};

void save_recording(struct saving *saving, struct journal_file *file);
