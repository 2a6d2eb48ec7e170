/* A picture as a list of marks, from back to front, in pixels from its top left corner. It is the
 * one description from which SVG, PNG and the page's charts are written. */
#pragma once

#include "analyze/figure/look.h"
#include "proc/base/array.h"
#include "proc/base/units.h"

enum { FIGURE_MARGIN = 8, LINE_HEIGHT = 15 };

struct point {
    double x, y;
};
typedef ARRAY(struct point) point_array;
#define AUTO_POINTS AUTO_FREE

struct mark {
    enum shape { SHAPE_BOX, SHAPE_CIRCLE, SHAPE_PATH, SHAPE_TEXT } shape;
    char *classes, *tooltip; /* the tooltip may be NULL */
    struct look look;
    struct point at;      /* a box's top left, a circle's centre, a text's anchor on its baseline */
    double width, height; /* of a box or a circle */
    point_array points;   /* of a path, which breaks at an unknown point */
    char *text;           /* valid UTF-8 with no control characters */
    bool upright;         /* the text reads from the bottom up */
};

struct figure {
    char *title;
    double width, height;
    ARRAY(struct mark) marks;
};

/* It starts with its title, and is as high as that. */
NEVER_NULL struct figure *figure_create(const char *title, double width);
void figure_destroy(struct figure **figure);
#define AUTO_FIGURE __attribute__((cleanup(figure_destroy)))

void figure_box(struct figure *figure, const char *classes, const char *tooltip,
                struct point corner, double width, double height);
void figure_circle(struct figure *figure, const char *classes, const char *tooltip,
                   struct point centre, double radius);
void figure_path(struct figure *figure, const char *classes, const char *tooltip,
                 const point_array *points);
void figure_line(struct figure *figure, const char *classes, const char *tooltip, struct point from,
                 struct point to);
/* One line, shortened in its middle if it is wider than `room`. The mark lasts until the next. */
struct mark *figure_text(struct figure *figure, const char *classes, const char *text,
                         struct point at, double room);
/* The whole text, on as many lines as it needs. Returns their height. */
double figure_paragraph(struct figure *figure, const char *classes, const char *text,
                        struct point at, double room);
/* A paragraph across the figure, which grows by it. */
void figure_caption(struct figure *figure, const char *classes, const char *text);
