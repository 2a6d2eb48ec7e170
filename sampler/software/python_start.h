/* What a Python process was asked to run, its version, and where it looks for modules. */
#pragma once

#include "sampler/software/software.h"

struct python_start {
    const char *script, *module; /* in the launch's words; at most one is set */
    char *version;               /* "3.12.4", or just "3.12", or NULL */
    const char *version_source;
    text_array search_path; /* without the standard library */
};

bool python_is_interpreter(const char *executable);
/* Reads no file, and sets only `script` and `module`. */
struct python_start python_start_of_words(const text_array *words);
void python_start_read(const struct launch *launch, struct python_start *out);
void python_start_deinit(struct python_start *start);
