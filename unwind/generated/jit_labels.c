#include "unwind/generated/jit_labels.h"

#include <ctype.h>
#include <limits.h>

#include "proc/base/text.h"
#include "proc/generated_modules.h"
#include "unwind/names/julia.h"

static const char *after_any(const char *label, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_after(label, prefixes[i]))
            return text_after(label, prefixes[i]);
    return NULL;
}

/* Cuts a separator and a number off the end. Returns the number, or -1 if there is none. */
static long cut_number(char *text, char separator)
{
    char *last = strrchr(text, separator), *end;
    if (!last || !isdigit((unsigned char)last[1]))
        return -1;
    long number = strtol(last + 1, &end, 10);
    if (*end)
        return -1;
    *last = '\0';
    return number;
}

/* `part` may be NULL. */
static const struct frame *in_module(struct frame_pool *pool, const char *part, struct frame frame)
{
    AUTO_FREE char *module = part && *part ? text_format("%s %s", part, frame.module) : NULL;
    if (module)
        frame.module = module;
    return frames_intern(pool, frame);
}

/* As in "double org.lab.Reads.align(int, long[])". */
static const struct frame *java_frame(struct frame_pool *pool, const char *label)
{
    if (text_equal(label, "Interpreter"))
        return frames_marker(pool, INTERPRETED_JAVA);
    const char *space = strchr(label, ' '), *arguments = strchr(label, '(');
    if (!space || !arguments || arguments < space || !text_ends_with(label, ")"))
        return NULL;
    AUTO_FREE char *name = text_slice(space + 1, (size_t)(arguments - space - 1));
    char *method = strrchr(name, '.'), *address = strstr(name, "/0x");
    if (!method || strpbrk(name, " :"))
        return NULL;
    /* A lambda's class is called after its address. */
    if (address && address < method) {
        memmove(address, method, strlen(method) + 1);
        method = address;
    }
    AUTO_FREE char *class = text_slice(name, (size_t)(method - name));
    const char *last = strrchr(class, '.');
    AUTO_FREE char *package = last ? text_slice(class, (size_t)(last - class)) : NULL;
    const char *method_name = last ? name + (last - class) + 1 : name;
    for (char *dot = class; (dot = strchr(dot, '.'));)
        *dot = '/';
    return in_module(pool, package, (struct frame){method_name, JAVA_MODULE, .path = class});
}

/* A name may have spaces, as "get size" has, and so may a path. */
static char *space_before_place(char *text)
{
    for (char *space = text; (space = strchr(space, ' ')); space++)
        if (space[1] == '/' || text_after(space, " file://") || text_after(space, " node:"))
            return space;
    return strrchr(text, ' ');
}

static void decode_url(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++) {
        if (*from == '%' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2])) {
            *to++ = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 2;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
}

/* As in "JS:*align /lab/reads.js:12:15", where the star says which compiler made it. */
static const struct frame *node_frame(struct frame_pool *pool, const char *label)
{
    static const char *const scripts[] = {
        "JS:", "LazyCompile:", "Function:", "Eval:", "Script:", "InterpretedFunction:"};
    static const char *const others[] = {
        "Builtin:", "BytecodeHandler:", "RegExp:", "Stub:", "Handler:"};
    const char *rest = after_any(label, scripts, COUNT_OF(scripts));
    if (!rest)
        return after_any(label, others, COUNT_OF(others))
                   ? frames_intern(pool, (struct frame){label, NODE_MODULE})
                   : NULL;
    AUTO_FREE char *name = text_copy(rest + strspn(rest, "~^+*'"));
    char *space = space_before_place(name), *file = NULL;
    long line = 0, column = space ? cut_number(space, ':') : -1;
    if (column >= 0) {
        *space = '\0';
        file = space + 1;
        line = cut_number(file, ':');
        /* Old versions give no column. */
        line = line < 0 ? column : line;
    }
    if (file && text_after(file, "file://")) {
        file += strlen("file://");
        decode_url(file);
    }
    const char *nameless = line == 1 && column == 1 ? "<module>" : "<anonymous>";
    const char *script = file && *file == '/' ? text_basename(file) : file;
    return in_module(pool, script,
                     (struct frame){*name ? name : nameless, NODE_MODULE, file,
                                    .first_line = line < INT_MAX ? (int)line : 0});
}

const struct frame *jit_label_frame(struct frame_pool *pool, const char *label, const char *file,
                                    int line)
{
    AUTO_FREE char *in_julia = julia_name(label);
    if (in_julia)
        return in_module(pool, file ? text_basename(file) : NULL,
                         (struct frame){in_julia, JULIA_MODULE, file, line});
    const struct frame *in_node = node_frame(pool, label);
    return in_node ? in_node : java_frame(pool, label);
}

bool jit_label_is_julias(const char *label)
{
    AUTO_FREE char *name = julia_name(label);
    return name;
}
