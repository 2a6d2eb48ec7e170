/* Turns a symbol into the name in the source: C++, Rust and Fortran modules. Parameters, versions
 * and the suffixes of a compiler's clones are left off, so that one function has one name. */
#pragma once

#include "proc/base/allocate.h"

NEVER_NULL char *demangle(const char *symbol);
