/* compare: what changed between two sets of runs, and whether it is more than noise. */
#include "analyze/history/compare.h"
#include "analyze/commands.h"

struct error *ask_compare(const struct request *request, struct answer *answer)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    entry_list sides[SIDES] = {0};
    struct error *error = compare_add(request, &catalog, sides, answer);
    array_free(&sides[BASE]);
    array_free(&sides[NEW]);
    return error;
}
