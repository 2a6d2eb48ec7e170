#include "writer/reduce/own_jit.h"

#include <fnmatch.h>

#include "proc/base/text.h"
#include "proc/generated_modules.h"

/* Nothing says which archive a class came from, so libraries are known by their packages. */
static bool is_own_class(const char *class)
{
    static const char *const libraries[] = {
        "java/",          "javax/",        "jakarta/",     "jdk/",
        "sun/",           "com/sun/",      "scala/",       "kotlin/",
        "kotlinx/",       "groovy/",       "clojure/",     "akka/",
        "org/apache/",    "org/codehaus/", "org/eclipse/", "org/springframework/",
        "org/slf4j/",     "org/xerial/",   "org/yaml/",    "org/objectweb/",
        "com/fasterxml/", "com/google/",   "ch/qos/",      "io/netty/",
        "it/unimi/dsi/",  "htsjdk/",       "ucar/",        "py4j/"};
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (text_after(class, libraries[i]))
            return false;
    return true;
}

static bool is_own_script(const char *file)
{
    return text_in_list(file, "[eval] [stdin]") ||
           (*file == '/' && !strstr(file, "/node_modules/"));
}

/* Base's files have relative paths, and an installed package lies in packages/NAME/HASH. */
static bool is_own_julia(const char *file)
{
    return text_in_list(file, "none ./none") ||
           (*file == '/' && !strstr(file, "/julia/stdlib/") && !strstr(file, "/julia/base/") &&
            fnmatch("*/packages/*/????\?/*", file, 0) != 0);
}

void own_jit_mark(const struct profile *profile)
{
    array_each (frame, &profile->frames) {
        if (text_ends_with(frame->module, JAVA_MODULE))
            frame->is_own = is_own_class(frame->path);
        else if (text_ends_with(frame->module, NODE_MODULE))
            frame->is_own = is_own_script(frame->file);
        else if (text_ends_with(frame->module, JULIA_MODULE))
            frame->is_own = is_own_julia(frame->file);
    }
}
