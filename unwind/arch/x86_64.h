/* x86-64. Code for any machine includes arch.h, not this. */
#pragma once

#include <elf.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>

#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_LOADER_NAME "/ld-linux-x86-64.so.2"
/* The version of the symbols that glibc has had from the start. */
#define ARCH_FIRST_GLIBC "GLIBC_2.2.5"
/* Only where posix_spawn has a second version. Both are listed in versions.map. */
#define ARCH_NEWER_SPAWN_GLIBC "GLIBC_2.15"

enum {
    /* The general registers in DWARF's order, and then the instruction pointer. */
    REGISTER_FRAME = 6,
    REGISTER_STACK = 7,
    REGISTER_INSTRUCTION = 16,
    REGISTER_COUNT = 17,

    ARCH_PAGE_BYTES = 4096,
    ARCH_RED_ZONE_BYTES = 128,       /* below the stack pointer, and still the function's own */
    ARCH_RETURN_ADDRESS_OFFSET = 8,  /* from the frame pointer */
    ARCH_PTHREAD_TID_OFFSET = 0x2d0, /* in glibc's struct pthread */
    ARCH_LONGEST_CALL_BYTES = 7,
    ARCH_SPIN_BYTES = 2,
};

/* A system call that bypasses libc: it leaves errno alone, is no cancellation point, and cannot be
 * interposed by a sanitizer or another preloaded library. A failure is -errno. */
static inline long raw_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

/* The registers of the code that a signal interrupted. */
static inline void arch_copy_registers(const ucontext_t *context, uint64_t out[REGISTER_COUNT])
{
    static const int order[REGISTER_COUNT] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                              REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                              REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (int i = 0; i < REGISTER_COUNT; i++)
        out[i] = (uint64_t)context->uc_mcontext.gregs[order[i]];
}

/* As pthread_self, with no call. */
static inline uintptr_t arch_thread_handle(void)
{
    uintptr_t handle;
    __asm__("mov %%fs:0, %0" : "=r"(handle));
    return handle;
}

/* As memcpy and memset, in a form that the compiler cannot turn into calls of them. */
static inline void arch_copy_bytes(void *to, const void *from, size_t length)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(length) : : "memory");
}

static inline void arch_fill_bytes(void *to, int byte, size_t length)
{
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(length) : "a"(byte) : "memory");
}
