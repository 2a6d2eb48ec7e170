#include "analyze/page/sections.h"

#include "analyze/page/counter_data.h"

struct error *run_page_start(struct page *page, const struct request *request, struct run *run,
                             const struct facts *facts, struct run_page *out)
{
    *out = (struct run_page){page, request, facts, &out->own_choices};
    choices_init(&out->all_choices, page, 1);
    TRY(choices_add_run(&out->all_choices, run, NULL, &out->own_choices));
    return counter_data_add(out->choices, "cpu", METRIC_CPU);
}

void run_page_deinit(struct run_page *on)
{
    run_choices_deinit(&on->own_choices);
    choices_deinit(&on->all_choices);
}

json_t *run_page_following(const struct run_page *on, const char *id)
{
    return json_object_get(json_object_get(on->page->data, "following"), id);
}
