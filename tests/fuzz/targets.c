/* A fuzz target for each parser that we wrote. $FUZZ_TARGET chooses one. */
#include "tests/fuzz/targets.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "analyze/import/formats.h"
#include "analyze/store/terms.h"
#include "proc/base/clock.h"
#include "proc/base/escape.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "proc/cgroup_memory.h"
#include "proc/maps.h"
#include "sampler/info/gpu_allotment.h"
#include "sampler/info/redact.h"
#include "sampler/output/gnu_time.h"
#include "sampler/repeat/combinations.h"
#include "sampler/stacks/running.h"
#include "unwind/python/coroutines.h"
#include "unwind/python/task_list.h"
#include "unwind/python/task_objects.h"
#include "unwind/python/task_running.h"
#include "unwind/python/tasks.h"
#include "writer/journal/format.h"
#include "writer/parse/marks.h"
#include "writer/parse/role.h"
#include "writer/recording.h"

extern const struct unwinder_interface runprof_unwinder;

static void fuzz_proc(const struct buffer *input)
{
    double counters[SERIES_COUNT];
    code_mapping_array mappings = {0};
    parse_stat(input->data, 100, &(struct process_stat){0});
    parse_status(input->data, &(struct process_status){0});
    parse_schedstat(input->data, &(struct schedstat){0});
    parse_io(input->data, counters);
    parse_rollup(input->data, &(struct rollup){0});
    cgroup_memory_parse(input->data);
    cgroup_pressure_parse(input->data);
    parse_maps(input->data, &mappings);
    code_mappings_free(&mappings);
}

/* The input is one block, given a true checksum so that its records are reached. */
static void fuzz_journal(const struct buffer *input)
{
    struct journal_header header = {.version = FORMAT_VERSION};
    struct block_header block = {
        (uint32_t)input->length,
        (uint32_t)crc32(0, (const Bytef *)input->data, (uInt)input->length)};
    memcpy(header.magic, JOURNAL_MAGIC, sizeof header.magic);
    AUTO_CLOSE int file = memfd_create("journal", 0);
    file_write_all(file, &header, sizeof header);
    file_write_all(file, &block, sizeof block);
    file_write_all(file, input->data, input->length);
    AUTO_FREE char *path = procfs_descriptor_path(file);
    AUTO_RECORDING struct recording recording;
    free(recording_open(path, &recording));
}

static long on_announced(void *context, const struct announcement *announcement)
{
    (void)context;
    return (long)announcement->words->count;
}

static struct unwinder *unwinder;

static void on_sampled(void *context, const struct running_sample *sample)
{
    struct named_stack stack = sample->stack;
    while (stack.provisional) {
        size_t bytes = stack.count * sizeof *stack.frames;
        AUTO_FREE const struct frame **copy = memcpy(allocate(bytes, 1), stack.frames, bytes);
        clock_sleep(0.001);
        stack.frames = copy;
        stack = runprof_unwinder.rename(unwinder, stack);
    }
    for (size_t i = 0; i < stack.count; i++)
        *(size_t *)context += strlen(stack.frames[i]->function);
}

static void on_stood_down(void *context, pid_t pid, enum stand_down_reason reason)
{
    *(size_t *)context += (size_t)pid + reason;
}

static void on_warning(void *context, const char *code, const char *subject, const char *message)
{
    *(size_t *)context += strlen(code) + strlen(subject) + strlen(message);
}

/* Each record is a kind, a generation, two bytes of length and its payload. All claim to be ours.
 */
static void fuzz_ring(const struct buffer *input)
{
    static struct procfs fs;
    static size_t letters;
    static uint64_t token;
    static struct router router = {&fs, {&letters, on_announced, on_stood_down}};
    static struct running running;
    if (!unwinder) {
        free(procfs_init(&fs, "/proc"));
        unwinder = runprof_unwinder.create(&fs, &(struct unwind_listener){&letters, on_warning});
        running = (struct running){&router, &runprof_unwinder, unwinder, &letters, on_sampled};
        running_listen(&running);
        free(ring_reader_init(&router.reader, 1));
    }
    token++;
    for (struct cursor in = cursor_over(input->data, input->length); in.left >= 4;) {
        unsigned kind = cursor_byte(&in), generation = cursor_byte(&in);
        size_t length = cursor_byte(&in);
        length += (size_t)cursor_byte(&in) << 8;
        length = length < in.left ? length : in.left;
        struct record *record =
            ring_claim(router.reader.ring, router.reader.blocks, sizeof *record + length);
        if (!record)
            break;
        *record = (struct record){record->length, kind % 8, 0,          token,   1,
                                  getpid(),       getpid(), generation, kind / 8};
        cursor_read(&in, record + 1, length);
        ring_publish(router.reader.ring, router.reader.blocks, record);
    }
    router.next_sweep_s = 0;
    router_drain(&router, true);
}

static ssize_t read_input(void *context, const struct iovec *local, const struct iovec *remote,
                          size_t count)
{
    const struct buffer *memory = context;
    size_t done = 0;
    for (size_t i = 0; i < count; i++) {
        size_t at = (uint16_t)(uintptr_t)remote[i].iov_base,
               left = at < memory->length ? memory->length - at : 0;
        size_t length = left < remote[i].iov_len ? left : remote[i].iov_len;
        memcpy(local[i].iov_base, memory->data + (length ? at : 0), length);
        done += length;
        if (length < remote[i].iov_len)
            break;
    }
    return done ? (ssize_t)done : -1;
}

/* Starts the readers of tasks at each of the input's first words, since no search would find one.
 */
static void fuzz_tasks(struct python_reader *reader, const struct python *python)
{
    static struct frame_pool pool;
    static struct task_markers markers;
    struct watched_thread thread = {{.tid = 1, .handle = 1}};
    struct suspended_tasks tasks = {&pool, &markers};
    tasks_read(reader, python, &thread, &tasks);
    tasks_clear(&tasks);
    map_deinit(&thread.task_states);
    struct map kinds = {0};
    for (uint64_t at = 64; at < 128; at += 8) {
        uint64_t object = python_word(reader, at);
        struct python_task task = {.coroutine = object, .name = object};
        char name[PYTHON_TEXT_LIMIT_BYTES];
        address_array items = {0};
        python_task_read(reader, &thread.python.task_types, object, &task);
        python_task_name(reader, &thread.python.task_types, &task, name);
        task_marker(&markers, &pool, at % 16 ? TASK_OF_DASK : TASK_OF_ASYNCIO, name);
        coroutine_follow(reader, &kinds, object);
        task_list_all(reader, &(struct event_loop){object, at, object}, &thread.task_registry,
                      &items);
        task_list_items(reader, object, &items);
        array_free(&items);
    }
    map_deinit(&kinds);
}

/* The input is the interpreter's memory. Its first bytes are the version and the layout, which the
 * job can overwrite too. */
static void fuzz_python(const struct buffer *input)
{
    static struct python_reader reader;
    struct cursor in = cursor_over(input->data, input->length);
    struct python python = {32, 1, 2, 3, .layout.minor = 8 + cursor_byte(&in) % 8};
    for (int field = 0; field < PYTHON_FIELD_COUNT; field++)
        python.layout.at[field] = cursor_byte(&in);
    python.layout.is_free_threaded = input->length % 2;
    reader.read = read_input;
    reader.context = (void *)input;
    python_read(&reader, &python,
                &(struct python_thread){.tid = 1, .handle = 1, .stack_pointer = input->length / 2});
    python_note_tasks(&reader, &(struct python_thread){0});
    if (reader.length > sizeof reader.stack)
        abort();
    fuzz_tasks(&reader, &python);
}

/* The input is R's memory. Its first bytes are the layout, and its variables follow. */
static void fuzz_r(const struct buffer *input)
{
    static struct r_reader reader;
    memset(&reader, 0, sizeof reader);
    struct cursor in = cursor_over(input->data, input->length);
    struct r_runtime runtime = {16};
    cursor_read(&in, &runtime.layout, sizeof runtime.layout);
    for (size_t i = 0; i < R_VARIABLE_COUNT; i++)
        runtime.variables[i] = 24 + 8 * i;
    struct runtime_memory memory = {read_input, (void *)input};
    r_hash_stack(&reader, &runtime, memory, 1);
    if (r_read(&reader, &runtime, memory, 1).length > sizeof reader.stack)
        abort();
}

static void fuzz_marks(const struct buffer *input)
{
    AUTO_FREE char *line = text_copy(input->data);
    struct mark mark = mark_parse_command(line);
    free(mark_group(input->data));
    if (mark.kind != MARK_NONE &&
        (!*mark.label || strlen(mark.label) > MARK_LABEL_LIMIT || !isfinite(mark.number)))
        abort();
}

static void fuzz_selectors(const struct buffer *input)
{
    AUTO_JSON json_t *summary = summary_create("0123", "name");
    json_set_text(json_section(summary, "tags"), "job", "7");
    struct entry *entry = entry_create("path", summary);
    AUTO_ENTRIES entry_list found = {0};
    double value;
    looks_like_terms(input->data);
    free(terms_select(&(entry_list){&entry, 1}, input->data, &found));
    free(parse_duration(input->data, &value));
    free(parse_size(input->data, &value));
    AUTO_TEXTS text_array gpus = {0};
    gpu_ids_parse(input->data, &gpus);
    entry_destroy(entry);
}

static void fuzz_formats(const struct buffer *input)
{
    static void (*const escapes[])(struct buffer *, const char *) = {
        escape_utf8, escape_terminal, escape_markup, escape_csv, escape_markdown, escape_shell};
    AUTO_JSON json_t *summary = summary_create("0123", "name");
    AUTO_BUFFER struct buffer out = {0};
    AUTO_TEXTS text_array words = {0};
    AUTO_ERROR struct error *error = gnu_time_check(input->data, summary);
    if (!error)
        gnu_time_format(&out, input->data, false, &(struct job){0}, summary);
    text_split(input->data, '\n', &words);
    free(role_of(&words, "none"));
    redact_words(&(struct secrets){0}, &words);
    free(combinations_fill(&(text_array){(char *[]){"a=1"}, 1}, input->data));
    style_wrap(&out, input->data, 11);
    style_clip(&out, input->data, 20);
    for (size_t i = 0; i < COUNT_OF(escapes); i++) {
        buffer_truncate(&out, 0);
        escapes[i](&out, input->data);
        AUTO_JSON json_t *valid = json_string(buffer_text(&out));
        if (!valid)
            abort();
    }
}

static void fuzz_imports(const struct buffer *input)
{
    AUTO_BUFFER struct buffer valid = {0};
    escape_utf8(&valid, input->data);
    for (size_t i = 0; i < import_format_count; i++) {
        AUTO_JSON json_t *runs = json_array();
        AUTO_FREE char *text = text_format("%s\n", buffer_text(&valid));
        static const struct request request;
        AUTO_ANSWER struct answer answer;
        answer_init(&answer);
        struct import_file file = {&request, "tput_20260101", text, runs, &answer};
        if (!import_formats[i].recognise || import_formats[i].recognise(&file))
            free(import_formats[i].read(&file));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    static const char *const names[] = {"proc",     "journal",      "ring",     "python",
                                        "marks",    "selectors",    "formats",  "imports",
                                        "perf_map", "jitdump",      "gdb_list", "go",
                                        "jit_note", "machine_code", "r",        "traffic"};
    static void (*const targets[])(const struct buffer *) = {
        fuzz_proc,     fuzz_journal,      fuzz_ring,     fuzz_python,
        fuzz_marks,    fuzz_selectors,    fuzz_formats,  fuzz_imports,
        fuzz_perf_map, fuzz_jitdump,      fuzz_gdb_list, fuzz_go,
        fuzz_jit_note, fuzz_machine_code, fuzz_r,        fuzz_traffic};
    int index =
        getenv("FUZZ_TARGET") ? text_index(getenv("FUZZ_TARGET"), names, COUNT_OF(names)) : -1;
    if (index < 0)
        exit(2);
    /* No larger than it must be, so that a sanitizer sees any read past its end. */
    AUTO_BUFFER struct buffer input = {memcpy(allocate(length + 1, 1), bytes, length), length};
    targets[index](&input);
    return 0;
}
