/* Every command. Each is one file, which fills an answer and prints nothing. */
#pragma once

#include "analyze/request.h"

typedef struct error *question(const struct request *request, struct answer *answer);

question ask_report, ask_memory, ask_idle, ask_procs, ask_hot, ask_files, ask_metrics, ask_rules;
question ask_why, ask_spans, ask_capacity, ask_watch, ask_job, ask_gpu;
question ask_html, ask_plot, ask_export;
question ask_stats, ask_compare, ask_bless, ask_check, ask_trend, ask_scale;
question ask_delete, ask_import, ask_list, ask_recover;
