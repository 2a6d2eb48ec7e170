#include "sampler/info/variables.h"

#include <stdint.h>
#include <stdlib.h>

#include "proc/base/text.h"
#include "proc/base/units.h"

const char *variable_text(const char *names)
{
    AUTO_TEXTS text_array list = {0};
    if (names)
        text_split(names, ' ', &list);
    array_each (name, &list) {
        const char *value = getenv(*name);
        if (value && *value)
            return value;
    }
    return NULL;
}

long variable_number(const char *names, long fallback)
{
    const char *text = variable_text(names);
    long number = fallback;
    AUTO_ERROR struct error *error = text ? parse_integer(text, 0, INT32_MAX, &number) : NULL;
    return error ? fallback : number;
}
