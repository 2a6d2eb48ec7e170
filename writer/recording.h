/* Reading a recording back, whether it is a finished HDF5 file or still a journal. */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "writer/anonymous.h"
#include "writer/schema.h"

struct recording {
    char *path;
    /* For an unfinished journal this is worked out from the rows, and marked incomplete. */
    json_t *summary;
    bool is_journal;
    bool live; /* a journal whose writer seems to be running */
    bool anonymous;
    struct anonymiser anonymiser;
    int descriptor;
    off_t size;
    struct hdf5_reader *hdf5;
};

/* An error names the file and the cause. After one, there is nothing to close. */
MUST_CHECK struct error *recording_open(const char *path, struct recording *out);
/* From here on, its summary and rows name no user, host, directory or argument. */
void recording_anonymise(struct recording *recording);
void recording_close(struct recording *recording);
#define AUTO_RECORDING __attribute__((cleanup(recording_close)))

/* Streams one table's rows in the order written, which for samples of the tree and of processes
 * is the order of time. Only the cells of `columns` are sure to be filled. */
MUST_CHECK struct error *recording_scan(const struct recording *recording, enum table_id table,
                                        column_set columns, row_visitor *visit, void *context);

/* Whether the file is one of ours, judged without opening it as HDF5. */
bool recording_recognise(const char *path);

/* Writes a journal as HDF5 with the given summary, and publishes it by rename. With no journal
 * (-1), the file holds the summary alone. After a failure `path` is as it was. */
MUST_CHECK struct error *recording_publish(int journal, const json_t *summary, const char *path);
