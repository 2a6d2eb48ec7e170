/* A run or a parallel job as Markdown for someone who has neither runprof nor the recording. */
#pragma once

#include "analyze/request.h"

/* Fills the answer's file. */
MUST_CHECK struct error *bug_report(const struct request *request, struct answer *answer);
