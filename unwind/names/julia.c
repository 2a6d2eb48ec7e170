#include "unwind/names/julia.h"

#include <ctype.h>

#include "proc/base/buffer.h"
#include "proc/base/text.h"

/* Cuts a separator and the digits after it off the end, if they are there. */
static bool cut_number(char *text, char separator)
{
    char *last = strrchr(text, separator);
    if (!last || !last[1] || last[1 + strspn(last + 1, "0123456789")])
        return false;
    *last = '\0';
    return true;
}

/* In a library, signs are spelt out. */
static char *with_signs(const char *name)
{
    static const struct {
        const char *word;
        char sign;
    } signs[] = {{"NOT.", '!'}, {"YY.", '#'},  {"DOT.", '.'},  {"SUM.", '+'}, {"SUB.", '-'},
                 {"MUL.", '*'}, {"DIV.", '/'}, {"RDV.", '\\'}, {"POW.", '^'}, {"REM.", '%'},
                 {"EQ.", '='},  {"LT.", '<'},  {"GT.", '>'},   {"AND.", '&'}, {"OR.", '|'},
                 {"AT.", '@'},  {"COL.", ':'}, {"TLD.", '~'}};
    struct buffer out = {0};
    while (*name) {
        size_t i = 0;
        while (i < COUNT_OF(signs) && !text_after(name, signs[i].word))
            i++;
        if (i < COUNT_OF(signs)) {
            buffer_add_char(&out, signs[i].sign);
            name += strlen(signs[i].word);
        } else {
            buffer_add_char(&out, *name++);
        }
    }
    return buffer_take(&out);
}

char *julia_name(const char *symbol)
{
    static const char *const prefixes[] = {"julia_", "japi1_", "japi3_", "jfptr_", "jlcapi_"};
    const char *rest = NULL;
    for (size_t i = 0; !rest && i < COUNT_OF(prefixes); i++)
        rest = text_after(symbol, prefixes[i]);
    if (!rest)
        return NULL;
    AUTO_FREE char *name = with_signs(rest);
    cut_number(name, '.'); /* which processor it is for */
    if (!cut_number(name, '_') || !*name)
        return NULL;
    if (*name != '#')
        return text_copy(name);
    /* "#align#3" is the body of a function with keywords, and "#3" or "#align##0" a closure. */
    if (isdigit((unsigned char)name[1]) || strstr(name, "##"))
        return text_copy("<anonymous>");
    return text_copy(cut_number(name + 1, '#') ? name + 1 : name);
}

bool julia_is_wrapper(const char *symbol)
{
    return text_after(symbol, "jfptr_") || text_after(symbol, "jlcapi_");
}
