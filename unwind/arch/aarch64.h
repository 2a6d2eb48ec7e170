/* 64-bit Arm. Code for any machine includes arch.h, not this; x86_64.h says what the names mean. */
#pragma once

#include <elf.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "unwind/arch/ended_call.h"

#define ARCH_ELF_MACHINE EM_AARCH64
#define ARCH_LOADER_NAME "/ld-linux-aarch64.so.1"
#define ARCH_FIRST_GLIBC "GLIBC_2.17"

enum {
    REGISTER_FRAME = 29,
    REGISTER_LINK = 30,
    REGISTER_STACK = 31,
    REGISTER_INSTRUCTION = 32,
    REGISTER_COUNT = 33,

    ARCH_HAS_LINK_REGISTER = true,
    ARCH_KNOWS_SIGNAL_BY_CODE = true,
    ARCH_SMALLEST_PAGE_BYTES = 4 << 10,
    ARCH_LARGEST_PAGE_BYTES = 64 << 10,
    ARCH_RED_ZONE_BYTES = 0,
    ARCH_RETURN_ADDRESS_OFFSET = 8,
    ARCH_PTHREAD_TID_OFFSET = 0xd0,
    ARCH_LONGEST_CALL_BYTES = 4,
    ARCH_CALL_CODE_BYTES = 4,
    ARCH_SPIN_BYTES = 4,
    ARCH_SIGNAL_FRAME_ALIGNMENT = 16,
    ARCH_SIGNAL_CONTEXT_OFFSET = sizeof(siginfo_t),
};

static inline long raw_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

static inline uint64_t arch_instruction(const ucontext_t *context)
{
    return context->uc_mcontext.pc;
}

static inline void arch_copy_registers(const ucontext_t *context, uint64_t out[REGISTER_COUNT])
{
    for (int i = 0; i <= REGISTER_LINK; i++)
        out[i] = context->uc_mcontext.regs[i];
    out[REGISTER_STACK] = context->uc_mcontext.sp;
    out[REGISTER_INSTRUCTION] = context->uc_mcontext.pc;
}

static inline __attribute__((always_inline)) void arch_read_registers(uint64_t out[REGISTER_COUNT])
{
    __asm__ volatile("stp x19, x20, [%0, 19*8]\n stp x21, x22, [%0, 21*8]\n"
                     "stp x23, x24, [%0, 23*8]\n stp x25, x26, [%0, 25*8]\n"
                     "stp x27, x28, [%0, 27*8]\n stp x29, x30, [%0, 29*8]\n"
                     "mov x16, sp\n adr x17, .\n stp x16, x17, [%0, 31*8]"
                     :
                     : "r"(out)
                     : "x16", "x17", "memory");
}

static inline long arch_call_result(const ucontext_t *context)
{
    return (long)context->uc_mcontext.regs[0];
}

static inline bool arch_may_have_ended_call(const ucontext_t *context)
{
    enum { MORE_THAN_ANY_CALL = 1024 };
    return context->uc_mcontext.regs[8] < MORE_THAN_ANY_CALL;
}

/* After `svc 0`. The result has replaced the first argument, so only an absolute path is of use. */
static inline bool arch_ended_call(const ucontext_t *context,
                                   const unsigned char code[ARCH_CALL_CODE_BYTES],
                                   struct ended_call *out)
{
    *out = (struct ended_call){(long)context->uc_mcontext.regs[8], UINT64_MAX,
                               context->uc_mcontext.regs[1]};
    return code[0] == 0x01 && code[1] == 0 && code[2] == 0 && code[3] == 0xd4;
}

/* The handle lies below the thread pointer, by a distance that differs between glibc's versions. */
static inline uintptr_t arch_thread_handle(void)
{
    return (uintptr_t)pthread_self();
}

/* XPACLRI, written as a hint: a processor without pointer authentication passes over it. */
static inline uint64_t arch_plain_address(uint64_t address)
{
    register uint64_t link __asm__("x30") = address;
    __asm__("hint 7" : "+r"(link));
    return link;
}

static inline void arch_copy_bytes(void *to, const void *from, size_t length)
{
    typedef uint64_t __attribute__((may_alias, aligned(1))) any_word;
    size_t at = 0;
    for (; length - at >= sizeof(any_word); at += sizeof(any_word))
        *(volatile any_word *)((char *)to + at) = *(const any_word *)((const char *)from + at);
    for (; at < length; at++)
        ((volatile char *)to)[at] = ((const char *)from)[at];
}

static inline void arch_fill_bytes(void *to, int byte, size_t length)
{
    for (size_t at = 0; at < length; at++)
        ((volatile char *)to)[at] = (char)byte;
}

/* The kernel passes a handler its context only under SA_SIGINFO, though it always makes one. What
 * shows that it made the call is the return address, which leads to `mov x8, SYS_rt_sigreturn`. */
static inline ucontext_t *arch_signal_context(uintptr_t frame, uintptr_t return_address)
{
    const uint32_t *code = (const uint32_t *)return_address;
    bool is_from_kernel = *code == (0xd2800008 | SYS_rt_sigreturn << 5);
    return is_from_kernel ? (ucontext_t *)(frame + ARCH_SIGNAL_CONTEXT_OFFSET) : NULL;
}

static inline uintptr_t arch_stack_pointer(const ucontext_t *context)
{
    return context->uc_mcontext.sp;
}

static inline int arch_handler_signal(const ucontext_t *context)
{
    return (int)context->uc_mcontext.regs[0];
}

static inline uintptr_t arch_handler_evidence(const ucontext_t *context)
{
    return context->uc_mcontext.regs[REGISTER_LINK];
}

static inline void arch_redirect_handler_call(ucontext_t *context, intptr_t shift,
                                              uintptr_t handler)
{
    mcontext_t *registers = &context->uc_mcontext;
    registers->regs[1] += (uint64_t)shift;
    registers->regs[2] += (uint64_t)shift;
    registers->regs[REGISTER_FRAME] += (uint64_t)shift;
    registers->sp += (uint64_t)shift;
    registers->pc = handler;
}

/* A list of records follows the general registers. When wide vectors overflow its room, one record
 * points to the rest. */
static inline void arch_shift_signal_frame(ucontext_t *context, intptr_t shift)
{
    enum { MAGIC_OF_EXTRA = 0x45585401 };
    struct __attribute__((may_alias)) context_record {
        uint32_t magic, size;
        uint64_t rest;
    } *record = (struct context_record *)context->uc_mcontext.__reserved;
    while (record->size && record->magic != MAGIC_OF_EXTRA)
        record = (struct context_record *)((char *)record + record->size);
    if (record->magic == MAGIC_OF_EXTRA)
        record->rest += (uint64_t)shift;
}

/* Hint 34 is BTI C. A jump through x16 may land wherever a call may. */
// clang-format off
#define ARCH_SIGNAL_WRAPPER(name, deliver)                                          \
    __asm__(".pushsection .text\n.balign 4\n"                                       \
            ".globl " #name "\n.hidden " #name "\n.type " #name ",%function\n"      \
            #name ":\n.cfi_startproc\n"                                             \
            "hint 34\n"                                                             \
            "stp x29, x30, [sp, -48]!\n.cfi_adjust_cfa_offset 48\n"                 \
            ".cfi_rel_offset x29, 0\n.cfi_rel_offset x30, 8\n"                      \
            "stp x0, x1, [sp, 16]\nstr x2, [sp, 32]\n"                              \
            "add x1, sp, 48\nmov x2, x30\n"                                         \
            "bl " #deliver "\n"                                                     \
            "mov x17, x0\nmov x16, x1\n"                                            \
            "ldp x0, x1, [sp, 16]\nldr x2, [sp, 32]\n"                              \
            "ldp x29, x30, [sp], 48\n.cfi_adjust_cfa_offset -48\n"                  \
            ".cfi_restore x29\n.cfi_restore x30\n"                                  \
            "add x1, x1, x17\nadd x2, x2, x17\nadd x29, x29, x17\n"                 \
            "add sp, sp, x17\n"                                                     \
            "br x16\n"                                                              \
            ".cfi_endproc\n.size " #name ", .-" #name "\n.popsection");             \
    __attribute__((visibility("hidden"))) void name(int number)
// clang-format on

// clang-format off
#define ARCH_STACK_SWITCH(name)                                                     \
    __asm__(".pushsection .text\n.balign 4\n"                                       \
            ".globl " #name "\n.hidden " #name "\n.type " #name ",%function\n"      \
            #name ":\n.cfi_startproc\n"                                             \
            "stp x29, x30, [sp, -16]!\n.cfi_adjust_cfa_offset 16\n"                 \
            ".cfi_rel_offset x29, 0\n.cfi_rel_offset x30, 8\n"                      \
            "mov x29, sp\n.cfi_def_cfa_register x29\n"                              \
            "mov sp, x2\nblr x1\nmov sp, x29\n"                                     \
            "ldp x29, x30, [sp], 16\n.cfi_def_cfa sp, 0\n"                          \
            ".cfi_restore x29\n.cfi_restore x30\nret\n"                             \
            ".cfi_endproc\n.size " #name ", .-" #name "\n.popsection");             \
    __attribute__((visibility("hidden"))) void name(void *argument, void (*function)(void *), void *top)
// clang-format on
