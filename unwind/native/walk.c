#include "unwind/native/walk.h"
#include "unwind/native/frame_pointer.h"

#include <libunwind.h>

/* libunwind exports this for remote unwinders, but declares it in no installed header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
extern int search_unwind_table(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *,
                               int, void *);

/* libunwind reads the table through our accessor, at an address that no process can map. */
#define TABLE_ADDRESS 0xffff900000000000U

struct walker {
    struct address_space *space;
    struct capture capture;
    const struct mapping *mapping; /* of the frame being stepped from */
    bool ran_out, lacked_frame_pointer;
};

static int find_rules(unw_addr_space_t rules, unw_word_t address, unw_proc_info_t *info,
                      int need_rules, void *argument)
{
    const struct mapping *mapping = ((struct walker *)argument)->mapping;
    const struct module *module = mapping ? mapping->module : NULL;
    if (!module || !module->unwind_table.count)
        return -UNW_EINVAL;
    unw_dyn_info_t table = {
        .start_ip = mapping->start, .end_ip = mapping->end, .format = UNW_INFO_FORMAT_REMOTE_TABLE};
    table.u.rti.segbase = module->unwind_table.base + mapping->bias;
    table.u.rti.table_data = TABLE_ADDRESS;
    table.u.rti.table_len =
        module->unwind_table.count * sizeof(struct unwind_entry) / sizeof(unw_word_t);
    bool found = address >= mapping->start && address < mapping->end &&
                 search_unwind_table(rules, address, &table, info, need_rules, argument) == 0;
    /* Told that there is no information, libunwind would go on by guessing. */
    return found ? 0 : -UNW_EINVAL;
}

static int access_memory(unw_addr_space_t rules, unw_word_t address, unw_word_t *value, int write,
                         void *argument)
{
    (void)rules;
    struct walker *walker = argument;
    if (write)
        return -UNW_EINVAL;
    if (capture_word(&walker->capture, address, value))
        return 0;
    const struct module *module = walker->mapping ? walker->mapping->module : NULL;
    if (module &&
        address - TABLE_ADDRESS < module->unwind_table.count * sizeof(struct unwind_entry) &&
        address % sizeof *value == 0) {
        memcpy(value, (const char *)module->unwind_table.entries + (address - TABLE_ADDRESS),
               sizeof *value);
        return 0;
    }
    uint64_t in_file = module ? address - walker->mapping->bias : 0;
    if (module &&
        (module_covers(module, in_file) || module_covers(module, in_file + sizeof *value - 1))) {
        /* What the file lacks is only ever the address of an exception handler, which is not
         * needed. */
        const unsigned char *bytes = module_bytes(module, in_file, sizeof *value);
        *value = 0;
        if (bytes)
            memcpy(value, bytes, sizeof *value);
        return 0;
    }
    walker->ran_out = walker->capture.stack_length >= STACK_COPY_LIMIT_BYTES &&
                      address > walker->capture.stack_address;
    return -UNW_EINVAL;
}

static int access_register(unw_addr_space_t rules, unw_regnum_t number, unw_word_t *value,
                           int write, void *argument)
{
    (void)rules;
    struct walker *walker = argument;
    if (write || number < 0 || number >= REGISTER_COUNT ||
        !(walker->capture.known_registers >> number & 1)) {
        walker->lacked_frame_pointer = number == REGISTER_FRAME;
        return -UNW_EBADREG;
    }
    *value = walker->capture.registers[number];
    return 0;
}

static void put_rules(unw_addr_space_t rules, unw_proc_info_t *info, void *argument)
{
    (void)rules, (void)info, (void)argument;
}

static int no_generated_code(unw_addr_space_t rules, unw_word_t *address, void *argument)
{
    (void)rules, (void)argument;
    *address = 0;
    return -UNW_ENOINFO;
}

static bool prepare_rules(struct address_space *space)
{
    static unw_accessors_t accessors = {.find_proc_info = find_rules,
                                        .put_unwind_info = put_rules,
                                        .get_dyn_info_list_addr = no_generated_code,
                                        .access_mem = access_memory,
                                        .access_reg = access_register};
    if (!space->rules && (space->rules = unw_create_addr_space(&accessors, 0))) {
        unw_set_caching_policy(space->rules, UNW_CACHE_GLOBAL);
    } else if (space->rules && space->rules_stale) {
        unw_flush_cache(space->rules, 0, 0);
    }
    space->rules_stale = false;
    return space->rules;
}

static int step_noted(const struct walker *walker, unw_cursor_t *cursor)
{
    struct work_note *work = &walker->space->module_cache->work;
    work->module = walker->mapping->module;
    work->stage = WORK_WALKING;
    int step = unw_step(cursor);
    work->stage = WORK_OTHER;
    return step;
}

static enum walk_end follow(struct walker *walker, unw_cursor_t *cursor, struct walk *out)
{
    for (bool interrupted = true; out->frames.count < DEPTH_LIMIT;) {
        unw_word_t address, stack_pointer;
        if (unw_get_reg(cursor, UNW_REG_IP, &address) < 0 ||
            unw_get_reg(cursor, UNW_REG_SP, &stack_pointer) < 0)
            return WALK_FAILED;
        /* A return address may be the next function's first. */
        if (!interrupted)
            address--;
        const struct mapping *mapping = walker->mapping =
            address_space_find(walker->space, address);
        if (!mapping)
            return walker->capture.only_permanent ? WALK_FAILED : WALK_UNMAPPED;
        if (walker->capture.only_permanent && !mapping->permanent)
            return WALK_FAILED;
        *array_push(&out->frames) = (struct native_frame){mapping, address, stack_pointer, false};
        walker->ran_out = walker->lacked_frame_pointer = false;
        int step = step_noted(walker, cursor);
        if (step == 0)
            return WALK_ROOT;
        if (step < 0)
            return walker->ran_out ? WALK_TRUNCATED : WALK_FAILED;
        interrupted = unw_is_signal_frame(cursor) > 0;
        array_last(&out->frames)->is_signal_return = interrupted;
    }
    return WALK_TRUNCATED;
}

void walk_stack(struct address_space *space, const struct capture *capture, struct walk *out)
{
    struct walker walker = {.space = space, .capture = *capture};
    unw_cursor_t cursor;
    out->frames.count = 0;
    out->recovered = false;
    out->end = WALK_FAILED;
    if (!prepare_rules(space) || unw_init_remote(&cursor, space->rules, &walker) != 0)
        return;
    out->end = follow(&walker, &cursor, out);
    if (out->end != WALK_FAILED || !walker.lacked_frame_pointer || !out->frames.count)
        return;
    /* No frame so far saved the register, so none changed it: it is the thread's own. */
    walker.capture.registers[REGISTER_FRAME] =
        frame_pointer_recover(space, capture, array_last(&out->frames));
    walker.capture.known_registers |= (uint64_t)1 << REGISTER_FRAME;
    if (!walker.capture.registers[REGISTER_FRAME] ||
        unw_init_remote(&cursor, space->rules, &walker) != 0)
        return;
    out->frames.count = 0;
    out->recovered = true;
    out->end = follow(&walker, &cursor, out);
}
