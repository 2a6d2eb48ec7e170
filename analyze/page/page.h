/* One self-contained page: HTML made here, and data from which its script draws the rest. */
#pragma once

#include "analyze/commands.h"
#include "analyze/figure/figure.h"

struct page {
    char *title;
    struct buffer body;
    json_t *data;
};

/* Appends the whole file. */
void page_fill(const struct page *page, struct buffer *out);
void page_open_section(struct page *page, const char *id, const char *heading);
void page_close_section(struct page *page);
/* The line in which scope.js says what the section's figures are of, once something is selected. */
void page_add_scope(struct page *page);
/* Destroys the figure. */
void page_add_figure(struct page *page, struct figure *figure);
