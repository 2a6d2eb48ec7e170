/* Charts on a page, side by side where there is room. */
#pragma once

#include "analyze/page/page.h"

void page_open_charts(struct page *page);
/* Destroys the figure. One that would be too small to read in a narrow window scrolls instead. */
void page_add_chart(struct page *page, struct figure *figure);
void page_close_charts(struct page *page);
/* Whether the page is so large that charts which it can do without should be left out. */
bool page_is_full(const struct page *page);
