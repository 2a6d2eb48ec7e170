#include "unwind/generated/numba.h"

#include <ctype.h>

#include "proc/base/buffer.h"
#include "proc/base/text.h"
#include "proc/generated_modules.h"

#define LOOP_PREFIX "__numba_parfor_gufunc_"
#define PYTHON_WRAPPER "_ZN7cpython"

enum { LOOP_LIMIT = 16384 };

/* Numba writes any byte but a letter, a digit or _ as _XX, which is also a way to write a name. So
 * only what no one would write is turned back: <locals> and its like, and letters beyond ASCII. */
static int escaped_byte(const char *text)
{
    if (*text != '_' || strspn(text + 1, "0123456789abcdef") < 2)
        return -1;
    return (int)strtol((const char[]){text[1], text[2], '\0'}, NULL, 16);
}

static bool continues_letter(int byte)
{
    return byte >= 0x80 && byte < 0xc0;
}

/* How many escapes at the start of the text make one letter, or 0. */
static size_t letter_bytes(const char *text)
{
    int first = escaped_byte(text);
    size_t count = 0;
    if (first >= 0xc3 && first <= 0xd9)
        count = 2;
    else if (first >= 0xe0 && first <= 0xef)
        count = 3;
    for (size_t i = 1; i < count; i++)
        if (!continues_letter(escaped_byte(text + 3 * i)))
            return 0;
    return count;
}

static char *unescape(const char *part)
{
    size_t escape = strlen("_3c");
    if (text_after(part, "_3c") && text_ends_with(part + escape, "_3e"))
        return text_format("<%.*s>", (int)(strlen(part) - 2 * escape), part + escape);
    AUTO_BUFFER struct buffer out = {0};
    while (*part) {
        size_t count = letter_bytes(part);
        if (!count)
            buffer_add_char(&out, *part++);
        for (; count; count--, part += escape)
            buffer_add_char(&out, (char)escaped_byte(part));
    }
    return buffer_take(&out);
}

/* A first tag of v and a serial number tells numba's symbols from others. */
static bool is_serial_tag(const char *text)
{
    size_t digits = *text == 'B' ? strspn(text + 1, "0123456789") : 0;
    return digits && text[1 + digits] == 'v' && isdigit((unsigned char)text[2 + digits]);
}

/* Where the module's name begins, or NULL. Wrappers put words before it, as in __ufunc__._ZN. */
static char *dotted_name(const char *symbol)
{
    char *mangled = strstr(symbol, "_ZN");
    if (!mangled)
        return NULL;
    return mangled + strlen(text_after(mangled, PYTHON_WRAPPER) ? PYTHON_WRAPPER : "_ZN");
}

/* Gives at least a module and a function. */
static bool split(const char *symbol, text_array *parts)
{
    char *rest = dotted_name(symbol);
    if (!rest)
        return false;
    while (isdigit((unsigned char)*rest)) {
        size_t length = strtoul(rest, &rest, 10);
        if (!length || length > strlen(rest))
            return false;
        AUTO_FREE char *part = text_slice(rest, length);
        *array_push(parts) = unescape(part);
        rest += length;
    }
    return parts->count >= 2 && is_serial_tag(rest);
}

/* 0 if it is no loop. The name is an address, which is used again; the serial number is not. */
static uint64_t loop_key(const char *symbol)
{
    const char *name = strstr(symbol, LOOP_PREFIX), *serial = name ? strchr(name, 'B') : NULL;
    return serial ? hash_bytes(name, (size_t)(strchrnul(serial + 1, 'B') - name)) : 0;
}

void numba_note_loop(struct numba_loops *loops, const char *symbol, const char *owner)
{
    uint64_t key = loop_key(symbol);
    if (key && !loop_key(owner) && !map_pointer(&loops->owners, key) &&
        loops->owners.count < LOOP_LIMIT)
        map_set_pointer(&loops->owners, key, text_copy(owner));
}

void numba_loops_deinit(struct numba_loops *loops)
{
    map_free_values(&loops->owners);
}

/* The module ends where a class or an outer function begins. */
static size_t module_parts(const text_array *parts)
{
    size_t count = 1;
    while (count + 1 < parts->count && !isupper((unsigned char)*parts->items[count]) &&
           !text_equal(parts->items[count + 1], "<locals>"))
        count++;
    return count;
}

static char *joined(const text_array *parts, size_t count, char separator)
{
    AUTO_BUFFER struct buffer out = {0};
    for (size_t i = 0; i < count; i++) {
        if (i)
            buffer_add_char(&out, separator);
        buffer_add_text(&out, parts->items[i]);
    }
    return buffer_take(&out);
}

const struct frame *numba_frame(const struct numba_loops *loops, const char *symbol,
                                const char *file, int line, struct frame_pool *pool)
{
    const char *owner = map_pointer(&loops->owners, loop_key(symbol));
    AUTO_TEXTS text_array parts = {0};
    if (!split(owner ? owner : symbol, &parts))
        return NULL;
    size_t count = module_parts(&parts);
    /* Numba's own versions of NumPy's functions are nearly all called impl. */
    bool is_numbas = text_equal(parts.items[0], "numba");
    const char *function = is_numbas ? parts.items[count] : *array_last(&parts);
    if (text_after(function, LOOP_PREFIX))
        function = "parallel loop";
    else if (text_after(*array_last(&parts), "__numba_array_expr_"))
        function = "array expression";
    AUTO_FREE char *dotted = joined(&parts, count, '.'), *path = joined(&parts, count, '/');
    AUTO_FREE char *module = text_format("%s" NUMBA_MODULE_SUFFIX, dotted);
    return frames_intern(pool, (struct frame){function, module, file, line, .path = path});
}

bool numba_wraps(const char *symbol, const char *callee)
{
    const char *own = dotted_name(symbol), *other = dotted_name(callee);
    /* Very long symbols have been cut, and a wrapper's sooner. */
    return own && other && own != symbol + strlen("_ZN") && text_after(other, own);
}
