/* How a recording marks a function that numba compiled. Its frame's module is the Python module's
 * dotted name and this; its path is that name with slashes. */
#pragma once

#define NUMBA_MODULE_SUFFIX " (numba)"
