/* job: the ranks and nodes of one parallel job. */
#include "analyze/cluster/job.h"
#include "analyze/commands.h"

struct error *ask_job(const struct request *request, struct answer *answer)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    const struct entry *job;
    TRY(select_one_job(&catalog, request_operand(request, 0, "job=last"), &job));
    catalog_warn(&catalog, answer);
    return job_add(request, job, answer);
}
