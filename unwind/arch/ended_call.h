/* A system call that has just returned, and its arguments. What is unknown is -1. */
#pragma once

#include <stdint.h>

struct ended_call {
    long number;
    uint64_t first, second;
};
