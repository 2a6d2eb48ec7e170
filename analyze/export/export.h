/* Writers of other tools' formats. Each fills the answer's file. */
#pragma once

#include "analyze/model/threads.h"

typedef struct error *exporter(struct run *run, const struct request *request,
                               struct answer *answer);

exporter export_folded, export_flamegraph, export_speedscope, export_pprof, export_trace,
    export_csv;

/* Appends it as one line. */
void export_json(struct buffer *out, const json_t *value);

/* The stacks on the clock that the request names, or by their bytes. `out` must be deinitialised
 * even on failure. */
MUST_CHECK struct error *export_weights(struct run *run, const struct request *request,
                                        struct answer *answer, struct weights *out);
enum unit export_unit(const struct weights *weights);
/* How much there is in all, such as "2 s of cpu time". */
struct short_text export_amount(const struct weights *weights);
