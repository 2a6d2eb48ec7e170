/* Makes rows of the counts that the agents keep for each file. */
#pragma once

#include "sampler/stacks/stack_rows.h"
#include "unwind/file_table.h"

/* Zeroed, it gives nothing. Set the first three members. */
struct file_counts {
    const struct file_table *table;
    struct stack_rows *rows;
    const struct secrets *secrets;

    ARRAY(struct recorded_file {
        long row; /* in files, plus one */
        uint64_t counts[FILE_COUNT_KINDS];
    }) files; /* by entry */
    double due_s;
};

/* The row in files of an entry that the job named, or NO_ROW. */
long file_counts_row(struct file_counts *counts, uint32_t entry);
/* Adds a row for each file that was used since its previous one, if that is due. */
void file_counts_record(struct file_counts *counts, double now_s, bool is_last);
