#include "unwind/python/task_list.h"

enum {
    MODULE_DICT = 16,
    WEAK_REFERENT = 16,
    LIST_LENGTH = 16,
    LIST_ITEMS = 24,
    SET_LENGTH = 24,
    SET_MASK = 32,
    SET_TABLE = 40,
    /* A set does not shrink as its items leave. */
    SET_SLOT_LIMIT = 1 << 20,
    SLOTS_PER_READ = 256,
    NODE_BYTES = 16,
    THREAD_STATE_SEARCH_BYTES = 2048,
};

/* False if it is too large. */
static bool add_set(struct python_reader *reader, uint64_t set, address_array *out)
{
    uint64_t table = python_member(reader, set, SET_TABLE);
    uint64_t count = python_member(reader, set, SET_MASK) + 1;
    if (python_member(reader, set, SET_LENGTH) > TASK_LIMIT || count > SET_SLOT_LIMIT)
        return false;
    size_t end = out->count + TASK_LIMIT;
    for (uint64_t first = 0; first < count; first += SLOTS_PER_READ) {
        struct {
            uint64_t item;
            int64_t hash; /* -1 where an item was removed */
        } slots[SLOTS_PER_READ];
        size_t wanted = count - first < SLOTS_PER_READ ? count - first : SLOTS_PER_READ;
        size_t length =
            python_fetch(reader, table + first * sizeof *slots, slots, wanted * sizeof *slots);
        for (size_t i = 0; i < length / sizeof *slots && out->count < end; i++)
            if (slots[i].item && slots[i].hash != -1)
                *array_push(out) = slots[i].item;
    }
    return true;
}

void task_list_items(struct python_reader *reader, uint64_t object, address_array *out)
{
    uint64_t type = python_type(reader, object);
    if (python_type_is_named(reader, type, "set")) {
        add_set(reader, object, out);
    } else if (python_type_is_named(reader, type, "list")) {
        uint64_t items = python_member(reader, object, LIST_ITEMS);
        uint64_t count = python_member(reader, object, LIST_LENGTH);
        for (uint64_t i = 0; i < count && i < TASK_LIMIT; i++)
            *array_push(out) = python_word(reader, items + 8 * i);
    } else if (type) {
        *array_push(out) = object;
    }
}

static uint64_t globals_of_module(struct python_reader *reader, uint64_t globals, const char *name)
{
    uint64_t module = python_dict_item(reader, globals, name);
    return module ? python_member(reader, module, MODULE_DICT) : 0;
}

/* From 3.14 a thread's state has a list of the tasks that it made, soon after its running loop. */
static uint64_t find_list_head(struct python_reader *reader, const struct event_loop *loop)
{
    for (uint64_t at = 0; at < THREAD_STATE_SEARCH_BYTES; at += 8)
        if (python_word(reader, loop->thread_state + at) == loop->object)
            return loop->thread_state + at + (reader->python.layout.minor == 14 ? 16 : 24);
    return 0;
}

static struct task_registry find_registry(struct python_reader *reader,
                                          const struct event_loop *loop)
{
    const struct python_layout *layout = &reader->python.layout;
    uint64_t globals = python_globals(reader, loop->frame);
    uint64_t module = globals_of_module(reader, globals, "tasks");
    /* nest_asyncio puts a method of its own in the place of the loop's. */
    if (!module)
        module = globals_of_module(reader, globals_of_module(reader, globals, "asyncio"), "tasks");
    uint64_t weak_set =
        python_dict_item(reader, module, layout->minor < 12 ? "_all_tasks" : "_scheduled_tasks");
    struct task_registry registry = {loop->object, loop->thread_state, weak_set};
    if (layout->minor >= 14) {
        /* A task's node in the list ends it, but for a thread's id where there is no GIL. */
        uint64_t size = python_instance_size(reader, python_dict_item(reader, module, "_CTask"));
        registry.node_offset = size - NODE_BYTES - (layout->is_free_threaded ? 8 : 0);
        registry.list_head = size ? find_list_head(reader, loop) : 0;
    }
    return registry;
}

bool task_list_all(struct python_reader *reader, const struct event_loop *loop,
                   struct task_registry *known, address_array *out)
{
    if (known->loop != loop->object || known->thread_state != loop->thread_state ||
        !known->weak_set)
        *known = find_registry(reader, loop);
    uint64_t set = known->weak_set ? python_attribute(reader, known->weak_set, "data") : 0;
    if (set && !add_set(reader, set, out))
        return false;
    array_each (reference, out)
        *reference = python_member(reader, *reference, WEAK_REFERENT);
    uint64_t node = known->list_head ? python_word(reader, known->list_head) : 0;
    for (; node && node != known->list_head; node = python_word(reader, node)) {
        if (out->count >= TASK_LIMIT)
            return false;
        *array_push(out) = node - known->node_offset;
    }
    return true;
}
