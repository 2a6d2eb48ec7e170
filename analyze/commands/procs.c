/* procs: who used what, by role, process, thread or command line. */
#include "analyze/tables/procs.h"
#include "analyze/commands.h"

enum { USUAL_ROWS = 20 };

struct error *ask_procs(const struct request *request, struct answer *answer)
{
    static const char *const keys[] = {"role", "pid", "thread", "command"};
    int by;
    TRY(request_choice("by", request->by, keys, COUNT_OF(keys), &by));
    AUTO_RUN struct run run;
    TRY(run_open(&run, request_operand(request, 0, "last"), request, answer));
    run_add_title(&run, request, by == PROCS_BY_THREAD ? "Threads" : "Processes", answer);
    return procs_add(&run, by, "", request_top(request, USUAL_ROWS), answer);
}
