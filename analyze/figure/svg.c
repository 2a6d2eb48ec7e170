#include "analyze/figure/svg.h"

#include <math.h>

#include "proc/base/escape.h"

static void add_points(struct buffer *out, const point_array *points)
{
    struct point last = {NAN, NAN};
    array_each (point, points) {
        if (isnan(last.y) && !isnan(point->y))
            buffer_format(out, "M%.1f %.1f", point->x, point->y);
        else if (point->y == last.y && point->x != last.x)
            buffer_format(out, "H%.1f", point->x);
        else if (point->x == last.x && point->y != last.y)
            buffer_format(out, "V%.1f", point->y);
        else if (!isnan(point->y) && point->x != last.x)
            buffer_format(out, "L%.1f %.1f", point->x, point->y);
        last = *point;
    }
}

static void add_geometry(struct buffer *out, const struct mark *mark)
{
    if (mark->shape == SHAPE_PATH) {
        buffer_add_text(out, " d=\"");
        add_points(out, &mark->points);
        buffer_add_char(out, '"');
    } else if (mark->shape == SHAPE_CIRCLE) {
        buffer_format(out, " cx=\"%.1f\" cy=\"%.1f\" r=\"%g\"", mark->at.x, mark->at.y,
                      mark->width / 2);
    } else {
        buffer_format(out, " x=\"%.1f\" y=\"%.1f\"", mark->at.x, mark->at.y);
    }
    if (mark->shape == SHAPE_BOX)
        buffer_format(out, " width=\"%.1f\" height=\"%.1f\"", mark->width, mark->height);
    if (mark->upright)
        buffer_format(out, " transform=\"rotate(-90 %.1f %.1f)\"", mark->at.x, mark->at.y);
    /* Or it would hide the tooltip of the mark behind it. */
    if (mark->shape == SHAPE_TEXT)
        buffer_add_text(out, " pointer-events=\"none\"");
}

static void add_look(struct buffer *out, const struct look *look, enum shape shape)
{
    if (look->fill_rgb == NO_PAINT)
        buffer_add_text(out, " fill=\"none\"");
    else
        buffer_format(out, " fill=\"#%06x\"", look->fill_rgb);
    if (look->stroke_rgb != NO_PAINT)
        buffer_format(out, " stroke=\"#%06x\" stroke-width=\"%g\"", look->stroke_rgb,
                      look->stroke_width);
    if (look->dashed)
        buffer_format(out, " stroke-dasharray=\"%d %d\"", DASH, DASH_GAP);
    if (look->opacity < 1)
        buffer_format(out, " opacity=\"%g\"", look->opacity);
    if (shape == SHAPE_TEXT)
        buffer_format(out, " font-size=\"%g\"%s", look->font_size,
                      look->bold ? " font-weight=\"bold\"" : "");
    if (look->anchor)
        buffer_format(out, " text-anchor=\"%s\"", anchor_name(look->anchor));
}

/* `look` is NULL on the page. */
static void add_element(struct buffer *out, const struct mark *mark, const struct look *look)
{
    static const char *const elements[] = {"rect", "circle", "path", "text"};
    buffer_format(out, "<%s class=\"%s\"", elements[mark->shape], mark->classes);
    add_geometry(out, mark);
    if (look)
        add_look(out, look, mark->shape);
    buffer_add_char(out, '>');
    if (mark->text)
        escape_markup(out, mark->text);
    if (mark->tooltip) {
        buffer_add_text(out, "<title>");
        escape_markup(out, mark->tooltip);
        buffer_add_text(out, "</title>");
    }
    buffer_format(out, "</%s>\n", elements[mark->shape]);
}

void svg_write(const struct figure *figure, enum svg_place place, struct buffer *out)
{
    buffer_format(out,
                  "<svg class=\"chart\" viewBox=\"0 0 %.0f %.0f\" width=\"%.0f\" height=\"%.0f\" "
                  "stroke-linejoin=\"round\" role=\"img\" aria-label=\"",
                  figure->width, figure->height, figure->width, figure->height);
    escape_markup(out, figure->title);
    if (place == SVG_FILE)
        buffer_format(out,
                      "\" xmlns=\"http://www.w3.org/2000/svg\" font-family=\"" LOOK_FONTS "\">\n"
                      "<rect width=\"%.0f\" height=\"%.0f\" fill=\"#%06x\"/>\n",
                      figure->width, figure->height, PAPER_RGB);
    else
        buffer_add_text(out, "\">\n");
    array_each (mark, &figure->marks) {
        struct look look = mark->look;
        add_element(out, mark, place == SVG_FILE ? &look : NULL);
        /* Not every program knows paint-order, so a text is written again over its halo. */
        if (place == SVG_FILE && mark->shape == SHAPE_TEXT && look.stroke_rgb != NO_PAINT) {
            look.stroke_rgb = NO_PAINT;
            add_element(out, mark, &look);
        }
    }
    buffer_add_text(out, "</svg>\n");
}
