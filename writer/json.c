#include "writer/json.h"

#include <math.h>

#include "proc/base/escape.h"

json_t *json_from_text(const char *text)
{
    if (!text)
        return json_null();
    AUTO_BUFFER struct buffer valid = {0};
    escape_utf8(&valid, text);
    return json_string_nocheck(buffer_text(&valid));
}

json_t *json_from_number(double value)
{
    if (!isfinite(value))
        return json_null();
    return value == floor(value) && fabs(value) < 0x1p53 ? json_integer((json_int_t)value)
                                                         : json_real(value);
}

void json_set_text(json_t *object, const char *key, const char *text)
{
    AUTO_JSON json_t *valid_key = json_from_text(key);
    json_object_set_new(object, json_string_value(valid_key), json_from_text(text));
}

void json_set_number(json_t *object, const char *key, double value)
{
    AUTO_JSON json_t *valid_key = json_from_text(key);
    json_object_set_new(object, json_string_value(valid_key), json_from_number(value));
}

json_t *json_section(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key)))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

json_t *json_list(json_t *object, const char *key)
{
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

json_t *json_add_object(json_t *array)
{
    json_array_append_new(array, json_object());
    return json_array_get(array, json_array_size(array) - 1);
}

const char *json_as_text(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : "";
}

double json_as_number(const json_t *value)
{
    return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *json_text_at(const json_t *object, const char *key)
{
    return json_as_text(json_object_get(object, key));
}

double json_number_at(const json_t *object, const char *key)
{
    return json_as_number(json_object_get(object, key));
}

char *json_to_text(const json_t *value, bool indented)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(13) |
                                       (indented ? JSON_INDENT(2) : JSON_COMPACT));
    if (!text)
        allocate_fail();
    return text;
}
