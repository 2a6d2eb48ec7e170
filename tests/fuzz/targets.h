/* libFuzzer's entry point. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proc/base/buffer.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

/* The targets of generated.c. */
void fuzz_perf_map(const struct buffer *input);
void fuzz_jitdump(const struct buffer *input);
void fuzz_gdb_list(const struct buffer *input);
void fuzz_machine_code(const struct buffer *input);

/* The targets of runtimes.c. */
void fuzz_go(const struct buffer *input);
void fuzz_jit_note(const struct buffer *input);

void fuzz_traffic(const struct buffer *input);
