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
    if (request->by && (exporters[kind] == export_trace || exporters[kind] == export_csv))
        return error_format("--by divides stacks, which --as %s does not hold", names[kind]);
    AUTO_RUN struct run run;
    TRY(run_open(&run, request_operand(request, 0, "last"), request, answer));
    answer->is_file = true;
    return exporters[kind](&run, request, answer);
}
