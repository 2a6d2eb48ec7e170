#include "writer/parse/marks.h"

#include <ctype.h>

#include "proc/base/buffer.h"
#include "proc/base/text.h"
#include "proc/metrics.h"

#define TAG "[PERF]"
#define LONGEST_SPAN_S 1e9

static struct mark labelled(struct mark mark, char *label)
{
    mark.label = text_trim(label);
    return *mark.label && strlen(mark.label) <= MARK_LABEL_LIMIT ? mark : (struct mark){MARK_NONE};
}

struct mark mark_parse_output(char *line)
{
    static const struct {
        const char *name;
        double per_s;
    } units[] = {{"ms", 1e3}, {"us", 1e6}, {"µs", 1e6}, {"ns", 1e9}, {"s", 1}};
    char *label = strstr(line, TAG);
    /* The label may have colons of its own. */
    for (char *colon = label; colon && (colon = strchr(colon + 1, ':'));) {
        char *rest;
        double number = strtod(colon + 1, &rest);
        if (rest == colon + 1 || !(number >= 0))
            continue;
        rest += strspn(rest, " \t");
        for (size_t i = 0; i < COUNT_OF(units); i++) {
            const char *after = text_after(rest, units[i].name);
            if (!after || isalnum((unsigned char)*after) ||
                number / units[i].per_s > LONGEST_SPAN_S)
                continue;
            *colon = '\0';
            return labelled((struct mark){MARK_TIMED, .number = number / units[i].per_s},
                            label + strlen(TAG));
        }
    }
    return (struct mark){MARK_NONE};
}

struct mark mark_parse_command(char *line)
{
    line = text_trim(line);
    if (text_after(line, "begin "))
        return labelled((struct mark){MARK_BEGIN}, line + strlen("begin"));
    if (text_after(line, "end "))
        return labelled((struct mark){MARK_END}, line + strlen("end"));
    struct mark value = {MARK_VALUE};
    char *last = strrchr(line, ' ');
    if (!text_after(line, "value ") || !parse_number(last + 1, &value.number))
        return mark_parse_output(line);
    *last = '\0';
    return labelled(value, line + strlen("value"));
}

char *mark_group(const char *label)
{
    struct buffer group = {0};
    for (const char *c = label; *c;) {
        buffer_add_char(&group, *c);
        bool is_equals = *c++ == '=';
        const char *digits = *c == '-' ? c + 1 : c;
        if (!is_equals || !isdigit((unsigned char)*digits))
            continue;
        buffer_add_char(&group, '*');
        while (isdigit((unsigned char)*c) ||
               (*c && strchr(".-:", *c) && isdigit((unsigned char)c[1])))
            c++;
    }
    return buffer_take(&group);
}

bool mark_name_is_free(const char *name)
{
    enum { NAME_LIMIT = 64 };
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || (name[length] && strchr("_.-", name[length])))
        length++;
    return length && length <= NAME_LIMIT && !name[length] && metric_find(name) < 0;
}
