#include "analyze/page/page.h"

#include "analyze/assets.h"
#include "analyze/figure/svg.h"
#include "proc/base/escape.h"
#include "proc/base/text.h"

void page_open_section(struct page *page, const char *id, const char *heading)
{
    buffer_format(&page->body, "<section id=\"%s\">", id);
    if (*heading)
        html_element(&page->body, "h2", heading);
}

void page_close_section(struct page *page)
{
    buffer_add_text(&page->body, "</section>\n");
}

void page_add_scope(struct page *page)
{
    buffer_add_text(&page->body, "<p class=\"scope-line\"></p>");
}

void page_add_figure(struct page *page, struct figure *figure)
{
    svg_write(figure, SVG_ON_PAGE, &page->body);
    figure_destroy(&figure);
}

/* No text in it can then end the script element that holds it. */
static void add_data(struct buffer *out, const json_t *data)
{
    AUTO_FREE char *json =
        json_dumps(data, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
    if (!json)
        allocate_fail();
    for (const char *c = json; *c; c++) {
        if (*c == '<')
            buffer_add_text(out, "\\u003c");
        else
            buffer_add_char(out, *c);
    }
}

void page_fill(const struct page *page, struct buffer *out)
{
    const char *rest = asset_page_html;
    for (const char *slot; (slot = strstr(rest, "@@")); rest = strstr(slot + 2, "@@") + 2) {
        buffer_append(out, rest, (size_t)(slot - rest));
        if (text_after(slot, "@@title")) {
            escape_markup(out, page->title);
        } else if (text_after(slot, "@@body")) {
            buffer_add_text(out, buffer_text(&page->body));
        } else if (text_after(slot, "@@style")) {
            buffer_add_text(out, "*/\n");
            look_css(out);
            buffer_format(out, "%s/*", asset_page_css);
        } else if (text_after(slot, "@@data")) {
            add_data(out, page->data);
        } else {
            buffer_format(out, "*/\n%s/*", asset_script);
        }
    }
    buffer_add_text(out, rest);
}
