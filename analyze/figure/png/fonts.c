#include "analyze/figure/png/fonts.h"

#include <cairo-ft.h>
#include <string.h>

#include "analyze/figure/look.h"

/* The fontconfig in the tarball looks for its settings where it was built, and finds none. Left to
 * load them itself, it would complain. */
static void configure(void)
{
    static const char usual_places[] =
        "<fontconfig><dir>/usr/share/fonts</dir><dir>/usr/local/share/fonts</dir>"
        "<dir prefix='xdg'>fonts</dir><dir>~/.fonts</dir>"
        "<cachedir prefix='xdg'>fontconfig</cachedir></fontconfig>";
    FcConfig *config = FcConfigCreate();
    if (!config)
        return;
    FcConfigParseAndLoad(config, NULL, FcFalse);
    FcStrList *files = FcConfigGetConfigFiles(config);
    bool has_settings = FcStrListNext(files);
    FcStrListDone(files);
    if (has_settings ||
        FcConfigParseAndLoadFromMemory(config, (const FcChar8 *)usual_places, FcFalse))
        FcConfigSetCurrent(config);
    FcConfigDestroy(config);
}

static FcFontSet *sorted_fonts(const char *weight_and_slant)
{
    FcPattern *wanted = FcNameParse((const FcChar8 *)weight_and_slant);
    if (!wanted)
        return NULL;
    char families[] = LOOK_FONTS, *rest = families;
    while (rest)
        FcPatternAddString(wanted, FC_FAMILY, (const FcChar8 *)strsep(&rest, ","));
    FcConfigSubstitute(NULL, wanted, FcMatchPattern);
    FcDefaultSubstitute(wanted);
    FcResult result;
    FcFontSet *fonts = FcFontSort(NULL, wanted, FcFalse, NULL, &result);
    FcPatternDestroy(wanted);
    return fonts;
}

static FcPattern *font_with(const FcFontSet *fonts, FcChar32 letter)
{
    for (int i = 0; fonts && i < fonts->nfont; i++) {
        FcCharSet *letters;
        FcBool has_outlines;
        if (FcPatternGetBool(fonts->fonts[i], FC_OUTLINE, 0, &has_outlines) == FcResultMatch &&
            has_outlines &&
            FcPatternGetCharSet(fonts->fonts[i], FC_CHARSET, 0, &letters) == FcResultMatch &&
            FcCharSetHasChar(letters, letter))
            return fonts->fonts[i];
    }
    return NULL;
}

bool fonts_init(struct fonts *fonts)
{
    configure();
    *fonts = (struct fonts){sorted_fonts(":regular:roman"), sorted_fonts(":bold:roman")};
    return font_with(fonts->plain, 'a') && font_with(fonts->bold, 'a');
}

void fonts_deinit(struct fonts *fonts)
{
    if (fonts->plain)
        FcFontSetDestroy(fonts->plain);
    if (fonts->bold)
        FcFontSetDestroy(fonts->bold);
    cairo_debug_reset_static_data();
    FcFini();
}

bool fonts_trace(const FcFontSet *fonts, cairo_t *cairo, const char *text)
{
    bool complete = true;
    FcPattern *in_use = NULL;
    FcChar32 letter;
    int left = (int)strlen(text), length;
    while (left > 0 && (length = FcUtf8ToUcs4((const FcChar8 *)text, &letter, left)) > 0) {
        FcPattern *font = font_with(fonts, letter);
        if (!font) {
            complete = false;
            font = font_with(fonts, 'a');
        }
        if (font != in_use) {
            cairo_font_face_t *face = cairo_ft_font_face_create_for_pattern(font);
            cairo_set_font_face(cairo, face);
            cairo_font_face_destroy(face);
            in_use = font;
        }
        char bytes[FC_UTF8_MAX_LEN + 1] = {0};
        memcpy(bytes, text, (size_t)length);
        cairo_text_path(cairo, bytes);
        text += length;
        left -= length;
    }
    return complete;
}
