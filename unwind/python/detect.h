/* Recognises CPython among a process's modules, by the symbols that it exports. interpreter.h
 * describes these functions. */
#pragma once

#include "unwind/interpreter.h"

bool python_may_be_in(const char *file_name);
void python_examine(const struct module *module, struct interpreter *found);
void python_relocate(struct address_space *space, const struct mapping *mapping,
                     union runtime *runtime);
