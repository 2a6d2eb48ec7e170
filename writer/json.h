/* jansson, with the project's conventions: unknown is null, and any bytes become valid text.
 * The readers accept NULL and values of the wrong type. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "proc/base/allocate.h"

static inline void json_release(json_t **value)
{
    json_decref(*value);
}
#define AUTO_JSON __attribute__((cleanup(json_release)))

/* Null for NULL. */
json_t *json_from_text(const char *text);
/* Null for unknown; an integer where the value is whole. */
json_t *json_from_number(double value);
void json_set_text(json_t *object, const char *key, const char *text);
void json_set_number(json_t *object, const char *key, double value);
/* The object or array under `key`, made if it is not there. */
json_t *json_section(json_t *object, const char *key);
json_t *json_list(json_t *object, const char *key);
/* Appends an empty object to an array, and returns it. */
json_t *json_add_object(json_t *array);

/* Empty, or NAN, for what is missing. */
NEVER_NULL const char *json_as_text(const json_t *value);
double json_as_number(const json_t *value);
NEVER_NULL const char *json_text_at(const json_t *object, const char *key);
double json_number_at(const json_t *object, const char *key);

/* Allocated, and all ASCII, so that it is safe on any terminal. */
NEVER_NULL char *json_to_text(const json_t *value, bool indented);
