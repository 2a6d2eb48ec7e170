/* Enough to build runprof itself on a machine for which there is no agent and no unwinder. */
#pragma once

#include <elf.h>
#include <errno.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define ARCH_ELF_MACHINE EM_NONE
#define ARCH_LOADER_NAME "/ld-linux"

enum { REGISTER_COUNT = 1, ARCH_LARGEST_PAGE_BYTES = 64 << 10 };

static inline uint64_t arch_instruction(const ucontext_t *context)
{
    (void)context;
    return 0;
}

static inline long raw_call(long number, long a, long b, long c, long d, long e, long f)
{
    long result = syscall(number, a, b, c, d, e, f);
    return result == -1 ? -errno : result;
}
