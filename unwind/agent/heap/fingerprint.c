/* Tells stacks apart for a small part of what capturing and unwinding one costs: by the words near
 * the top that point into code, and by the innermost interpreted frames. Leftovers on the stack can
 * make equal stacks differ, which costs only a capture. */
#include "unwind/agent/heap/heap.h"

enum { STACK_WORDS = 128 };

uint64_t fingerprint_take(struct call_site from)
{
    uint64_t hash = heap_mix(heap_mix(agent.token, agent.generation), from.caller);
    hash = heap_mix(hash, from.stack_pointer);
    uintptr_t words[STACK_WORDS];
    size_t count = sample_copy_memory(words, from.stack_pointer, sizeof words) / sizeof *words;
    for (size_t i = 0; i < count; i++)
        if (code_at(arch_plain_address(words[i])))
            hash = heap_mix(hash, words[i]);
    return heap_mix(hash, sample_interpreted_place());
}
