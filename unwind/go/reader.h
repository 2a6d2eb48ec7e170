/* Names and callers in Go programs and libraries, stripped or not. */
#pragma once

#include "unwind/generated/code_table.h"

extern const struct code_reader go_reader;
