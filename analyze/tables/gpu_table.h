/* A run's or a job's GPUs, for people. */
#pragma once

#include "analyze/model/gpu_rows.h"

/* One line about all of them, or why there are none. Allocated; NULL if GPUs play no part. */
char *gpu_rows_describe(const struct gpu_rows *rows);
/* A row for each GPU, as the document's member `key`, and words on what the figures cover. */
void gpu_table_add(struct answer *answer, const char *key, const struct gpu_rows *rows, size_t top);
void gpu_table_add_processes(struct answer *answer, const struct gpu_rows *rows, size_t top);
/* How busy the first few were over time. The axis is the caller's to draw. */
void gpu_rows_draw(const struct gpu_rows *rows, struct answer *answer);
MUST_CHECK struct error *run_draw_gpus(struct run *run, struct answer *answer);
