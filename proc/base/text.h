/* Small string helpers. Those that return `char *` allocate it. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "proc/base/array.h"

NEVER_NULL char *text_copy(const char *text);
NEVER_NULL char *text_slice(const char *text, size_t length);
NEVER_NULL PRINTF(1) char *text_format(const char *format, ...);
/* Replaces an owned text, which may be NULL, by a copy of another. */
void text_replace(char **owned, const char *text);
/* Appends every piece between separators, empty ones too. */
void text_split(const char *text, char separator, text_array *pieces);
/* The same at commas, but \, is a comma within a piece. Other backslashes stay, and \\ escapes
 * nothing. */
void text_split_list(const char *text, text_array *pieces);
/* Cuts white space off both ends, in place. */
NEVER_NULL char *text_trim(char *text);

static inline bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

/* What follows the prefix, or NULL if the text does not start with it. */
const char *text_after(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* Whether the word is in a list separated by single spaces. */
bool text_in_list(const char *word, const char *list);
/* The word's position in `words`, or -1. */
int text_index(const char *word, const char *const *words, size_t count);
NEVER_NULL const char *text_basename(const char *path);

static inline const char *text_plural(double count)
{
    return count == 1 ? "" : "s";
}
