#include "analyze/import/gnu_time.h"

#include <ctype.h>
#include <math.h>

#include "analyze/import/quantity.h"
#include "proc/base/text.h"
#include "writer/parse/role.h"

#define SIGNAL_LABEL "Command terminated by signal "
#define DIGITS "0123456789"
#define TANGLED                                                                            \
    "the text of time -v is interleaved with other text, or damaged, so that its numbers " \
    "cannot be told apart"
#define ADVICE "give each rank a file with time -o, or label the lines with srun --label"

/* In the order in which they are printed. Those with no scale are not kept. */
static const struct field {
    const char *label;
    enum metric metric;
    double scale;
} fields[] = {
    {"Command being timed:"},
    {"User time (seconds):", METRIC_USER, 1},
    {"System time (seconds):", METRIC_SYSTEM, 1},
    {"Percent of CPU this job got:"},
    {"Elapsed (wall clock) time (h:mm:ss or m:ss):", METRIC_WALL, 1},
    {"Average shared text size (kbytes):"},
    {"Average unshared data size (kbytes):"},
    {"Average stack size (kbytes):"},
    {"Average total size (kbytes):"},
    /* That is one process's, and not the peak of the tree. */
    {"Maximum resident set size (kbytes):", METRIC_LARGEST_PROCESS, KIB},
    {"Average resident set size (kbytes):"},
    {"Major (requiring I/O) page faults:", METRIC_MAJOR_FAULTS, 1},
    {"Minor (reclaiming a frame) page faults:", METRIC_MINOR_FAULTS, 1},
    {"Voluntary context switches:", METRIC_VOLUNTARY_SWITCHES, 1},
    {"Involuntary context switches:", METRIC_INVOLUNTARY_SWITCHES, 1},
    {"Swaps:"},
    {"File system inputs:", METRIC_STORAGE_READ, 512},
    {"File system outputs:", METRIC_STORAGE_WRITE, 512},
    {"Socket messages sent:"},
    {"Socket messages received:"},
    {"Signals delivered:"},
    {"Page size (bytes):"},
    {"Exit status:"},
};

enum { COMMAND = 0, USER_TIME = 1, EXIT_STATUS = COUNT_OF(fields) - 1, NO_FIELD };

struct record {
    json_t *summary;
    size_t first_line, last_line;
};

/* The lines of one rank, or all the lines of a log that does not label them. */
struct stream {
    char *rank;
    ARRAY(struct record) records;
    bool is_open;                  /* the last record has yet to end */
    size_t next_field;             /* that it should have */
    bool saw_other_text;           /* since its last field */
    double signal;                 /* of the next record */
    size_t doubt_from;             /* the first record with more in a line than GNU time prints */
    size_t tangle_from, tangle_to; /* the first and last lines that no lone writer would leave */
};

/* The first field that is named in the line, and what follows its label. */
static size_t find_field(char *line, char **value)
{
    size_t field = NO_FIELD;
    const char *earliest = NULL;
    for (size_t i = 0; i < COUNT_OF(fields) && strchr(line, ':'); i++) {
        char *found = strcasestr(line, fields[i].label);
        if (found && (!earliest || found < earliest)) {
            earliest = found;
            field = i;
            *value = found + strlen(fields[i].label);
        }
    }
    return field;
}

/* GNU time writes a byte at a time, so ranks that end together can leave no label whole. */
static bool has_shuffled_label(const char *text)
{
    enum { WITHIN_BYTES = 400 };
    for (const char *start = text; (start = strchr(start, '\t')); start = strchrnul(start, '\n')) {
        const char *wanted = "Aeragesize(kbytes):";
        for (const char *c = start; *c && *c != '\n' && *wanted && c < start + WITHIN_BYTES; c++)
            wanted += *c == *wanted;
        if (!*wanted)
            return true;
    }
    return false;
}

bool import_is_gnu_time(const struct import_file *file)
{
    return strcasestr(file->text, fields[COMMAND].label) || has_shuffled_label(file->text);
}

/* The rank in "3: " of srun, "[3] " of MPICH or "[1,3]<stderr>:" of Open MPI, or -1. */
static long rank_of(const char *line)
{
    line += strspn(line, " ");
    size_t digits = strspn(line, DIGITS);
    if (digits && digits < 9 && line[digits] == ':' && !isdigit((unsigned char)line[digits + 1]))
        return strtol(line, NULL, 10);
    const char *end = *line == '[' ? line + 1 + strspn(line + 1, DIGITS ",") : line, *start = end;
    while (start > line && isdigit((unsigned char)start[-1]))
        start--;
    return *end == ']' && start < end && end - start < 9 ? strtol(start, NULL, 10) : -1;
}

static bool has_rank_labels(const char *text)
{
    const char *line = strcasestr(text, fields[USER_TIME].label);
    while (line && line > text && line[-1] != '\n')
        line--;
    return line && rank_of(line) >= 0;
}

/* The record that is open, or was last, is spoilt; and so are those since one in which the first
 * bytes of the intruder may have hidden. */
static void mark_tangle(struct stream *stream, size_t line)
{
    size_t last = stream->records.count ? array_last(&stream->records)->first_line : line;
    if (!stream->tangle_from)
        stream->tangle_from = stream->doubt_from ? stream->doubt_from : last;
    stream->tangle_to = line;
}

/* A field's line has one tab and then its label. More is harmless, unless a tangle follows. */
static bool has_extra_text(const char *line, const char *label)
{
    return line + strspn(line, " 	") < label || strchr(line, '	') != strrchr(line, '	');
}

static void start_record(struct import_file *file, struct stream *stream, char *command,
                         size_t line)
{
    AUTO_TEXTS text_array words = {0};
    command += strspn(command, " \t\"");
    if (text_ends_with(command, "\""))
        command[strlen(command) - 1] = '\0';
    text_split(command, ' ', &words);
    AUTO_FREE char *role = role_of_command(&words, "unnamed");
    json_t *summary = import_file_add_run(file, role, import_file_date_in_name(file));
    json_set_number(summary, "signal", stream->signal);
    import_run_tag(summary, "rank", stream->rank);
    *array_push(&stream->records) = (struct record){summary, line, SIZE_MAX};
    stream->signal = NAN;
    stream->is_open = true;
}

static bool read_value(json_t *summary, size_t field, char *text)
{
    double value, scale = fields[field].scale;
    text = text_trim(text);
    if (!scale && field != EXIT_STATUS)
        return !strchr(text, '\t');
    bool is_time = scale && metric_table[fields[field].metric].unit == UNIT_SECONDS;
    if (!quantity_parse_clock(text, &value) || value > 1e15 ||
        (!is_time && text[strspn(text, DIGITS)]))
        return false;
    if (field == EXIT_STATUS)
        json_set_number(summary, "exit_status", value);
    else
        summary_set_metric(summary, fields[field].metric, value * scale);
    return true;
}

static void read_line(struct import_file *file, struct stream *stream, char *line, size_t number)
{
    char *value = NULL, *signal = strstr(line, SIGNAL_LABEL);
    size_t field = find_field(line, &value);
    if (signal)
        stream->signal = strtod(signal + strlen(SIGNAL_LABEL), NULL);
    if (field == NO_FIELD) {
        if (has_shuffled_label(line) || (signal && stream->is_open))
            mark_tangle(stream, number);
        stream->saw_other_text |= *text_trim(line) != '\0';
        return;
    }
    if (!stream->doubt_from && has_extra_text(line, value - strlen(fields[field].label)))
        stream->doubt_from = stream->is_open ? array_last(&stream->records)->first_line : number;
    if (field == COMMAND) {
        if (stream->is_open)
            mark_tangle(stream, number);
        start_record(file, stream, text_trim(value), number);
    } else if (!stream->is_open) {
        /* Schedulers print an exit status too. */
        if (field != EXIT_STATUS || stream->tangle_from)
            mark_tangle(stream, number);
    } else {
        struct record *record = array_last(&stream->records);
        /* Lines may have been deleted, but other text in their place is what became of them. */
        bool in_order =
            field == stream->next_field || (field > stream->next_field && !stream->saw_other_text);
        if (!read_value(record->summary, field, value) || !in_order)
            mark_tangle(stream, number);
        if (field == EXIT_STATUS) {
            import_run_add_cpu(record->summary);
            record->last_line = number;
            stream->is_open = false;
        }
    }
    stream->next_field = field + 1;
    stream->saw_other_text = false;
}

/* Within a tangle, even a record that looks whole may have the head of one rank and the tail of
 * another. Before it and after it, no other rank was writing. */
static struct error *settle(struct import_file *file, struct stream *stream, struct map *spoilt)
{
    if (stream->is_open && !stream->tangle_from)
        return error_format("line %zu: this record of time -v is cut short before its exit status",
                            array_last(&stream->records)->first_line);
    if (stream->is_open && array_last(&stream->records)->first_line > stream->tangle_to)
        stream->tangle_to = array_last(&stream->records)->first_line;
    array_each (record, &stream->records)
        if (record->first_line <= stream->tangle_to && record->last_line >= stream->tangle_from)
            map_set_number(spoilt, (uintptr_t)record->summary, 1);
    if (stream->tangle_from)
        import_file_warn(file, "interleaved",
                         "left out the runs of lines %zu to %zu, where " TANGLED "; " ADVICE,
                         stream->tangle_from, stream->tangle_to);
    return NULL;
}

struct error *import_gnu_time(struct import_file *file)
{
    ARRAY(struct stream) streams = {0};
    struct map places = {0}, spoilt = {0};
    AUTO_JSON json_t *found = json_array();
    struct import_file log = *file;
    log.runs = found;
    bool is_labelled = has_rank_labels(file->text);
    size_t number = 1, tangle = 0, kept = 0, i;
    for (char *rest = file->text, *line; (line = strsep(&rest, "\n")); number++) {
        long rank = is_labelled ? rank_of(line) : -1;
        uint64_t key = (uint64_t)(rank + 2);
        if (!map_number(&places, key)) {
            *array_push(&streams) =
                (struct stream){rank < 0 ? text_copy("") : text_format("%ld", rank), .signal = NAN};
            map_set_number(&places, key, streams.count);
        }
        read_line(&log, &streams.items[map_number(&places, key) - 1], line, number);
    }
    struct error *error = NULL;
    array_each (stream, &streams) {
        error = error ? error : settle(file, stream, &spoilt);
        tangle = tangle ? tangle : stream->tangle_from;
        free(stream->rank);
        array_free(&stream->records);
    }
    json_t *summary;
    json_array_foreach (found, i, summary)
        if (!map_number(&spoilt, (uintptr_t)summary))
            kept += json_array_append(file->runs, summary) == 0;
    array_free(&streams);
    map_deinit(&places);
    map_deinit(&spoilt);
    if (!error && tangle && !kept)
        return error_format("line %zu: " TANGLED "; " ADVICE, tangle);
    return error;
}
