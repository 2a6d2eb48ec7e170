/* What the unwinder learns from a program's instructions. Each architecture's source file has
 * these.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads a function's first instructions. False unless they set a frame pointer; then `out` gets the
 * least number of bytes from it down to the stack pointer. */
bool arch_frame_bytes(const unsigned char *code, size_t length, uint64_t *out);

enum call_kind { CALL_NONE, CALL_DIRECT, CALL_INDIRECT, CALL_BY_JUMP };

/* Whether the ARCH_LONGEST_CALL_BYTES before a return address end in a call. For a direct one,
 * `distance` gets its target less the return address. Direct jumps, with which a function
 * may end in another, are told only where there is a link register. */
enum call_kind arch_call_before(const unsigned char *code, int64_t *distance);

/* Whether a thread is at, or just past, the instruction with which a spin lock waits. `code` is the
 * ARCH_SPIN_BYTES before its address, and as many from there on. */
bool arch_is_spinning(const unsigned char *code);

/* Stubs are the linker's, and jump through a slot that the loader fills. */
enum { STUB_BYTES = 24 };

/* The address of the slot, if the STUB_BYTES at `address` begin with a stub; or 0. */
uint64_t arch_stub_slot(const unsigned char *code, uint64_t address);
/* Whether a thread is in a stub that leaves the stack alone. `code` is the STUB_BYTES before its
 * address, and as many from there on. Needed only with a link register. */
bool arch_is_in_stub(const unsigned char *code);
