/* export: a run in another tool's format. */
#include "analyze/export/export.h"
#include "analyze/commands.h"

struct error *ask_export(const struct request *request, struct answer *answer)
{
    static const char *const names[] = {"folded", "flamegraph", "speedscope",
                                        "pprof",  "trace",      "csv"};
    static exporter *const exporters[] = {export_folded, export_flamegraph, export_speedscope,
                                          export_pprof,  export_trace,      export_csv};
    int kind;
    TRY(request_choice("as", request->as ? request->as : "", names, COUNT_OF(names), &kind));
    bool has_stacks = exporters[kind] != export_trace && exporters[kind] != export_csv;
    if (request->heap && !has_stacks)
        return error_format("--heap weighs stacks, which --as %s does not hold", names[kind]);
    if (request->heap && (request->by || request->clock))
        return error_format("--heap cannot be combined with --by or --clock");
    if (request->by && !has_stacks)
        return error_format("--by divides stacks, which --as %s does not hold", names[kind]);
    AUTO_RUN struct run run;
    TRY(run_open(&run, request_operand(request, 0, "last"), request, answer));
    answer->is_file = true;
    return exporters[kind](&run, request, answer);
}
