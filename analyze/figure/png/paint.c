#include "analyze/figure/png/paint.h"

#include <math.h>

#include "analyze/figure/png/fonts.h"

/* Twice the figure's size stays sharp on a slide. The longest side is cairo's limit. */
enum { SCALE = 2, LONGEST_SIDE = 32767 };

static void set_colour(cairo_t *cairo, int rgb, double opacity)
{
    cairo_set_source_rgba(cairo, (rgb >> 16) / 255.0, (rgb >> 8 & 0xff) / 255.0,
                          (rgb & 0xff) / 255.0, opacity);
}

static void fill(cairo_t *cairo, const struct look *look)
{
    if (look->fill_rgb == NO_PAINT)
        return;
    set_colour(cairo, look->fill_rgb, look->opacity);
    cairo_fill_preserve(cairo);
}

static void stroke(cairo_t *cairo, const struct look *look)
{
    if (look->stroke_rgb == NO_PAINT)
        return;
    set_colour(cairo, look->stroke_rgb, look->opacity);
    cairo_set_line_width(cairo, look->stroke_width);
    cairo_set_dash(cairo, (const double[]){DASH, DASH_GAP}, look->dashed ? 2 : 0, 0);
    cairo_stroke_preserve(cairo);
}

static void paint_shape(cairo_t *cairo, const struct mark *mark)
{
    if (mark->shape == SHAPE_BOX)
        cairo_rectangle(cairo, mark->at.x, mark->at.y, mark->width, mark->height);
    if (mark->shape == SHAPE_CIRCLE)
        cairo_arc(cairo, mark->at.x, mark->at.y, mark->width / 2, 0, 2 * M_PI);
    array_each (point, &mark->points) {
        if (isnan(point->y))
            cairo_new_sub_path(cairo);
        else
            cairo_line_to(cairo, point->x, point->y);
    }
    fill(cairo, &mark->look);
    stroke(cairo, &mark->look);
}

/* False if no font has one of its letters. */
static bool paint_text(cairo_t *cairo, const struct fonts *fonts, const struct mark *mark)
{
    static const double share_before[] = {[ANCHOR_MIDDLE] = 0.5, [ANCHOR_END] = 1};
    const FcFontSet *set = mark->look.bold ? fonts->bold : fonts->plain;
    double width, rise;
    cairo_save(cairo);
    cairo_translate(cairo, mark->at.x, mark->at.y);
    if (mark->upright)
        cairo_rotate(cairo, -M_PI / 2);
    cairo_set_font_size(cairo, mark->look.font_size);
    /* The first time only measures it. */
    cairo_move_to(cairo, 0, 0);
    bool complete = fonts_trace(set, cairo, mark->text);
    cairo_get_current_point(cairo, &width, &rise);
    cairo_new_path(cairo);
    cairo_move_to(cairo, -share_before[mark->look.anchor] * width, 0);
    fonts_trace(set, cairo, mark->text);
    stroke(cairo, &mark->look);
    fill(cairo, &mark->look);
    cairo_restore(cairo);
    return complete;
}

static void paint_marks(cairo_t *cairo, const struct fonts *fonts, const struct figure *figure,
                        struct painting *painting)
{
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
    cairo_set_font_options(cairo, options);
    cairo_font_options_destroy(options);
    cairo_set_line_join(cairo, CAIRO_LINE_JOIN_ROUND);
    set_colour(cairo, PAPER_RGB, 1);
    cairo_paint(cairo);
    array_each (mark, &figure->marks) {
        cairo_new_path(cairo);
        if (mark->shape != SHAPE_TEXT)
            paint_shape(cairo, mark);
        else if (!paint_text(cairo, fonts, mark))
            painting->text_without_font = mark->text;
    }
}

static cairo_status_t take_bytes(void *context, const unsigned char *bytes, unsigned length)
{
    struct painting *painting = context;
    painting->append(painting->out, bytes, length);
    return CAIRO_STATUS_SUCCESS;
}

static cairo_status_t paint(const struct fonts *fonts, const struct figure *figure,
                            struct painting *painting)
{
    double scale = SCALE * figure->height > LONGEST_SIDE ? 1 : SCALE;
    cairo_surface_t *surface = cairo_image_surface_create(
        CAIRO_FORMAT_RGB24, (int)lrint(scale * figure->width), (int)lrint(scale * figure->height));
    cairo_t *cairo = cairo_create(surface);
    cairo_scale(cairo, scale, scale);
    paint_marks(cairo, fonts, figure, painting);
    cairo_status_t status = cairo_status(cairo);
    if (status == CAIRO_STATUS_SUCCESS)
        status = cairo_surface_write_to_png_stream(surface, take_bytes, painting);
    cairo_destroy(cairo);
    cairo_surface_destroy(surface);
    return status;
}

void runprof_paint_png(const struct figure *figure, struct painting *painting)
{
    struct fonts fonts;
    painting->lacks_fonts = !fonts_init(&fonts);
    cairo_status_t status =
        painting->lacks_fonts ? CAIRO_STATUS_SUCCESS : paint(&fonts, figure, painting);
    if (status != CAIRO_STATUS_SUCCESS)
        painting->failure = cairo_status_to_string(status);
    fonts_deinit(&fonts);
}
