#include "analyze/figure/figure.h"

#include <math.h>

#include "analyze/figure/letters.h"
#include "proc/base/text.h"

struct figure *figure_create(const char *title, double width)
{
    struct figure *figure = allocate(1, sizeof *figure);
    *figure = (struct figure){text_copy(title), ceil(width), FIGURE_MARGIN};
    figure_caption(figure, "heading", title);
    return figure;
}

void figure_destroy(struct figure **figure)
{
    if (!*figure)
        return;
    array_each (mark, &(*figure)->marks) {
        free(mark->classes);
        free(mark->tooltip);
        free(mark->text);
        array_free(&mark->points);
    }
    array_free(&(*figure)->marks);
    free((*figure)->title);
    free(*figure);
    *figure = NULL;
}

static struct mark *add_mark(struct figure *figure, struct mark mark, const char *classes,
                             const char *tooltip)
{
    mark.classes = text_copy(classes);
    mark.tooltip = tooltip ? text_copy(tooltip) : NULL;
    mark.look = look_of(classes);
    *array_push(&figure->marks) = mark;
    return array_last(&figure->marks);
}

void figure_box(struct figure *figure, const char *classes, const char *tooltip,
                struct point corner, double width, double height)
{
    add_mark(figure, (struct mark){SHAPE_BOX, .at = corner, .width = width, .height = height},
             classes, tooltip);
}

void figure_circle(struct figure *figure, const char *classes, const char *tooltip,
                   struct point centre, double radius)
{
    add_mark(figure,
             (struct mark){SHAPE_CIRCLE, .at = centre, .width = 2 * radius, .height = 2 * radius},
             classes, tooltip);
}

void figure_path(struct figure *figure, const char *classes, const char *tooltip,
                 const point_array *points)
{
    struct mark *mark = add_mark(figure, (struct mark){SHAPE_PATH}, classes, tooltip);
    array_each (point, points)
        *array_push(&mark->points) = *point;
}

void figure_line(struct figure *figure, const char *classes, const char *tooltip, struct point from,
                 struct point to)
{
    figure_path(figure, classes, tooltip, &(point_array){(struct point[]){from, to}, 2});
}

struct mark *figure_text(struct figure *figure, const char *classes, const char *text,
                         struct point at, double room)
{
    return add_mark(figure,
                    (struct mark){SHAPE_TEXT, .at = at, .text = letters_clip(text, classes, room)},
                    classes, NULL);
}

double figure_paragraph(struct figure *figure, const char *classes, const char *text,
                        struct point at, double room)
{
    AUTO_TEXTS text_array lines = {0};
    letters_wrap(text, classes, room, &lines);
    array_each (line, &lines) {
        figure_text(figure, classes, *line, at, INFINITY);
        at.y += LINE_HEIGHT;
    }
    return (double)lines.count * LINE_HEIGHT;
}

void figure_caption(struct figure *figure, const char *classes, const char *text)
{
    struct point at = {FIGURE_MARGIN, figure->height + 11};
    figure->height +=
        figure_paragraph(figure, classes, text, at, figure->width - 2 * FIGURE_MARGIN) + 4;
}
