/* Reading a recording back, whether it is a finished HDF5 file or still a journal. */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "writer/anonymous.h"
#include "writer/reduce/own_code.h"
#include "writer/schema.h"

struct recording {
    char *path;
    /* For a journal this is worked out from the rows. */
    json_t *summary;
    bool is_journal;
    bool live;     /* a journal whose writer seems to be running */
    bool is_whole; /* a journal that is neither damaged nor cut short within a block */
    bool anonymous;
    json_t *private_summary; /* as it was before it was made anonymous */
    struct anonymiser anonymiser;
    int descriptor;
    off_t size;
    struct hdf5_reader *hdf5;
};

/* An error names the file and the cause. After one, there is nothing to close. Its code is ENODATA
 * for a journal that has nothing in it yet. */
MUST_CHECK struct error *recording_open(const char *path, struct recording *out);
/* Only the summary, for lists of runs. For a long journal it is the last checkpoint's, which lacks
 * the leading roles and functions, and at most the last 0.2% of the run. */
MUST_CHECK struct error *recording_read_summary(const char *path, json_t **out);
/* From here on, its summary and rows name no user, host, directory or argument. */
void recording_anonymise(struct recording *recording);
void recording_close(struct recording *recording);
#define AUTO_RECORDING __attribute__((cleanup(recording_close)))

/* Streams one table's rows in the order written, which for samples of the tree and of processes
 * is the order of time. Only the cells of `columns` are sure to be filled. */
MUST_CHECK struct error *recording_scan(const struct recording *recording, enum table_id table,
                                        column_set columns, row_visitor *visit, void *context);

/* Reads the frames, stacks, files and source lines, and tells which frames are the user's own.
 * `asked` may be NULL. */
MUST_CHECK struct error *recording_read_profile(const struct recording *recording,
                                                const struct own_code_wishes *asked,
                                                struct profile *out);

/* Whether the file is one of ours, judged without opening it as HDF5. */
bool recording_recognise(const char *path);
