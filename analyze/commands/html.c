/* html: one self-contained page, for a run, a job, a selection or a comparison. */
#include "analyze/commands.h"
#include "analyze/page/pages.h"
#include "analyze/store/select.h"

static struct error *make_page(struct page *page, const struct request *request)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    const char *text = request_operand(request, 0, "last");
    const struct entry *job;
    if (request->operands.count == 2)
        return page_of_comparison(page, request);
    TRY(select_if_job(&catalog, text, &job));
    if (job)
        return page_of_job(page, request, job);
    return select_names_one(text) || strstr(text, "rank=") ? page_of_run(page, request)
                                                           : page_of_many(page, request);
}

struct error *ask_html(const struct request *request, struct answer *answer)
{
    struct page page = {.data = json_object()};
    struct error *error = make_page(&page, request);
    answer->is_file = true;
    if (!error)
        page_fill(&page, &answer->file);
    free(page.title);
    buffer_deinit(&page.body);
    json_decref(page.data);
    return error;
}
