/* What a summary says of where the CPU time went. Each appends nothing if it has nothing to say. */
#pragma once

#include <jansson.h>

#include "proc/base/buffer.h"

void describe_own_functions(const json_t *summary, struct buffer *out);
void describe_own_line(const json_t *summary, struct buffer *out);
void describe_hot(const json_t *summary, struct buffer *out);
/* Python lines of any owner, where none of the user's own stands out. */
void describe_python(const json_t *summary, struct buffer *out);

/* "in CALL > INNERMOST" for an entry with those keys, allocated; or NULL. */
char *describe_call(const json_t *entry);
/* About how many samples stand for that much CPU time, at the least. */
double summary_samples_in(const json_t *summary, double cpu_s);
/* How far off shares of so many samples may be, allocated; or NULL if they are enough. */
char *describe_few_samples(double samples);
/* An entry's function, with its class if that is known. */
const char *describe_function(const json_t *entry);
