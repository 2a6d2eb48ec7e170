/* The formats that `import` reads. Each knows its files by marks that no other tool's have. */
#pragma once

#include "analyze/import/import_file.h"

struct import_format {
    const char *name; /* as it stands in a sentence */
    bool (*recognise)(const struct import_file *file);
    struct error *(*read)(struct import_file *file);
    bool keeps_spaces; /* for the others, a no-break space is a space */
};

/* The first that recognises a file reads it. The last is our own table, which is tried on any
 * other file, and says why that is none. */
extern const struct import_format import_formats[];
extern const size_t import_format_count;

NEVER_NULL const struct import_format *import_format_of(const struct import_file *file);
/* Adds the names of the formats to the cause, which it frees. */
NEVER_NULL struct error *import_formats_refusal(struct error *cause);
