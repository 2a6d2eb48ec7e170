#include "sampler/stacks/source_lines.h"

#include <sys/stat.h>

#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/base/side_thread.h"
#include "proc/base/text.h"
#include "proc/generated_modules.h"
#include "sampler/info/python_class.h"
#include "sampler/info/statement.h"
#include "writer/reduce/own_code.h"
#include "writer/reduce/own_places.h"

enum { LINES_PER_CLOCK = 40, DEFINITION_LIMIT = 1000, FILE_LIMIT_BYTES = 16 << 20 };
#define PATIENCE_S 2.0
#define POLL_S 0.001

struct wanted_line {
    uint64_t key;
    struct frame frame; /* its texts are the reading's */
    bool is_definition; /* then the text is the function's qualified name */
    char *text;
};

struct reading {
    struct side_thread thread;
    const struct secrets *secrets;
    double started_unix_s;
    struct names texts;
    ARRAY(struct wanted_line) lines;
    atomic_size_t done;
};

static double unix_seconds(struct timespec time)
{
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Whether the file is still what ran: untouched since the launch, and no newer than what was
 * compiled from it. */
static bool is_as_it_ran(const struct reading *reading, const struct frame *frame)
{
    struct stat source, module;
    if (stat(frame->file, &source) != 0 || !S_ISREG(source.st_mode) ||
        unix_seconds(source.st_ctim) > reading->started_unix_s)
        return false;
    return frame_is_interpreted(frame) || frame_is_numbas(frame) ||
           (stat(frame->path, &module) == 0 &&
            unix_seconds(source.st_mtim) <= unix_seconds(module.st_mtim));
}

static void read_lines(void *argument)
{
    struct reading *reading = argument;
    struct buffer contents = {0};
    const char *held = NULL;
    size_t count = reading->lines.count;
    for (size_t i = 0; i < count; i++) {
        const struct frame *frame = &reading->lines.items[i].frame;
        if (frame->file != held && is_as_it_ran(reading, frame)) {
            AUTO_ERROR struct error *error = file_read(frame->file, FILE_LIMIT_BYTES, &contents);
            held = error ? NULL : frame->file;
        }
        if (frame->file == held && is_as_it_ran(reading, frame))
            reading->lines.items[i].text =
                reading->lines.items[i].is_definition
                    ? python_method_name(frame, buffer_text(&contents))
                    : statement_at(frame, buffer_text(&contents), reading->secrets);
        reading->done = i + 1;
    }
    buffer_deinit(&contents);
}

/* A relative name may be of any folder that the job went to, unless the command itself gave it. */
static bool can_be_found(const struct frame *frame, const json_t *description)
{
    size_t i;
    const json_t *word;
    json_array_foreach (json_object_get(description, "command"), i, word)
        if (frame_is_interpreted(frame) && text_equal(json_as_text(word), frame->file))
            return true;
    return *frame->file == '/';
}

static void want_hottest(struct reading *reading, const struct summarizer *summarizer,
                         const number_array *seconds)
{
    place_array ranked;
    places_rank(&summarizer->profile, seconds, RANK_LINE, &ranked);
    size_t limit = reading->lines.count + LINES_PER_CLOCK;
    array_each (place, &ranked) {
        const struct frame *frame = place->frame;
        if (reading->lines.count < limit && frame->is_own && frame->line > 0 &&
            can_be_found(frame, summarizer->description))
            *array_push(&reading->lines) =
                (struct wanted_line){frame_key(frame, RANK_LINE),
                                     {.module = names_keep(&reading->texts, frame->module),
                                      .file = names_keep(&reading->texts, frame->file),
                                      .path = names_keep(&reading->texts, frame->path),
                                      .line = frame->line,
                                      .kind = frame->kind}};
    }
    array_free(&ranked);
}

static uint64_t name_key(const struct frame *frame)
{
    const uintptr_t parts[] = {(uintptr_t)frame->function, (uintptr_t)frame->file};
    return hash_bytes(parts, sizeof parts);
}

static int by_file(const void *a, const void *b)
{
    return strcmp(((const struct wanted_line *)a)->frame.file,
                  ((const struct wanted_line *)b)->frame.file);
}

/* Those of the user's functions, and of any two that could not be told apart otherwise. */
static void want_definitions(struct reading *reading, const struct summarizer *summarizer)
{
    struct map counts = {0}, seen = {0};
    frame_path functions = {0};
    array_each (frame, &summarizer->profile.frames) {
        if (frame->kind != FRAME_PYTHON || frame->qualified_name || *frame->function == '<' ||
            map_number(&seen, frame_key(frame, RANK_FUNCTION)) ||
            !can_be_found(frame, summarizer->description))
            continue;
        map_set_number(&seen, frame_key(frame, RANK_FUNCTION), 1);
        map_set_number(&counts, name_key(frame), map_number(&counts, name_key(frame)) + 1);
        *array_push(&functions) = frame;
    }
    size_t first = reading->lines.count;
    array_each (function, &functions) {
        const struct frame *frame = *function;
        if (reading->lines.count - first < DEFINITION_LIMIT &&
            (frame->is_own || map_number(&counts, name_key(frame)) > 1))
            *array_push(&reading->lines) =
                (struct wanted_line){frame_key(frame, RANK_FUNCTION),
                                     {.function = names_keep(&reading->texts, frame->function),
                                      .file = names_keep(&reading->texts, frame->file),
                                      .first_line = frame->first_line,
                                      .kind = frame->kind},
                                     .is_definition = true};
    }
    if (reading->lines.count > first)
        qsort(reading->lines.items + first, reading->lines.count - first,
              sizeof *reading->lines.items, by_file);
    array_free(&functions);
    map_deinit(&counts);
    map_deinit(&seen);
}

/* Several frames may be at one line, or in one function. */
static void write_rows(struct recorder *recorder, const struct reading *reading, size_t done)
{
    const struct profile *profile = &recorder->summarizer.profile;
    struct map texts = {0}, names = {0};
    for (size_t i = 0; i < done; i++)
        if (reading->lines.items[i].text)
            map_set_pointer(reading->lines.items[i].is_definition ? &names : &texts,
                            reading->lines.items[i].key, reading->lines.items[i].text);
    for (size_t frame = 0; texts.count && frame < profile->frames.count; frame++) {
        const char *text = map_pointer(&texts, frame_key(&profile->frames.items[frame], RANK_LINE));
        union cell row[SOURCE_LINE_COLUMNS] = {
            [SOURCE_LINE_FRAME] = {(double)frame}, [SOURCE_LINE_TEXT] = {.text = text}};
        if (text)
            recorder_add(recorder, TABLE_SOURCE_LINES, row);
    }
    for (size_t frame = 0; names.count && frame < profile->frames.count; frame++) {
        const char *name =
            map_pointer(&names, frame_key(&profile->frames.items[frame], RANK_FUNCTION));
        union cell row[METHOD_COLUMNS] = {
            [METHOD_FRAME] = {(double)frame}, [METHOD_QUALIFIED_NAME] = {.text = name}};
        if (name)
            recorder_add(recorder, TABLE_METHODS, row);
    }
    map_deinit(&texts);
    map_deinit(&names);
}

void source_lines_store(struct recorder *recorder, const struct secrets *secrets,
                        bool wants_classes)
{
    /* A run has one end, and a stuck thread may look at this for as long as the process lives. */
    static struct reading reading;
    const struct summarizer *summarizer = &recorder->summarizer;
    /* A process that was attached to read its files at some unknown time. */
    if (json_object_get(summarizer->description, "attached_pid") || reading.secrets)
        return;
    reading.thread = (struct side_thread){"runprof-source", read_lines, &reading};
    reading.secrets = secrets;
    reading.started_unix_s = json_number_at(summarizer->description, "started_unix_us") / 1e6;
    own_code_mark(&summarizer->profile, summarizer->description, NULL);
    want_hottest(&reading, summarizer, &summarizer->cpu_s);
    want_hottest(&reading, summarizer, &summarizer->wait_s);
    want_hottest(&reading, summarizer, &summarizer->holders.most_bytes);
    if (wants_classes)
        want_definitions(&reading, summarizer);
    if (!reading.lines.count || !side_thread_start(&reading.thread))
        return;
    /* A kill must not cost what is known already. */
    recorder_flush(recorder);
    double deadline_s = clock_now() + PATIENCE_S;
    while (reading.done < reading.lines.count && !reading.thread.failed && clock_now() < deadline_s)
        clock_sleep(POLL_S);
    write_rows(recorder, &reading, reading.done);
}
