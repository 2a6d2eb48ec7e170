#include "unwind/generated/perf_map.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "unwind/generated/growing_file.h"
#include "unwind/generated/index.h"
#include "unwind/generated/labels.h"

enum {
    FILE_LIMIT_MIB = 1024,
    TURN_BYTES = 1 << 20, /* read for one stack */
    TAIL_BYTES = 256,
};
/* How often to look whether there is a map, or another in its place. */
#define LOOK_PERIOD_S 0.05
/* A file's date is that of the kernel's last tick. */
#define TICK_S 0.01

struct perf_map {
    struct code_process *process;
    struct growing_file file;
    ino_t inode;
    uint64_t tail_hash; /* of what lies before the offset, to tell if the file is written anew */
    double looked_s;
    struct code_index index;
};

static void *open_map(struct code_process *process)
{
    struct perf_map *map = allocate(1, sizeof *map);
    *map = (struct perf_map){process, {text_format("perf-%d.map", process->inner_pid), -1}};
    return map;
}

static void close_map(void *table)
{
    struct perf_map *map = table;
    growing_file_deinit(&map->file);
    code_index_clear(&map->index, 0);
    free(map);
}

static uint64_t hash_tail(const struct perf_map *map)
{
    char tail[TAIL_BYTES];
    off_t length = map->file.offset < TAIL_BYTES ? map->file.offset : TAIL_BYTES;
    ssize_t got = pread(map->file.descriptor, tail, (size_t)length, map->file.offset - length);
    return got > 0 ? hash_bytes(tail, (size_t)got) : 0;
}

static void start_again(struct perf_map *map)
{
    code_index_clear(&map->index, map->index.bytes ? clock_now() : map->index.cleared_s);
    map->file.offset = 0;
    map->tail_hash = 0;
}

/* A map that has been deleted is still written to, and so is kept until there is another. */
static void look_for_file(struct perf_map *map)
{
    struct stat status;
    map->looked_s = clock_now();
    AUTO_CLOSE int descriptor = code_process_open_temporary(map->process, map->file.name);
    if (descriptor < 0 || fstat(descriptor, &status) != 0 ||
        (map->file.descriptor >= 0 && status.st_ino == map->inode))
        return;
    descriptor_close(&map->file.descriptor);
    map->file.descriptor = descriptor;
    descriptor = -1;
    map->inode = status.st_ino;
    start_again(map);
    double written_unix_s = (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9;
    /* An earlier process with this pid left it. This one may yet append to it, or write it anew. */
    if (written_unix_s + TICK_S < map->process->started_unix_s) {
        map->file.offset = status.st_size;
        map->tail_hash = hash_tail(map);
    }
}

static bool take_number(char **text, uint64_t *out)
{
    if (!isxdigit((unsigned char)**text))
        return false;
    *out = strtoull(*text, text, 16);
    size_t spaces = strspn(*text, " \t");
    *text += spaces;
    return spaces > 0;
}

static bool add_line(struct perf_map *map, char *line, double known_s)
{
    uint64_t start, bytes;
    if (!take_number(&line, &start) || !take_number(&line, &bytes))
        return false;
    const char *name = text_trim(line);
    return *name && (!bytes || code_index_add(&map->index, start, bytes, name, known_s));
}

/* Returns the length of the whole lines. */
static size_t add_lines(struct perf_map *map, char *text, size_t length)
{
    double known_s = clock_now();
    char *line = text;
    bool is_damaged = false;
    for (char *end; !code_index_is_full(&map->index) &&
                    (end = memchr(line, '\n', length - (size_t)(line - text)));
         line = end + 1) {
        *end = '\0';
        is_damaged |= end > line && !add_line(map, line, known_s);
    }
    if (is_damaged)
        code_process_warn(map->process, "damaged map",
                          "/tmp/%s has lines that are not START SIZE NAME", map->file.name);
    return (size_t)(line - text);
}

/* What is left unread may replace any of the names so far. */
static void abandon(struct perf_map *map)
{
    code_process_warn(map->process, "huge map",
                      "/tmp/%s is over the limit of %d MiB, or %d MiB of names, or %d MiB a line",
                      map->file.name, FILE_LIMIT_MIB, INDEX_LIMIT_MIB, TURN_BYTES >> 20);
    code_index_clear(&map->index, 0);
    descriptor_close(&map->file.descriptor);
    map->file.is_abandoned = true;
    map->file.is_behind = false;
}

static void read_more(struct perf_map *map)
{
    struct stat status;
    double now_s = clock_now();
    map->file.is_behind = false;
    if (map->file.descriptor < 0 || fstat(map->file.descriptor, &status) != 0)
        return;
    if (hash_tail(map) != map->tail_hash)
        start_again(map);
    off_t left = status.st_size - map->file.offset;
    size_t length = left < TURN_BYTES ? (size_t)(left > 0 ? left : 0) : TURN_BYTES;
    AUTO_FREE char *text = allocate(length + 1, 1);
    ssize_t got = length ? pread(map->file.descriptor, text, length, map->file.offset) : 0;
    size_t used = got > 0 ? add_lines(map, text, (size_t)got) : 0;
    map->file.offset += (off_t)used;
    if (used)
        map->tail_hash = hash_tail(map);
    map->file.is_behind = left > TURN_BYTES && got > 0;
    if (!map->file.is_behind)
        map->file.whole_s = now_s;
    if ((left > 0 && status.st_size > (off_t)FILE_LIMIT_MIB << 20) ||
        code_index_is_full(&map->index) || (map->file.is_behind && !used))
        abandon(map);
}

void perf_map_read_all(void *table)
{
    struct perf_map *map = table;
    if (!map->file.is_abandoned)
        look_for_file(map);
    do
        read_more(map);
    while (map->file.is_behind);
}

static void catch_up(struct perf_map *map, double time_s)
{
    if (!growing_file_take_turn(&map->file, map->process, time_s))
        return;
    if (clock_now() - map->looked_s > LOOK_PERIOD_S)
        look_for_file(map);
    read_more(map);
}

static bool find(void *table, const struct code_query *query, struct found_code *out)
{
    struct perf_map *map = table;
    catch_up(map, query->time_s);
    struct indexed_function *function =
        map->file.is_behind ? NULL : code_index_find(&map->index, query->address, query->time_s);
    if (function)
        *out = (struct found_code){function->start, function->end, .function = function,
                                   .is_hidden = label_is_trampoline(function->name)};
    return function;
}

static void name(void *table, const struct code_query *query, struct frame_pool *pool,
                 frame_list *out)
{
    const struct perf_map *map = table;
    const struct indexed_function *function =
        code_index_find(&map->index, query->address, query->time_s);
    const struct frame *frame = function ? label_frame(pool, function->name, NULL, 0) : NULL;
    if (frame)
        *array_push(out) = frame;
}

const struct code_reader perf_map_reader = {open_map, find, name, close_map};
