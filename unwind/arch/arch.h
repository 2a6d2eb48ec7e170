/* All that depends on the processor. An architecture is a header of constants and inline functions,
 * which the agent uses too, and two source files that read machine code for the unwinder. All are
 * named as `uname -m` prints it, as is the agent's version script if it needs one. x86_64.h says
 * what each of the header's names means. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__)
#include "unwind/arch/x86_64.h"
#elif defined(__aarch64__)
#include "unwind/arch/aarch64.h"
#else
#include "unwind/arch/unsupported.h"
#endif
