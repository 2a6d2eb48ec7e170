/* x86-64. Code for any machine includes arch.h, not this. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "unwind/arch/ended_call.h"

#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_LOADER_NAME "/ld-linux-x86-64.so.2"
/* The version of the symbols that glibc has had from the start. */
#define ARCH_FIRST_GLIBC "GLIBC_2.2.5"
/* Only where posix_spawn has a second version. Both are listed in x86_64.map. */
#define ARCH_NEWER_SPAWN_GLIBC "GLIBC_2.15"
/* Likewise for timer_create. */
#define ARCH_NEWER_TIMER_GLIBC "GLIBC_2.3.3"

enum {
    /* The general registers in DWARF's order, and then the instruction pointer. */
    REGISTER_FRAME = 6,
    REGISTER_STACK = 7,
    REGISTER_INSTRUCTION = 16,
    REGISTER_LINK = REGISTER_INSTRUCTION, /* that from which the rules take a return address */
    REGISTER_COUNT = 17,

    /* Whether a call leaves its return address in a register, and not on the stack. */
    ARCH_HAS_LINK_REGISTER = false,
    /* Whether a handler returns to code that has no unwinding rules, and is known by sight. */
    ARCH_KNOWS_SIGNAL_BY_CODE = false,
    /* The kernel's choice lies between these. */
    ARCH_SMALLEST_PAGE_BYTES = 4096,
    ARCH_LARGEST_PAGE_BYTES = 4096,
    ARCH_RED_ZONE_BYTES = 128,       /* below the stack pointer, and still the function's own */
    ARCH_RETURN_ADDRESS_OFFSET = 8,  /* from the frame pointer */
    ARCH_PTHREAD_TID_OFFSET = 0x2d0, /* in glibc's struct pthread */
    ARCH_LONGEST_CALL_BYTES = 7,
    ARCH_CALL_CODE_BYTES = 32,
    ARCH_SPIN_BYTES = 2,
    ARCH_SIGNAL_FRAME_ALIGNMENT = 64,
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
static inline uint64_t arch_instruction(const ucontext_t *context)
{
    return (uint64_t)context->uc_mcontext.gregs[REG_RIP];
}

static inline void arch_copy_registers(const ucontext_t *context, uint64_t out[REGISTER_COUNT])
{
    static const int order[REGISTER_COUNT] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                              REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                              REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (int i = 0; i < REGISTER_COUNT; i++)
        out[i] = (uint64_t)context->uc_mcontext.gregs[order[i]];
}

/* Those that unwinding needs, as they are at this point of the calling function. */
static inline __attribute__((always_inline)) void arch_read_registers(uint64_t out[REGISTER_COUNT])
{
    __asm__ volatile("mov %%rbx, 3*8(%0)\n mov %%rbp, 6*8(%0)\n mov %%rsp, 7*8(%0)\n"
                     "mov %%r12, 12*8(%0)\n mov %%r13, 13*8(%0)\n mov %%r14, 14*8(%0)\n"
                     "mov %%r15, 15*8(%0)\n lea 0(%%rip), %%rax\n mov %%rax, 16*8(%0)"
                     :
                     : "D"(out)
                     : "rax", "memory");
}

/* What a system call returned, if the signal came at its end. */
static inline long arch_call_result(const ucontext_t *context)
{
    return (long)context->uc_mcontext.gregs[REG_RAX];
}

/* `syscall` leaves its return address in rcx. */
static inline bool arch_may_have_ended_call(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RCX] == context->uc_mcontext.gregs[REG_RIP];
}

/* Whether the signal came at the end of a system call, given the code just before. The result has
 * replaced the number, which is therefore taken from the last `mov $N, %eax` or `xor %eax, %eax`.
 */
static inline bool arch_ended_call(const ucontext_t *context,
                                   const unsigned char code[ARCH_CALL_CODE_BYTES],
                                   struct ended_call *out)
{
    enum { CALL = ARCH_CALL_CODE_BYTES - 2 };
    const greg_t *registers = context->uc_mcontext.gregs;
    *out = (struct ended_call){-1, (uint64_t)registers[REG_RDI], (uint64_t)registers[REG_RSI]};
    if (code[CALL - 2] == 0x31 && code[CALL - 1] == 0xc0)
        out->number = 0;
    for (int at = CALL - 5; at > 0 && out->number < 0; at--) {
        bool is_for_r8 = code[at - 1] == 0x41;
        if (code[at] == 0xb8 && !is_for_r8 && code[at + 2] < 2 && !code[at + 3] && !code[at + 4])
            out->number = code[at + 1] | code[at + 2] << 8;
    }
    return code[CALL] == 0x0f && code[CALL + 1] == 0x05;
}

/* As pthread_self. */
static inline uintptr_t arch_thread_handle(void)
{
    uintptr_t handle;
    __asm__("mov %%fs:0, %0" : "=r"(handle));
    return handle;
}

/* Without the signature that pointer authentication puts in a return address. */
static inline uint64_t arch_plain_address(uint64_t address)
{
    return address;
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

/* The context in a handler's signal frame, or NULL if it was not the kernel that called it. `frame`
 * is the handler's first stack pointer, and `evidence` its third argument. */
static inline ucontext_t *arch_signal_context(uintptr_t frame, uintptr_t evidence)
{
    return evidence == frame + sizeof(void *) ? (ucontext_t *)evidence : NULL;
}

static inline uintptr_t arch_stack_pointer(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

/* What a context holds if it was interrupted at the first instruction of a signal handler. */
static inline int arch_handler_signal(const ucontext_t *context)
{
    return (int)context->uc_mcontext.gregs[REG_RDI];
}

static inline uintptr_t arch_handler_evidence(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RDX];
}

/* Makes such a context start another handler, on a frame that has moved. */
static inline void arch_redirect_handler_call(ucontext_t *context, intptr_t shift,
                                              uintptr_t handler)
{
    greg_t *registers = context->uc_mcontext.gregs;
    registers[REG_RSP] += shift;
    registers[REG_RSI] += shift;
    registers[REG_RDX] += shift;
    registers[REG_RIP] = (greg_t)handler;
}

/* Corrects the pointers that a signal frame has into itself, before it is moved. */
static inline void arch_shift_signal_frame(ucontext_t *context, intptr_t shift)
{
    if (context->uc_mcontext.fpregs)
        context->uc_mcontext.fpregs = (fpregset_t)((char *)context->uc_mcontext.fpregs + shift);
}

/* Defines a signal handler that calls `deliver(number, frame, evidence)`. That returns how far it
 * has moved the frame, and a handler, which then starts as if the kernel had called it there. */
// clang-format off
#define ARCH_SIGNAL_WRAPPER(name, deliver)                                          \
    __asm__(".pushsection .text\n"                                                  \
            ".globl " #name "\n.hidden " #name "\n.type " #name ",@function\n"      \
            #name ":\n.cfi_startproc\n"                                             \
            "push %rdi\n.cfi_adjust_cfa_offset 8\n"                                 \
            "push %rsi\n.cfi_adjust_cfa_offset 8\n"                                 \
            "push %rdx\n.cfi_adjust_cfa_offset 8\n"                                 \
            "lea 24(%rsp), %rsi\n"                                                  \
            "call " #deliver "\n"                                                   \
            "mov %rdx, %r11\n"                                                      \
            "pop %rdx\n.cfi_adjust_cfa_offset -8\n"                                 \
            "pop %rsi\n.cfi_adjust_cfa_offset -8\n"                                 \
            "pop %rdi\n.cfi_adjust_cfa_offset -8\n"                                 \
            "add %rax, %rsi\nadd %rax, %rdx\nadd %rax, %rsp\n"                      \
            "xor %eax, %eax\n"                                                      \
            "jmp *%r11\n"                                                           \
            ".cfi_endproc\n.size " #name ", .-" #name "\n.popsection");             \
    __attribute__((visibility("hidden"))) void name(int number)
// clang-format on

/* Defines a function that calls `function(argument)` on the stack that ends at `top`. */
// clang-format off
#define ARCH_STACK_SWITCH(name)                                                     \
    __asm__(".pushsection .text\n"                                                  \
            ".globl " #name "\n.hidden " #name "\n.type " #name ",@function\n"      \
            #name ":\n.cfi_startproc\n"                                             \
            "push %rbp\n.cfi_adjust_cfa_offset 8\n.cfi_rel_offset rbp, 0\n"         \
            "mov %rsp, %rbp\n.cfi_def_cfa_register rbp\n"                           \
            "mov %rdx, %rsp\ncall *%rsi\n"                                          \
            "leave\n.cfi_def_cfa rsp, 8\n.cfi_restore rbp\nret\n"                   \
            ".cfi_endproc\n.size " #name ", .-" #name "\n.popsection");             \
    __attribute__((visibility("hidden"))) void name(void *argument, void (*function)(void *), void *top)
// clang-format on
