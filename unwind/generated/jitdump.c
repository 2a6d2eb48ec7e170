#include "unwind/generated/jitdump.h"

#include <sys/stat.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "unwind/generated/growing_file.h"
#include "unwind/generated/jitdump_records.h"
#include "unwind/generated/labels.h"
#include "unwind/names/julia.h"

enum {
    MAGIC = 0x4a695444,
    NEWEST_VERSION = 2,
    FLAG_PROCESSOR_CLOCK = 1,
    FILE_LIMIT_MIB = 4096,
    RECORD_LIMIT_MIB = 32,
    /* For one stack. */
    TURN_BYTES = 8 << 20,
    TURN_RECORDS = 20000,
};

struct dump_header {
    uint32_t magic, version, bytes, machine, unused, pid;
    uint64_t time_ns, flags;
};

struct jitdump {
    struct code_process *process;
    struct growing_file file; /* its offset is 0 until the header has been read */
    bool has_times;
    struct dump_contents contents;
};

static void *open_dump(struct code_process *process)
{
    struct jitdump *dump = allocate(1, sizeof *dump);
    *dump = (struct jitdump){process, {text_format("jit-%d.dump", process->inner_pid), -1}};
    return dump;
}

static void close_dump(void *table)
{
    struct jitdump *dump = table;
    growing_file_deinit(&dump->file);
    dump_contents_clear(&dump->contents);
    free(dump);
}

/* What is left unread may replace any of the names so far. */
static void abandon(struct jitdump *dump)
{
    descriptor_close(&dump->file.descriptor);
    dump_contents_clear(&dump->contents);
    dump->file.is_abandoned = true;
}

static void abandon_damaged(struct jitdump *dump)
{
    code_process_warn(dump->process, "damaged dump",
                      "%s is damaged at byte %lld, or of an unknown version", dump->file.name,
                      (long long)dump->file.offset);
    abandon(dump);
}

static void abandon_huge(struct jitdump *dump)
{
    code_process_warn(dump->process, "huge dump",
                      "%s is over the limit of %d MiB, or %d MiB of names, or %d MiB a record",
                      dump->file.name, FILE_LIMIT_MIB, INDEX_LIMIT_MIB, RECORD_LIMIT_MIB);
    abandon(dump);
}

static void look_for_file(struct jitdump *dump, const struct address_space *space)
{
    array_each (mapping, &space->mappings) {
        if (mapping->from_agent || !text_equal(text_basename(mapping->path), dump->file.name))
            continue;
        dump->file.descriptor = code_process_open_mapped(dump->process, mapping);
        dump->file.is_abandoned = dump->file.descriptor < 0;
        return;
    }
}

static void read_header(struct jitdump *dump)
{
    struct dump_header header;
    if (pread(dump->file.descriptor, &header, sizeof header, 0) != sizeof header)
        return;
    if (header.magic != MAGIC || header.version > NEWEST_VERSION || header.bytes < sizeof header) {
        abandon_damaged(dump);
        return;
    }
    dump->file.offset = header.bytes;
    dump->has_times = !(header.flags & FLAG_PROCESSOR_CLOCK);
}

/* The format only recommends CLOCK_MONOTONIC, so a time must lie within the process's life. */
static double time_of(const struct jitdump *dump, const struct dump_record *record)
{
    double age_s = clock_seconds(CLOCK_MONOTONIC) - (double)record->time_ns / 1e9;
    double life_s = clock_seconds(CLOCK_REALTIME) - dump->process->started_unix_s;
    return clock_now() - (dump->has_times && age_s > 0 && age_s < life_s ? age_s : 0);
}

/* False if the next record is not all there yet, or the dump has been abandoned. */
static bool read_record(struct jitdump *dump, off_t file_bytes)
{
    struct dump_record record;
    if (dump->file.offset >= file_bytes ||
        pread(dump->file.descriptor, &record, sizeof record, dump->file.offset) != sizeof record)
        return false;
    if (record.bytes < sizeof record) {
        abandon_damaged(dump);
        return false;
    }
    if (record.bytes > RECORD_LIMIT_MIB << 20 || code_index_is_full(&dump->contents.index)) {
        abandon_huge(dump);
        return false;
    }
    if (record.bytes > file_bytes - dump->file.offset)
        return false;
    size_t length = record.bytes - sizeof record;
    AUTO_FREE char *body = allocate(length + 1, 1);
    if (pread(dump->file.descriptor, body, length, dump->file.offset + (off_t)sizeof record) !=
        (ssize_t)length)
        return false;
    if (!dump_add_record(&dump->contents, record.kind, cursor_over(body, length),
                         time_of(dump, &record))) {
        abandon_damaged(dump);
        return false;
    }
    dump->file.offset += record.bytes;
    return true;
}

static void read_more(struct jitdump *dump)
{
    struct stat status;
    double now_s = clock_now();
    if (!dump->file.offset)
        read_header(dump);
    if (!dump->file.offset || fstat(dump->file.descriptor, &status) != 0)
        return;
    if (status.st_size > (off_t)FILE_LIMIT_MIB << 20) {
        abandon_huge(dump);
        return;
    }
    off_t first = dump->file.offset;
    dump->file.is_behind = true;
    for (int count = 0; count < TURN_RECORDS && dump->file.offset - first < TURN_BYTES; count++) {
        if (!read_record(dump, status.st_size)) {
            dump->file.is_behind = false;
            dump->file.whole_s = now_s;
            return;
        }
    }
}

static void catch_up(struct jitdump *dump, const struct code_query *query)
{
    if (!growing_file_take_turn(&dump->file, dump->process, query->time_s))
        return;
    if (dump->file.descriptor < 0)
        look_for_file(dump, query->space);
    if (dump->file.descriptor >= 0)
        read_more(dump);
}

static bool find(void *table, const struct code_query *query, struct found_code *out)
{
    struct jitdump *dump = table;
    catch_up(dump, query);
    struct indexed_function *function =
        dump->file.is_behind
            ? NULL
            : code_index_find(&dump->contents.index, query->address, query->time_s);
    if (!function)
        return false;
    *out = (struct found_code){function->start, function->end, .function = function,
                               .is_hidden = label_is_trampoline(function->name),
                               .is_wrapper = julia_is_wrapper(function->name)};
    if (dump_find_rules(function, &out->rules))
        out->step = STEP_BY_RULES;
    return true;
}

static void name(void *table, const struct code_query *query, struct frame_pool *pool,
                 frame_list *out)
{
    const struct jitdump *dump = table;
    const struct indexed_function *function =
        code_index_find(&dump->contents.index, query->address, query->time_s);
    const struct frame *frame = function ? dump_frame(function, query->address, pool) : NULL;
    if (frame)
        *array_push(out) = frame;
}

const struct code_reader jitdump_reader = {open_dump, find, name, close_dump};
