#include "analyze/figure/look.h"

#include "proc/base/text.h"

enum { FONT_SIZE = 12 };

/* OWN is the colour that another of the mark's classes gives it, or else INK. */
enum paint {
    UNSET,
    NONE,
    OWN,
    PAPER,
    INK,
    QUIET,
    RULE,
    DARK,
    GREY,
    BLUE,
    ORANGE,
    GREEN,
    RED,
    PINK,
    SKY,
    PALE_BLUE,
    PALE_ORANGE,
    PALE_GREY,
    PAINTS
};

/* BLUE to SKY are Okabe and Ito's, which readers with any common kind of colour blindness can tell
 * apart. */
static const struct {
    const char *name;
    int light_rgb, dark_rgb;
} palette[PAINTS] = {
    [PAPER] = {"paper", PAPER_RGB, 0x171b22},     [INK] = {"ink", 0x1c2430, 0xe4e8ee},
    [QUIET] = {"quiet", 0x5a6575, 0x9aa5b4},      [RULE] = {"rule", 0xe2e6ec, 0x2c333e},
    [DARK] = {"dark", 0x1c2430, 0x1c2430},        [GREY] = {"grey", 0xaab2bf, 0x6b7585},
    [BLUE] = {"c0", 0x0072b2, 0x3d9bd6},          [ORANGE] = {"c1", 0xe69f00, 0xe69f00},
    [GREEN] = {"c2", 0x009e73, 0x009e73},         [RED] = {"c3", 0xd55e00, 0xd55e00},
    [PINK] = {"c4", 0xcc79a7, 0xcc79a7},          [SKY] = {"c5", 0x56b4e9, 0x56b4e9},
    [PALE_BLUE] = {"python", 0x9fd0f0, 0x9fd0f0}, [PALE_ORANGE] = {"native", 0xf5cf87, 0xf5cf87},
    [PALE_GREY] = {"none", 0xd3d7dd, 0xd3d7dd},
};

static const struct colour_class {
    const char *name;
    enum paint paint;
} colours[] = {
    {"c0", BLUE},
    {"c1", ORANGE},
    {"c2", GREEN},
    {"c3", RED},
    {"c4", PINK},
    {"c5", SKY},
    {"baseline", GREY},
    {"better", GREEN},
    {"worse", RED},
    {"python", PALE_BLUE},
    {"r", PALE_BLUE},
    {"native", PALE_ORANGE},
    {"inlined", PALE_ORANGE},
    {"none", PALE_GREY},
};

/* What is zero is left as it was. A later row overrides an earlier one. */
static const struct form_class {
    const char *name;
    enum paint fill, stroke;
    double stroke_width, opacity, font_size;
    bool dashed, bold;
    enum anchor anchor;
} forms[] = {
    {"heading", .font_size = 13, .bold = true},
    {"strong", .bold = true},
    {"tick", .fill = QUIET},
    {"note", .stroke = PAPER, .stroke_width = 3, .bold = true},
    {"value", .stroke = PAPER, .stroke_width = 3},
    {"middle", .anchor = ANCHOR_MIDDLE},
    {"end", .anchor = ANCHOR_END},
    {"grid", NONE, RULE},
    {"axis", NONE, QUIET},
    {"line", NONE, OWN, 1.5},
    {"dashed", .dashed = true},
    {"lower", .opacity = 0.4},
    {"fit", .stroke_width = 2.5},
    {"faint", .opacity = 0.25},
    {"dot", .opacity = 0.7},
    {"rule", NONE, INK, .dashed = true},
    {"blessed", NONE, GREEN, 2},
    {"box", .stroke = PAPER, .stroke_width = 0.5},
    {"on-box", .fill = DARK},
};

const char *anchor_name(enum anchor anchor)
{
    static const char *const names[] = {"start", "middle", "end"};
    return names[anchor];
}

static int rgb_of(enum paint paint, enum paint own)
{
    return paint == NONE ? NO_PAINT : palette[paint == OWN ? own : paint].light_rgb;
}

struct look look_of(const char *classes)
{
    enum paint own = INK;
    for (size_t i = 0; i < COUNT_OF(colours); i++)
        if (text_in_list(colours[i].name, classes))
            own = colours[i].paint;
    struct look look = {rgb_of(OWN, own), NO_PAINT, 1, 1, FONT_SIZE};
    for (const struct form_class *form = forms; form < forms + COUNT_OF(forms); form++) {
        if (!text_in_list(form->name, classes))
            continue;
        look.fill_rgb = form->fill ? rgb_of(form->fill, own) : look.fill_rgb;
        look.stroke_rgb = form->stroke ? rgb_of(form->stroke, own) : look.stroke_rgb;
        look.stroke_width = form->stroke_width ? form->stroke_width : look.stroke_width;
        look.opacity = form->opacity ? form->opacity : look.opacity;
        look.font_size = form->font_size ? form->font_size : look.font_size;
        look.anchor = form->anchor ? form->anchor : look.anchor;
        look.dashed |= form->dashed;
        look.bold |= form->bold;
    }
    return look;
}

static void add_theme(struct buffer *out, const char *selector, bool dark)
{
    buffer_format(out, "%s{color-scheme:%s", selector, dark ? "dark" : "light");
    for (enum paint paint = PAPER; paint < PAINTS; paint++)
        buffer_format(out, ";--%s:#%06x", palette[paint].name,
                      dark ? palette[paint].dark_rgb : palette[paint].light_rgb);
    buffer_add_text(out, "}\n");
}

static void add_paint(struct buffer *out, const char *property, enum paint paint)
{
    if (paint == NONE)
        buffer_format(out, "%s:none;", property);
    else if (paint == OWN)
        buffer_format(out, "%s:var(--colour,var(--ink));", property);
    else if (paint != UNSET)
        buffer_format(out, "%s:var(--%s);", property, palette[paint].name);
}

static void add_form(struct buffer *out, const struct form_class *form)
{
    buffer_format(out, ".chart .%s{", form->name);
    add_paint(out, "fill", form->fill);
    add_paint(out, "stroke", form->stroke);
    if (form->stroke_width)
        buffer_format(out, "stroke-width:%gpx;", form->stroke_width);
    if (form->opacity)
        buffer_format(out, "opacity:%g;", form->opacity);
    if (form->font_size)
        buffer_format(out, "font-size:%gpx;", form->font_size);
    if (form->dashed)
        buffer_format(out, "stroke-dasharray:%d %d;", DASH, DASH_GAP);
    if (form->anchor)
        buffer_format(out, "text-anchor:%s;", anchor_name(form->anchor));
    buffer_add_text(out, form->bold ? "font-weight:600}\n" : "}\n");
}

void look_css(struct buffer *out)
{
    add_theme(out, ":root", false);
    add_theme(out, ":root[data-theme=dark]", true);
    buffer_add_text(out, "@media (prefers-color-scheme:dark){");
    add_theme(out, ":root:not([data-theme])", true);
    buffer_format(out, "}\n.chart{font:%dpx system-ui,sans-serif}\n", FONT_SIZE);
    buffer_add_text(out, ".chart text{paint-order:stroke}\n.chart *{");
    add_paint(out, "fill", OWN);
    buffer_add_text(out, "}\n");
    for (size_t i = 0; i < COUNT_OF(colours); i++)
        buffer_format(out, ".%s{--colour:var(--%s)}\n", colours[i].name,
                      palette[colours[i].paint].name);
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        add_form(out, &forms[i]);
}
