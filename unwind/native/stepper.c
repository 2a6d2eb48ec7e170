#include "unwind/native/stepper.h"

#include <libunwind.h>

#include "proc/base/clock.h"
#include "proc/base/text.h"
#include "unwind/generated/step.h"
#include "unwind/generated/tables.h"

/* libunwind exports this for remote unwinders, but declares it in no installed header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
extern int search_unwind_table(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *,
                               int, void *);

/* libunwind reads the table through our accessor, at an address that no process can map. */
#define TABLE_ADDRESS 0xffff900000000000U

struct walker {
    struct address_space *space;
    const struct capture *capture;
    const struct mapping *mapping; /* of the frame being stepped from */
    struct capture resumed; /* the registers after the last step that libunwind did not take */
    double time_s;
    /* Of that step. */
    struct found_code code;
    bool ran_out, was_refused;
    uint64_t lacked_registers;
    struct signing_marks marks;
};

static int refuse(struct walker *walker)
{
    walker->was_refused = true;
    return -UNW_EINVAL;
}

static void find_signing_marks(struct walker *walker, uint64_t address)
{
    const struct module *module = walker->mapping->module;
    struct cursor rules = module_function_rules(module, address - walker->mapping->bias,
                                                &walker->marks.rules_address);
    eh_frame_find_signing_marks(rules, &walker->marks);
}

/* A table of one entry, which any address finds. libunwind then checks that the rules cover it. */
static const struct unwind_entry only_entry = {INT32_MIN, 0};

static int find_loose_rules(struct walker *walker, unw_word_t address, unw_proc_info_t *info,
                            int need_rules)
{
    unw_dyn_info_t table = {.start_ip = walker->code.start,
                            .end_ip = walker->code.end,
                            .format = UNW_INFO_FORMAT_REMOTE_TABLE};
    table.u.rti.segbase = walker->code.rules.entry_address;
    table.u.rti.table_data = TABLE_ADDRESS;
    table.u.rti.table_len = sizeof only_entry / sizeof(unw_word_t);
    bool found =
        address >= table.start_ip && address < table.end_ip &&
        search_unwind_table(walker->space->rules, address, &table, info, need_rules, walker) == 0;
    return found ? 0 : refuse(walker);
}

static bool read_loose_rules(const struct loose_rules *rules, uint64_t address, unw_word_t *value)
{
    if (address == TABLE_ADDRESS) {
        memcpy(value, &only_entry, sizeof *value);
        return true;
    }
    /* Words are read whole, and may reach past either end. */
    bool is_within = false;
    *value = 0;
    for (size_t i = 0; i < sizeof *value; i++) {
        uint64_t into = address + i - rules->address;
        if (into < rules->length)
            ((unsigned char *)value)[i] = rules->bytes[into];
        is_within |= into < rules->length;
    }
    return is_within;
}

static int find_rules(unw_addr_space_t rules, unw_word_t address, unw_proc_info_t *info,
                      int need_rules, void *argument)
{
    struct walker *walker = argument;
    if (walker->code.step == STEP_BY_RULES)
        return find_loose_rules(walker, address, info, need_rules);
    const struct mapping *mapping = walker->mapping;
    const struct module *module = mapping ? mapping->module : NULL;
    if (!module || !module->unwind_table.count)
        return refuse(walker);
    if (ARCH_HAS_LINK_REGISTER)
        find_signing_marks(walker, address);
    unw_dyn_info_t table = {
        .start_ip = mapping->start, .end_ip = mapping->end, .format = UNW_INFO_FORMAT_REMOTE_TABLE};
    table.u.rti.segbase = module->unwind_table.base + mapping->bias;
    table.u.rti.table_data = TABLE_ADDRESS;
    table.u.rti.table_len =
        module->unwind_table.count * sizeof(struct unwind_entry) / sizeof(unw_word_t);
    bool found = address >= mapping->start && address < mapping->end &&
                 search_unwind_table(rules, address, &table, info, need_rules, argument) == 0;
    /* Told that there is no information, libunwind would go on by guessing. */
    return found ? 0 : refuse(walker);
}

static int access_memory(unw_addr_space_t rules, unw_word_t address, unw_word_t *value, int write,
                         void *argument)
{
    (void)rules;
    struct walker *walker = argument;
    if (write)
        return -UNW_EINVAL;
    if (capture_word(walker->capture, address, value))
        return 0;
    if (walker->code.step == STEP_BY_RULES && read_loose_rules(&walker->code.rules, address, value))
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
        eh_frame_hide_signing_marks(&walker->marks, in_file, value);
        return 0;
    }
    walker->ran_out = walker->capture->stack_length >= STACK_COPY_LIMIT_BYTES &&
                      address > walker->capture->stack_address;
    return refuse(walker);
}

static int access_register(unw_addr_space_t rules, unw_regnum_t number, unw_word_t *value,
                           int write, void *argument)
{
    (void)rules;
    struct walker *walker = argument;
    if (write || number < 0 || number >= REGISTER_COUNT ||
        !(walker->capture->known_registers >> number & 1)) {
        if (number >= 0 && number < REGISTER_COUNT)
            walker->lacked_registers |= (uint64_t)1 << number;
        walker->was_refused = true;
        return -UNW_EBADREG;
    }
    *value = arch_plain_address(walker->capture->registers[number]);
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

static bool start(struct walker *walker, unw_cursor_t *cursor)
{
    return prepare_rules(walker->space) &&
           unw_init_remote(cursor, walker->space->rules, walker) == 0;
}

static unw_save_loc_t place_of(unw_cursor_t *cursor, int number)
{
    unw_save_loc_t place = {.type = UNW_SLT_NONE};
    unw_get_save_loc(cursor, number, &place);
    return place;
}

static int step_by_rules(struct walker *walker, unw_cursor_t *cursor)
{
    struct work_note *work = &walker->space->module_cache->work;
    walker->ran_out = walker->was_refused = false;
    walker->lacked_registers = walker->marks.count = 0;
    work->module = walker->mapping->module;
    work->stage = WORK_WALKING;
    int step = unw_step(cursor);
    work->stage = WORK_OTHER;
    /* With a link register, libunwind returns through it whenever the rules fail, and forgets it.
     */
    bool is_guess =
        ARCH_HAS_LINK_REGISTER &&
        (walker->was_refused || (step > 0 && place_of(cursor, REGISTER_LINK).type == UNW_SLT_NONE));
    return is_guess ? -UNW_EINVAL : step;
}

/* Asks the code tables about a frame that its module's rules do not cover. Returns whether it is
 * to be stepped from without rules. */
static bool consult_tables(struct walker *walker, struct native_frame *frame,
                           const struct native_frame *callee, bool follows_pointers)
{
    const struct mapping *mapping = frame->mapping;
    struct code_query query = {walker->space, mapping, frame->address, walker->time_s,
                               walker->code.function};
    walker->code = (struct found_code){0};
    if (mapping->module && module_has_rules(mapping->module, frame->address - mapping->bias))
        return false;
    frame->table = code_tables_find(&query, &walker->code);
    frame->is_hidden =
        walker->code.is_hidden || (walker->code.is_wrapper && callee && callee->table);
    if (walker->code.step == STEP_BY_RULES &&
        walker->code.function->since_s > walker->space->rules_since_s) {
        walker->space->rules_since_s = walker->code.function->since_s;
        unw_flush_cache(walker->space->rules, 0, 0);
    }
    if (frame->table)
        return walker->code.step != STEP_BY_RULES;
    if (!mapping->module)
        return mapping_is_generated(mapping);
    /* A runtime's own stubs, as V8's in node, keep frame pointers as its generated code does. */
    return follows_pointers || text_equal(mapping->module->name, "node") ||
           text_after(mapping->module->name, "libnode.");
}

static void copy_register(unw_cursor_t *cursor, int number, struct capture *out)
{
    unw_word_t value;
    if (unw_get_reg(cursor, number, &value) == 0)
        capture_set_register(out, number, value);
}

/* Returns as unw_step does. */
static int step_without_rules(struct walker *walker, unw_cursor_t *cursor,
                              struct native_frame *frame, const struct native_frame *callee,
                              bool interrupted)
{
    if (walker->code.step == STEP_NOWHERE)
        return 0;
    struct capture registers = *walker->capture;
    registers.known_registers = 0;
    copy_register(cursor, REGISTER_FRAME, &registers);
    if (ARCH_HAS_LINK_REGISTER && interrupted)
        copy_register(cursor, REGISTER_LINK, &registers);
    capture_set_register(&registers, REGISTER_INSTRUCTION, frame->address + !interrupted);
    capture_set_register(&registers, REGISTER_STACK, frame->stack_pointer);
    struct code_query query = {walker->space, frame->mapping, frame->address, walker->time_s};
    struct code_caller caller;
    enum step_result result = generated_step(&query, &walker->code, callee, &registers, &caller);
    walker->ran_out = result == STEP_RAN_OUT;
    walker->lacked_registers =
        result == STEP_LACKS_FRAME_POINTER ? (uint64_t)1 << REGISTER_FRAME : 0;
    if (result != STEP_TAKEN)
        return -UNW_EINVAL;
    frame->is_hidden |= caller.is_trampoline;
    walker->resumed = caller.capture;
    walker->capture = &walker->resumed;
    return start(walker, cursor) ? 1 : -UNW_EINVAL;
}

static enum walk_end follow(struct walker *walker, unw_cursor_t *cursor, struct walk *out)
{
    for (bool interrupted = true, is_resumed = false; out->frames.count < DEPTH_LIMIT;) {
        unw_word_t address, stack_pointer;
        if (unw_get_reg(cursor, UNW_REG_IP, &address) < 0 ||
            unw_get_reg(cursor, UNW_REG_SP, &stack_pointer) < 0)
            return WALK_FAILED;
        /* A return address may be the next function's first. */
        if (!interrupted && !is_resumed)
            address--;
        const struct mapping *mapping = walker->mapping =
            address_space_find(walker->space, address);
        if (!mapping)
            return walker->capture->only_permanent ? WALK_FAILED : WALK_UNMAPPED;
        if (walker->capture->only_permanent && !mapping->permanent)
            return WALK_FAILED;
        struct native_frame *frame = array_push(&out->frames);
        *frame = (struct native_frame){mapping, address, stack_pointer, .space = walker->space,
                                       .time_s = walker->time_s};
        const struct native_frame *callee = out->frames.count > 1 ? frame - 1 : NULL;
        is_resumed = consult_tables(walker, frame, callee, is_resumed);
        /* libunwind knows a signal's frame by the code at the cursor, or by the rules just used. */
        bool is_signal = ARCH_KNOWS_SIGNAL_BY_CODE && unw_is_signal_frame(cursor) > 0;
        is_resumed &= !is_signal;
        int step = is_resumed ? step_without_rules(walker, cursor, frame, callee, interrupted)
                              : step_by_rules(walker, cursor);
        if (step == 0)
            return WALK_ROOT;
        if (step < 0)
            return walker->ran_out ? WALK_TRUNCATED : WALK_FAILED;
        if (!ARCH_KNOWS_SIGNAL_BY_CODE && !is_resumed)
            is_signal = unw_is_signal_frame(cursor) > 0;
        frame->is_signal_return = interrupted = is_signal;
    }
    return WALK_TRUNCATED;
}

uint64_t stepper_follow(struct address_space *space, const struct capture *capture,
                        struct walk *out)
{
    struct walker walker = {.space = space,
                            .capture = capture,
                            .time_s = capture->time_s ? capture->time_s : clock_now()};
    unw_cursor_t cursor;
    out->end = start(&walker, &cursor) ? follow(&walker, &cursor, out) : WALK_FAILED;
    return walker.lacked_registers;
}

static uint64_t saved_at(unw_cursor_t *cursor, int number)
{
    unw_save_loc_t place = place_of(cursor, number);
    return place.type == UNW_SLT_MEMORY ? place.u.addr : 0;
}

bool stepper_layout(struct address_space *space, const struct capture *capture,
                    struct frame_layout *out)
{
    struct walker walker = {space, capture,
                            address_space_find(space, capture->registers[REGISTER_INSTRUCTION])};
    unw_cursor_t cursor;
    if (!walker.mapping || !start(&walker, &cursor) || step_by_rules(&walker, &cursor) < 0)
        return false;
    *out = (struct frame_layout){0, saved_at(&cursor, REGISTER_FRAME),
                                 saved_at(&cursor, REGISTER_LINK)};
    return unw_get_reg(&cursor, UNW_REG_SP, &out->end) == 0;
}
