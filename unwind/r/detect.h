/* Recognises R among a process's modules, by the symbols that it exports. interpreter.h describes
 * these functions. */
#pragma once

#include "unwind/interpreter.h"

bool r_may_be_in(const char *file_name);
void r_examine(const struct module *module, struct interpreter *found);
void r_relocate(struct address_space *space, const struct mapping *mapping, union runtime *runtime);
/* The warning for an R whose stacks cannot be read, allocated. */
char *r_problem(const struct module *module, const char *reason);
