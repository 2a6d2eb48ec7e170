#include "unwind/native/call_sites.h"

#include "unwind/arch/arch.h"

enum { INSTRUCTION_BYTES = ARCH_LONGEST_CALL_BYTES };

struct code_range call_sites_function_around(struct address_space *space, uint64_t address)
{
    const struct mapping *mapping = address_space_find(space, address);
    if (!mapping || !mapping->module)
        return (struct code_range){0};
    uint64_t in_file = address - mapping->bias;
    uint64_t start = module_function_start(mapping->module, in_file) + mapping->bias;
    uint64_t end = start + module_function_bytes(mapping->module, in_file);
    return address < end && end <= mapping->end ? (struct code_range){mapping, start, end}
                                                : (struct code_range){0};
}

uint64_t call_sites_follow_stub(struct address_space *space, uint64_t target)
{
    const unsigned char *code = address_space_code(space, target, STUB_BYTES);
    uint64_t slot = code ? arch_stub_slot(code, target) : 0;
    if (slot)
        procfs_read_memory(space->module_cache->fs, space->pid, slot, &target, sizeof target);
    return arch_plain_address(target);
}

struct code_range call_sites_function(struct address_space *space, uint64_t target)
{
    target = call_sites_follow_stub(space, target);
    struct code_range function = call_sites_function_around(space, target);
    return function.start == target ? function : (struct code_range){0};
}

static struct call_site site_before(struct address_space *space, uint64_t end)
{
    const unsigned char *code =
        end % INSTRUCTION_BYTES
            ? NULL
            : address_space_code(space, end - INSTRUCTION_BYTES, INSTRUCTION_BYTES);
    int64_t distance = 0;
    enum call_kind kind = code ? arch_call_before(code, &distance) : CALL_NONE;
    return (struct call_site){kind, end, end + (uint64_t)distance};
}

struct call_site call_sites_before(struct address_space *space, uint64_t return_address)
{
    struct call_site site = site_before(space, return_address);
    return site.kind == CALL_BY_JUMP ? (struct call_site){CALL_NONE} : site;
}

bool call_sites_next(struct address_space *space, struct code_range function,
                     struct call_site *site)
{
    for (uint64_t at = site->end ? site->end : function.start; at < function.end;
         at += INSTRUCTION_BYTES) {
        *site = site_before(space, at + INSTRUCTION_BYTES);
        bool stays_inside = site->target >= function.start && site->target < function.end;
        if (site->kind != CALL_NONE && !(site->kind == CALL_BY_JUMP && stays_inside))
            return true;
    }
    return false;
}
