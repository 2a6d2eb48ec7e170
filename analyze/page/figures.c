#include "analyze/page/figures.h"

#include "analyze/chart/chart.h"

enum { FULL_BYTES = 3 << 20 };

void page_open_charts(struct page *page)
{
    buffer_add_text(&page->body, "<div class=\"figures\">");
}

void page_add_chart(struct page *page, struct figure *figure)
{
    buffer_format(&page->body, "<div style=\"--width:%.0fpx\"%s>", figure->width,
                  figure->width > CHART_WIDTH ? " tabindex=\"0\"" : "");
    page_add_figure(page, figure);
    buffer_add_text(&page->body, "</div>");
}

void page_close_charts(struct page *page)
{
    buffer_add_text(&page->body, "</div>\n");
}

bool page_is_full(const struct page *page)
{
    return page->body.length > FULL_BYTES;
}
