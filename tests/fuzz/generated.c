/* The readers of generated code. This process stands for the job. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "tests/fuzz/targets.h"
#include "unwind/generated/gdb_list.h"
#include "unwind/generated/jitdump.h"
#include "unwind/generated/perf_map.h"
#include "unwind/generated/shapes.h"
#include "unwind/unwind.h"

/* Where the corpus puts its code. */
enum { FIRST_ADDRESS = 0x1000, LAST_ADDRESS = 0x1800, ADDRESS_STEP = 0x18 };

static void on_warning(void *context, const char *code, const char *subject, const char *message)
{
    *(size_t *)context += strlen(code) + strlen(subject) + strlen(message);
}

struct job {
    struct code_process process;
    struct address_space space;
    struct mapping code;
};

static void job_init(struct job *job)
{
    static struct procfs fs;
    static size_t letters;
    static const struct unwind_listener listener = {&letters, on_warning};
    static struct module_cache cache = {&fs, &listener};
    if (!cache.call++)
        free(procfs_init(&fs, "/proc"));
    *job = (struct job){{&cache, getpid(), 1, getuid(), .temporary = -1}, {getpid(), &cache}};
}

static void ask(const struct code_reader *reader, void *table, struct job *job)
{
    struct frame_pool pool = {0};
    frame_list frames = {0};
    job->process.module_cache->call++;
    for (uint64_t address = FIRST_ADDRESS; address < LAST_ADDRESS; address += ADDRESS_STEP) {
        struct code_query query = {&job->space, &job->code, address, clock_now()};
        struct found_code found = {0};
        if (!reader->find(table, &query, &found))
            continue;
        if (address < found.start || address >= found.end)
            abort();
        if (found.step == STEP_BY_RULES)
            hash_bytes(found.rules.bytes, found.rules.length);
        reader->name(table, &query, &pool, &frames);
    }
    array_free(&frames);
    map_free_values(&pool.frames);
    names_deinit(&pool.texts);
}

/* The file is read when half of it is there, and again when all is. */
static void read_growing(const struct code_reader *reader, const char *name,
                         const struct buffer *input)
{
    struct job job;
    struct stat status;
    job_init(&job);
    AUTO_FREE char *folder =
        text_format("%s/fuzz-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    AUTO_FREE char *path = text_format("%s/%s", mkdtemp(folder), name);
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fstat(file, &status) != 0)
        abort();
    job.process.temporary = open(folder, O_PATH | O_CLOEXEC);
    *array_push(&job.space.mappings) = (struct mapping){.path = path, .inode = status.st_ino};
    void *table = reader->open(&job.process);
    size_t half = input->length / 2;
    file_write_all(file, input->data, half);
    ask(reader, table, &job);
    file_write_all(file, input->data + half, input->length - half);
    ask(reader, table, &job);
    reader->close(table);
    code_process_deinit(&job.process);
    array_free(&job.space.mappings);
    unlink(path);
    rmdir(folder);
}

void fuzz_perf_map(const struct buffer *input)
{
    read_growing(&perf_map_reader, "perf-1.map", input);
}

void fuzz_jitdump(const struct buffer *input)
{
    read_growing(&jitdump_reader, "jit-1.dump", input);
}

/* The input is an object, which is listed twice and then once. Then it is the list itself. */
void fuzz_gdb_list(const struct buffer *input)
{
    enum { PREVIOUS = 1, FIRST = 2 };
    struct job job;
    job_init(&job);
    uint64_t older[] = {0, 0, (uintptr_t)input->data, input->length};
    uint64_t newer[] = {(uintptr_t)older, 0, (uintptr_t)input->data, input->length};
    uint64_t head[] = {1, 0, (uintptr_t)newer};
    older[PREVIOUS] = (uintptr_t)newer;
    void *table = gdb_list_reader.open(&job.process);
    gdb_list_add(table, (uintptr_t)head);
    ask(&gdb_list_reader, table, &job);
    older[PREVIOUS] = 0;
    head[FIRST] = (uintptr_t)older;
    ask(&gdb_list_reader, table, &job);
    head[FIRST] = (uintptr_t)input->data;
    ask(&gdb_list_reader, table, &job);
    gdb_list_reader.close(table);
}

void fuzz_machine_code(const struct buffer *input)
{
    const unsigned char *code = (const unsigned char *)input->data;
    AUTO_FREE struct frame_shapes *shapes = shapes_of_function(code, input->length);
    for (size_t offset = 0; offset < input->length; offset++) {
        struct frame_shape shape = shapes_at(shapes, offset);
        if (shape.depth < DEPTH_UNKNOWN || shape.frame_pointer_at < 0 || shape.return_at < 0)
            abort();
        shape_by_looking_ahead(code + offset,
                               input->length - offset < 32 ? input->length - offset : 32, &shape);
    }
}
