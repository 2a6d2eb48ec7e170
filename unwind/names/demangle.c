#include "unwind/names/demangle.h"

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
    if (!readable)
        return bare;
    free(bare);
    return readable;
}
