#include "analyze/figure/picture.h"

#include <dlfcn.h>
#include <strings.h>
#include <unistd.h>

#include "analyze/figure/png/paint.h"
#include "analyze/figure/svg.h"
#include "proc/base/text.h"
#include "proc/procfs.h"

#define OR_SVG "or write an .svg file"

struct error *picture_format_of(const char *path, enum picture_format *out)
{
    const char *extension = path ? strrchr(text_basename(path), '.') : NULL;
    if (!extension || strcasecmp(extension, ".svg") == 0)
        *out = PICTURE_SVG;
    else if (strcasecmp(extension, ".png") == 0)
        *out = PICTURE_PNG;
    else
        return error_format("-o: cannot write a picture as '%s'; name a .png or an .svg file",
                            extension);
    return NULL;
}

static struct error *write_png(const struct figure *figure, struct answer *answer)
{
    AUTO_FREE char *path = procfs_installed_path("lib/runprof/librunprof-png.so");
    if (access(path, F_OK) != 0)
        return error_format("PNG needs %s, which is built only where cairo is installed; "
                            "build with cairo, " OR_SVG,
                            path);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    __typeof__(runprof_paint_png) *paint = library ? dlsym(library, "runprof_paint_png") : NULL;
    if (!paint)
        return error_format("cannot load what draws PNG (%s); install cairo, " OR_SVG, dlerror());
    struct painting painting = {&answer->file, buffer_append};
    paint(figure, &painting);
    if (painting.lacks_fonts)
        return error_format("this machine has no fonts, so a PNG would have no words; install one "
                            "(fonts-dejavu-core, or any .ttf file in ~/.fonts), " OR_SVG);
    if (painting.failure)
        return error_format("cannot draw the PNG: %s; select less, " OR_SVG, painting.failure);
    if (painting.text_without_font)
        answer_warn(answer, "missing-letters",
                    "no font here has every letter of '%s'; install one that has, " OR_SVG,
                    painting.text_without_font);
    return NULL;
}

struct error *picture_write(const struct figure *figure, enum picture_format format,
                            struct answer *answer)
{
    answer->is_file = true;
    if (format == PICTURE_PNG)
        return write_png(figure, answer);
    svg_write(figure, SVG_FILE, &answer->file);
    return NULL;
}
