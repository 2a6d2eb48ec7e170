/* Recognises CPython among a process's modules, by the symbols that it exports. */
#pragma once

#include "unwind/native/address_space.h"
#include "unwind/python/layout.h"

struct interpreter {
    struct python python;        /* its `runtime` is 0 unless its stacks can be read */
    const struct module *module; /* NULL if there is no Python */
    uint64_t evaluator_start, evaluator_end;
    bool is_whole_module; /* rather than linked into a program with code of its own */
    char *problem;        /* why its stacks cannot be read, or NULL */
};

/* The space's interpreter, looked for again whenever its mappings have changed. */
const struct interpreter *interpreter_of(struct address_space *space);
