/* The page's section on which code holds the memory. Holders belong to one moment, so it has those
 * of several peaks, and holders.js shows the one that suits the selection. */
#include <math.h>

#include "analyze/page/sections.h"
#include "proc/base/text.h"

enum { STEPS = 24, ROLES = 4, STEPS_OF_A_ROLE = 6, SPANS = 8, KEPT_ROWS = 30 };
/* Each peak takes a reading of the recording, so a larger one gets fewer. */
#define AMPLE_UP_TO_BYTES (4.0 * MIB)

static size_t affordable(const struct run_page *on, int most)
{
    return (size_t)ceil(most * fmin(1, AMPLE_UP_TO_BYTES / (double)on->facts->run->recording.size));
}

static void keep_first_rows(struct answer *answer)
{
    json_t *rows = answer->main->rows;
    size_t all = json_array_size(rows);
    while (json_array_size(rows) > KEPT_ROWS)
        json_array_remove(rows, json_array_size(rows) - 1);
    if (all > KEPT_ROWS)
        answer_paragraph(answer, "These are the first %d of %zu rows.", KEPT_ROWS, all);
}

static void add_part(struct page *page, const char *class, struct answer *answer)
{
    json_object_del(answer->document, "warnings");
    buffer_format(&page->body, "<div class=\"%s\">", class);
    render_html(answer, &page->body);
    buffer_add_text(&page->body, "</div>\n");
}

/* Every peak but the whole run's begins hidden. */
static struct error *add_peak(struct page *page, const struct request *request)
{
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    TRY(ask_memory(request, &answer));
    const json_t *peak = json_object_get(answer.document, "peak");
    json_t *peaks = json_list(page->data, "holders");
    if (json_array_size(peaks) && isnan(json_number_at(peak, "time_s")))
        return NULL;
    json_t *entry = json_add_object(peaks);
    json_set_text(entry, "role", request->role);
    json_set_text(entry, "span", request->span);
    json_set_number(entry, "from", fmax(request->from_s, 0));
    json_set_number(entry, "to", request->to_s);
    json_set_number(entry, "time", json_number_at(peak, "time_s"));
    json_set_number(entry, "bytes", json_number_at(peak, "peak_memory_bytes"));
    keep_first_rows(&answer);
    add_part(page, json_array_size(peaks) == 1 ? "peak" : "peak unselected", &answer);
    return NULL;
}

static struct error *add_steps(const struct run_page *on, struct request request, int most)
{
    int steps = (int)affordable(on, most);
    double step_s = on->facts->wall_s / steps;
    for (int step = 0; step < steps; step++) {
        request.from_s = step * step_s;
        request.to_s = step + 1 < steps ? (step + 1) * step_s : INFINITY;
        TRY(add_peak(on->page, &request));
    }
    return NULL;
}

static struct error *add_peaks(const struct run_page *on, struct request request)
{
    const struct choices *choices = on->choices->all;
    TRY(add_peak(on->page, &request));
    TRY(add_steps(on, request, STEPS));
    for (size_t i = 0; i < affordable(on, SPANS) && i < choices->spans.texts.count; i++) {
        struct request inside = request;
        inside.span = choices->spans.texts.items[i];
        /* A label that is no pattern for its own spans has no peak here, and the page says so. */
        free(add_peak(on->page, &inside));
    }
    for (size_t i = 0; i < affordable(on, ROLES) && i < choices->roles.texts.count; i++) {
        request.role = choices->roles.texts.items[i];
        TRY(add_peak(on->page, &request));
        TRY(add_steps(on, request, STEPS_OF_A_ROLE));
    }
    return NULL;
}

static struct error *add_growers(struct page *page, struct request request)
{
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    request.growth = true;
    TRY(ask_memory(&request, &answer));
    if (!json_array_size(answer.main->rows))
        return NULL;
    keep_first_rows(&answer);
    /* The first field is the peak, which is above. */
    array_each (section, &answer.sections)
        (*section)->hidden |= text_equal((*section)->label, "Memory");
    html_element(&page->body, "h3", "What keeps growing, over the whole run");
    add_part(page, "growers", &answer);
    return NULL;
}

struct error *page_add_holders(const struct run_page *on)
{
    if (!on->facts->holdings.exist)
        return NULL;
    struct request request = *on->request;
    request.by = "line";
    page_open_section(on->page, "holders", "Who holds the memory");
    TRY(add_peaks(on, request));
    TRY(add_growers(on->page, request));
    page_close_section(on->page);
    return NULL;
}
