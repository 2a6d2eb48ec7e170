/* The summary in words, as both programs print it. */
#pragma once

#include "proc/base/style.h"
#include "writer/summary/summary.h"

/* "COMMAND: exit 0 after 27.1 s" in at most `width` columns, allocated. */
char *describe_headline(const json_t *summary, size_t width);

typedef void field_visitor(void *context, const char *label, const char *text);
/* Gives each line of the summary that has something to say. */
void describe_fields(const json_t *summary, bool with_hot, field_visitor *visit, void *context);

/* Single lines, for the commands that show just those. */
void describe_memory(const json_t *summary, struct buffer *out);
void describe_idle(const json_t *summary, struct buffer *out);
