/* The agent's own memcpy and memset, hidden from the job. A sanitizer interposes libc's, and would
 * report our copy of a stack, red zones and all, as an error in the job. */
#include "unwind/arch/arch.h"

void *memcpy(void *to, const void *from, size_t length);
void *memset(void *to, int byte, size_t length);

void *memcpy(void *to, const void *from, size_t length)
{
    arch_copy_bytes(to, from, length);
    return to;
}

void *memset(void *to, int byte, size_t length)
{
    arch_fill_bytes(to, byte, length);
    return to;
}
