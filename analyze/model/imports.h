/* The time that Python spends importing, by package. */
#pragma once

#include "writer/reduce/profile.h"

struct import_cost {
    const char *package;  /* NULL for the search for modules that the program imports directly */
    double self_s;        /* in its own modules, and in loading those that they import */
    double total_s;       /* with the other packages that it imports */
    size_t counted_stack; /* plus one */
};

/* A stack's time counts in a package's total. */
struct import_use {
    long stack;
    const char *package;
    bool is_self; /* and in its own time too */
};

struct imports {
    ARRAY(struct import_cost) packages; /* by total time, the largest first */
    ARRAY(struct import_use) uses;      /* by stack */
    double seconds;
    struct names names;
};

/* Whether the frame belongs to Python's import system. */
bool frame_imports(const struct frame *frame);
/* `seconds` is indexed by stack. */
struct imports imports_find(const struct profile *profile, const number_array *seconds);
void imports_deinit(struct imports *imports);
#define AUTO_IMPORTS __attribute__((cleanup(imports_deinit)))
