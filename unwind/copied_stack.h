/* Names the stacks that agents copy, against an address space for each program. unwind.h describes
 * these functions. */
#pragma once

#include "unwind/unwinder.h"

void copied_program_start(struct unwinder *unwinder, uint64_t program, pid_t pid, uint64_t parent);
void copied_program_end(struct unwinder *unwinder, uint64_t program);
bool copied_add_modules(struct unwinder *unwinder, uint64_t program, const void *list,
                        size_t length, bool permanent, double listed_s);
bool copied_add_mapped_now(struct unwinder *unwinder, uint64_t program);
void copied_forget_unloadable(struct unwinder *unwinder, uint64_t program);
struct runtimes copied_find_runtimes(struct unwinder *unwinder, uint64_t program);
bool copied_name(struct unwinder *unwinder, uint64_t program, const struct stack_copy *copy,
                 enum unmapped_policy policy, struct named_stack *out);
