#include "unwind/names/demangle.h"

#include <ctype.h>

#include "proc/base/buffer.h"
#include "proc/base/text.h"

/* libiberty's. conda-forge's compiler has the library, but not its header. */
char *rust_demangle(const char *symbol, int options);
char *cplus_demangle_v3(const char *symbol, int options);
enum { DMGL_NO_OPTS };

/* The demangler recurses as deep as a symbol is long. */
enum { SYMBOL_LIMIT_BYTES = 4096 };

/* gfortran writes __MODULE_MOD_NAME, and Intel's compiler MODULE_mp_NAME_. */
static char *fortran_name(const char *symbol)
{
    const char *gnu = text_after(symbol, "__") ? strstr(symbol + 2, "_MOD_") : NULL;
    const char *intel =
        text_ends_with(symbol, "_") && *symbol != '_' ? strstr(symbol, "_mp_") : NULL;
    if (gnu)
        return text_format("%.*s::%s", (int)(gnu - symbol - 2), symbol + 2, gnu + strlen("_MOD_"));
    if (intel && strlen(intel) > strlen("_mp__"))
        return text_format("%.*s::%.*s", (int)(intel - symbol), symbol,
                           (int)(strlen(intel) - strlen("_mp__")), intel + strlen("_mp_"));
    return NULL;
}

/* Cython writes each scope as LENGTH NAME _, and may put a serial number before the last name, so
 * 3get_item can be read in two ways. A wrapper's last name always has that number. */
static bool is_cython_scope(const char *kind, const char *name, size_t length, bool is_first)
{
    if (!length || length + 1 >= strlen(name) || name[length] != '_')
        return false;
    const char *next = name + length + 1;
    if (is_first || isdigit((unsigned char)*next) || text_equal(kind, "f_"))
        return true;
    return text_equal(kind, "pf_") && (isupper((unsigned char)*name) || text_after(next, "__"));
}

/* __pyx_pw_5numpy_6random_9Generator_13normal is numpy.random.Generator.normal. */
static char *cython_name(const char *symbol)
{
    static const char *const kinds[] = {"pw_", "pf_", "f_", "gb_"};
    const char *rest = text_after(symbol, "__pyx_"), *kind = NULL;
    /* The copies of a function for each of its types have a prefix of their own. */
    if (rest && text_after(rest, "fuse_") && strstr(rest, "__pyx_"))
        return cython_name(strstr(rest, "__pyx_"));
    for (size_t i = 0; rest && !kind && i < COUNT_OF(kinds); i++)
        kind = text_after(rest, kinds[i]) ? kinds[i] : NULL;
    if (!kind)
        return NULL;
    rest += strlen(kind);
    AUTO_BUFFER struct buffer out = {0};
    while (isdigit((unsigned char)*rest)) {
        char *name;
        size_t length = strtoul(rest, &name, 10);
        rest = name;
        if (length > SYMBOL_LIMIT_BYTES || !is_cython_scope(kind, name, length, !out.length))
            break;
        buffer_format(&out, "%.*s.", (int)length, name);
        rest += length + 1;
    }
    return out.length && *rest ? text_format("%s%s", out.data, rest) : NULL;
}

static void cut_suffixes(char *symbol)
{
    static const char *const suffixes[] = {"@",      ".cold",       ".part.",
                                           ".isra.", ".constprop.", ".lto_priv.",
                                           ".llvm.", ".localalias", ".warm"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char *found = *symbol ? strstr(symbol + 1, suffixes[i]) : NULL;
        if (found)
            *found = '\0';
    }
}

char *demangle(const char *symbol)
{
    char *bare = text_slice(symbol, strnlen(symbol, SYMBOL_LIMIT_BYTES));
    cut_suffixes(bare);
    /* Rust first: its older symbols are valid C++ too, with a hash for a last name. */
    char *readable = rust_demangle(bare, DMGL_NO_OPTS);
    if (!readable)
        readable = cplus_demangle_v3(bare, DMGL_NO_OPTS);
    if (!readable)
        readable = fortran_name(bare);
    /* Cython's names may have been through a C++ compiler as well. */
    char *python = cython_name(readable ? readable : bare);
    if (python) {
        free(readable);
        readable = python;
    }
    if (!readable)
        return bare;
    free(bare);
    return readable;
}
