/* compare: what changed between two sets of runs, and whether it is more than noise. */
#include "analyze/history/compare.h"
#include "analyze/commands.h"
#include "analyze/history/causes.h"
#include "analyze/history/changed_functions.h"

/* A matrix has too many cells to explain each unasked. */
static struct error *add_causes(const struct request *request, const struct cells *cells,
                                struct answer *answer)
{
    if (cells->paired.count == 1)
        return causes_add(request, cells->paired.items[0].runs, answer);
    if (!request->own && !request->python) {
        if (cells->paired.items[0].runs[NEW].items[0]->has_stacks)
            answer_paragraph(
                answer,
                "For the functions that changed, select one cell, or add --own or --python.");
        return NULL;
    }
    array_each (cell, &cells->paired) {
        AUTO_FREE char *caption = cell_caption(cells, cell);
        TRY(changed_functions_add(request, cell->runs, caption, answer));
    }
    return NULL;
}

struct error *ask_compare(const struct request *request, struct answer *answer)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    AUTO_COMPARED struct compared compared = {0};
    TRY(compare_add(request, &catalog, &compared, answer));
    return add_causes(request, &compared.cells, answer);
}
