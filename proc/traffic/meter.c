#include "proc/traffic/meter.h"

#include <ctype.h>
#include <math.h>

#include "proc/base/text.h"

struct meter *meters_add(meter_list *meters, const char *key, const char *name)
{
    struct meter *meter = array_push(meters);
    *meter = (struct meter){text_copy(key), text_copy(name), .age_s = NAN};
    return meter;
}

void meters_free(meter_list *meters)
{
    array_each (meter, meters) {
        free(meter->key);
        free(meter->name);
    }
    array_free(meters);
}

size_t parse_counts(const char *text, uint64_t *out, size_t most)
{
    size_t count = 0;
    for (; count < most; count++) {
        text += strspn(text, " \t");
        if (!isdigit((unsigned char)*text))
            break;
        for (out[count] = 0; isdigit((unsigned char)*text); text++)
            out[count] = 10 * out[count] + (uint64_t)(*text - '0');
    }
    return count;
}

const char *line_after(const char *line)
{
    const char *end = strchr(line, '\n');
    return end && end[1] ? end + 1 : NULL;
}
