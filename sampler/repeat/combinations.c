#include "sampler/repeat/combinations.h"

#include <ctype.h>

#include "proc/base/buffer.h"
#include "proc/base/text.h"

enum { COMBINATION_LIMIT = 1000000 };

static struct error *add_parameter(struct combinations *combinations, const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    if (!length || isdigit((unsigned char)*text) || text[length] != '=' || !text[length + 1])
        return error_format("'%s' is not KEY=A,B,... with a KEY that a shell variable could have",
                            text);
    struct parameter parameter = {text_slice(text, length)};
    bool taken = text_in_list(parameter.key, "battery name host commit id job step rank");
    array_each (other, &combinations->parameters)
        taken |= text_equal(other->key, parameter.key);
    text_split_list(text + length + 1, &parameter.values);
    *array_push(&combinations->parameters) = parameter;
    if (taken)
        return error_format("the name '%s' is taken", parameter.key);
    combinations->count *= parameter.values.count;
    return combinations->count <= COMBINATION_LIMIT ? NULL
                                                    : error_format("over a million combinations");
}

struct error *combinations_parse(const text_array *options, struct combinations *out)
{
    *out = (struct combinations){.count = 1};
    array_each (text, options)
        TRY(error_wrap(add_parameter(out, *text), "--param"));
    return NULL;
}

void combinations_get(const struct combinations *combinations, size_t index, text_array *settings)
{
    size_t stride = combinations->count;
    array_each (parameter, &combinations->parameters) {
        stride /= parameter->values.count;
        *array_push(settings) =
            text_format("%s=%s", parameter->key,
                        parameter->values.items[index / stride % parameter->values.count]);
    }
}

/* The value for the {KEY} that the text starts with, or NULL. */
static const char *value_at(const text_array *settings, const char *text, size_t *length)
{
    if (*text != '{' || !strchr(text, '}'))
        return NULL;
    size_t key_length = strcspn(text + 1, "}");
    *length = key_length + strlen("{}");
    array_each (setting, settings)
        if (strcspn(*setting, "=") == key_length && strncmp(*setting, text + 1, key_length) == 0)
            return *setting + key_length + 1;
    return NULL;
}

char *combinations_fill(const text_array *settings, const char *text)
{
    struct buffer out = {0};
    for (const char *c = text; *c;) {
        size_t length;
        bool follows_dollar = c > text && c[-1] == '$';
        const char *value = follows_dollar ? NULL : value_at(settings, c, &length);
        if (value) {
            buffer_add_text(&out, value);
            c += length;
        } else {
            buffer_add_char(&out, *c++);
        }
    }
    return buffer_take(&out);
}
