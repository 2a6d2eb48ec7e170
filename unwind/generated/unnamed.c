#include "unwind/generated/unnamed.h"

#include <fnmatch.h>

#include "proc/base/clock.h"
#include "proc/base/text.h"
#include "proc/generated_modules.h"
#include "unwind/generated/perf_map.h"
#include "unwind/jit_notes.h"
#include "unwind/unwind.h"

enum {
    LATE_FRAME_LIMIT = 250000, /* in a run */
    /* Each of Java's functions has a header that is longer than this. */
    LATE_FRAME_BYTES = 32,
    STACKS_WORTH_A_WARNING = 20,
};
#define SURVEY_PERIOD_S 1.0

static const struct jit_runtime {
    const char *name, *files[2];
    const char *why_not; /* with --jit */
} runtimes[] = {
    {"Java",
     {"libjvm.so"},
     "it needs Java 17 or later, started by the java command with " JAVA_VARIABLE " passed on"},
    {"Node",
     {"node", "libnode.so*"},
     "it needs " NODE_VARIABLE " passed on, a directory that it can write to, and no --jitless"},
    {"Julia",
     {"libjulia-internal.so*"},
     "it needs " JULIA_VARIABLE "=1 passed on, and a Julia that was built with support for perf"},
};
#define JAVA (&runtimes[0])

/* Never freed, since the caller knows a frame by its address. */
struct late_frame {
    struct frame frame;
    uint64_t address;
};

static const struct jit_runtime *runtime_of(const struct address_space *space)
{
    array_each (mapping, &space->mappings)
        for (size_t i = 0; i < COUNT_OF(runtimes); i++)
            for (size_t k = 0; k < COUNT_OF(runtimes[i].files) && runtimes[i].files[k]; k++)
                if (fnmatch(runtimes[i].files[k], text_basename(mapping->path), 0) == 0)
                    return &runtimes[i];
    return NULL;
}

static bool was_started_with(const struct code_process *process, const char *list, const char *text)
{
    struct procfs *fs = process->module_cache->fs;
    return procfs_read_list(fs, whole_process(process->pid), list, NULL) == 0 &&
           memmem(buffer_text(&fs->text), fs->text.length, text, strlen(text));
}

static void survey(struct unnamed_code *code, const struct address_space *space)
{
    if (code->runtime || clock_now() - code->surveyed_s < SURVEY_PERIOD_S)
        return;
    code->surveyed_s = clock_now();
    code->runtime = runtime_of(space);
    code->is_under_jit =
        code->runtime && was_started_with(code->process, "environ", JIT_FOLDER_VARIABLE "=");
    code->awaits_map =
        code->runtime == JAVA && (was_started_with(code->process, "environ", "+" JAVA_MAP_OPTION) ||
                                  was_started_with(code->process, "cmdline", "+" JAVA_MAP_OPTION));
}

static void warn_if_all_unnamed(const struct unnamed_code *code)
{
    const struct jit_runtime *runtime = code->runtime;
    if (!runtime || code->some_is_named)
        return;
    AUTO_BUFFER struct buffer message = {0};
    buffer_format(&message, "%s's functions show only as [generated code]", runtime->name);
    if (code->awaits_map)
        buffer_add_text(&message, ": it names them as it exits, which it does not do if it is "
                                  "killed, outlasts the recording, or is older than Java 17");
    else if (code->is_under_jit)
        buffer_format(&message, " in spite of --jit: %s", runtime->why_not);
    else
        buffer_add_text(&message, "; to name them, start the job with runprof --jit");
    const struct unwind_listener *listener = code->process->module_cache->listener;
    listener->warn(listener->context, "jit-unnamed", runtime->name, message.data);
}

static const struct frame *late_frame_at(struct unnamed_code *code, uint64_t address,
                                         const struct frame *marker)
{
    size_t *made = &code->process->module_cache->late_frames;
    struct late_frame *late = map_pointer(&code->late_frames, address / LATE_FRAME_BYTES);
    if (late)
        return &late->frame;
    if (*made >= LATE_FRAME_LIMIT) {
        code_process_warn(code->process, "late frames",
                          "Java was seen at more than the limit of %d addresses", LATE_FRAME_LIMIT);
        return marker;
    }
    ++*made;
    late = allocate(1, sizeof *late);
    *late = (struct late_frame){*marker, address};
    map_set_pointer(&code->late_frames, address / LATE_FRAME_BYTES, late);
    return &late->frame;
}

const struct frame *unnamed_frame(struct unnamed_code *code, const struct native_frame *native,
                                  struct frame_pool *pool)
{
    const struct frame *marker = frames_marker(pool, UNNAMED_CODE);
    unsigned long call = code->process->module_cache->call;
    bool is_new_stack = code->last_call != call;
    code->last_call = call;
    code->pool = pool;
    survey(code, native->space);
    if (is_new_stack && ++code->stacks == STACKS_WORTH_A_WARNING && !code->awaits_map)
        warn_if_all_unnamed(code);
    return code->awaits_map ? late_frame_at(code, native->address, marker) : marker;
}

static void name_late_frames(struct unnamed_code *code)
{
    const struct unwind_listener *listener = code->process->module_cache->listener;
    void *map = perf_map_reader.open(code->process);
    perf_map_read_all(map);
    frame_list named = {0};
    for (size_t i = 0; i < code->late_frames.capacity; i++) {
        struct late_frame *late = code->late_frames.slots[i].value.pointer;
        if (!late)
            continue;
        named.count = 0;
        perf_map_reader.name(map,
                             &(struct code_query){.address = late->address, .time_s = clock_now()},
                             code->pool, &named);
        if (!named.count)
            continue;
        late->frame = *named.items[0];
        listener->renamed(listener->context, &late->frame);
        code->some_is_named = true;
    }
    array_free(&named);
    perf_map_reader.close(map);
}

void unnamed_settle(struct unnamed_code *code)
{
    if (!code->late_frames.count)
        return;
    name_late_frames(code);
    map_deinit(&code->late_frames);
    if (code->stacks >= STACKS_WORTH_A_WARNING)
        warn_if_all_unnamed(code);
}
