#include "analyze/tables/origin.h"

#include <math.h>

#include "analyze/tables/versions.h"
#include "proc/base/escape.h"
#include "proc/base/text.h"
#include "writer/parse/role.h"

#define NOTABLE_SHARE 0.01

static const char *text_or(const json_t *summary, const char *key, const char *otherwise)
{
    return *json_text_at(summary, key) ? json_text_at(summary, key) : otherwise;
}

static void add_if_known(const json_t *summary, const char *label, const char *key,
                         struct answer *answer)
{
    if (*json_text_at(summary, key))
        answer_field(answer, label, "%s", json_text_at(summary, key));
}

/* As a shell would need it, so the lines of a script stay lines. */
static void add_word(const char *word, struct buffer *out)
{
    if (!strchr(word, '\n')) {
        escape_shell(out, word);
        return;
    }
    buffer_add_char(out, '\'');
    for (const char *c = word; *c; c++)
        *c == '\'' ? buffer_add_text(out, "'\\''") : buffer_add_char(out, *c);
    buffer_add_char(out, '\'');
}

static void add_command(const struct recording *recording, struct answer *answer)
{
    const json_t *summary = recording->anonymous ? recording->private_summary : recording->summary;
    AUTO_TEXTS text_array words = {0};
    AUTO_BUFFER struct buffer command = {0};
    size_t i;
    const json_t *word;
    json_array_foreach (json_object_get(summary, "command"), i, word) {
        *array_push(&words) = text_copy(json_as_text(word));
        buffer_add_text(&command, i ? " " : "");
        add_word(json_as_text(word), &command);
    }
    if (!words.count) {
        answer_field(answer, "Command", "unknown");
    } else if (recording->anonymous) {
        AUTO_FREE char *role = role_of_command(&words, "unknown");
        AUTO_FREE char *program = anonymous_program(&recording->anonymiser, role);
        answer_field(answer, "Command", "%s (arguments left out)", program);
    } else {
        answer_field(answer, "Command", "%s", command.data);
    }
}

static void add_machine(const json_t *summary, struct answer *answer)
{
    double cores = summary_number(summary, "allocation", "machine_cores");
    double memory_bytes = summary_number(summary, "allocation", "machine_memory_bytes");
    AUTO_BUFFER struct buffer text = {0};
    buffer_add_text(&text, text_or(summary, "cpu_model", "processor unknown"));
    if (!isnan(cores))
        buffer_format(&text, ", %s core%s", plain_number(cores).text, text_plural(cores));
    if (!isnan(memory_bytes))
        buffer_format(&text, ", %s", human_bytes(memory_bytes).text);
    answer_field(answer, "Machine", "%s", text.data);
    cores = summary_number(summary, "allocation", "cores");
    if (!isnan(cores))
        answer_field(answer, "Allotted", "%s core%s, %s", plain_number(cores).text,
                     text_plural(cores),
                     human_bytes(summary_number(summary, "allocation", "memory_bytes")).text);
}

static void add_system(const json_t *summary, struct answer *answer)
{
    AUTO_BUFFER struct buffer text = {0};
    if (*json_text_at(summary, "distribution"))
        buffer_format(&text, "%s, ", json_text_at(summary, "distribution"));
    buffer_format(&text, "kernel %s", text_or(summary, "kernel", "unknown"));
    if (*json_text_at(summary, "architecture"))
        buffer_format(&text, ", %s", json_text_at(summary, "architecture"));
    answer_field(answer, "System", "%s", text.data);
}

struct traffic {
    ARRAY(json_t *) rows_by_file; /* NULL for a pipe or socket */
    json_t *rows_by_type;
    double bytes;
};

static void add_traffic(void *context, enum table_id table, const union cell *row)
{
    struct traffic *traffic = context;
    if (table == TABLE_FILES) {
        const char *type = *row[FILE_SYSTEM].text ? row[FILE_SYSTEM].text : "unknown";
        json_t *sum = text_in_list(row[FILE_PATH].text, FILE_STREAMS)
                          ? NULL
                          : json_section(traffic->rows_by_type, type);
        if (sum)
            json_set_text(sum, "type", type);
        *array_push(&traffic->rows_by_file) = sum;
        return;
    }
    long file = row_number(row[FILE_SAMPLE_FILE], traffic->rows_by_file.count);
    json_t *sum = file == NO_ROW ? NULL : traffic->rows_by_file.items[file];
    double bytes = row[FILE_READ_BYTES].number + row[FILE_WRITE_BYTES].number;
    if (!sum || !(bytes > 0))
        return;
    json_set_number(sum, "bytes", known_sum(json_number_at(sum, "bytes"), bytes));
    traffic->bytes += bytes;
}

static void describe_traffic(const struct traffic *traffic, struct buffer *out)
{
    AUTO_JSON json_t *rows = json_array();
    const char *type;
    json_t *row;
    json_object_foreach (traffic->rows_by_type, type, row)
        if (json_number_at(row, "bytes") >= NOTABLE_SHARE * traffic->bytes)
            json_array_append(rows, row);
    if (json_array_size(rows) == 1 &&
        text_equal(json_text_at(json_array_get(rows, 0), "type"), "unknown"))
        return;
    rows_sort(rows, "bytes");
    size_t i;
    json_array_foreach (rows, i, row)
        buffer_format(out, "%s %s on %s", i ? "," : "; files read and written:",
                      human_bytes(json_number_at(row, "bytes")).text, json_text_at(row, "type"));
}

/* The types were looked up in runprof's own mounts, and a container has others. */
static bool used_container(const struct run *run)
{
    size_t i;
    const json_t *entry;
    json_array_foreach (json_object_get(run->summary, "software"), i, entry)
        if (json_is_true(json_object_get(entry, "in_container")))
            return true;
    return false;
}

static struct error *add_file_systems(const struct run *run, struct answer *answer)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *type = json_text_at(run->summary, "file_system");
    if (*type)
        buffer_format(&text, "%s for the working directory", type);
    else
        buffer_add_text(&text, "unknown");
    struct traffic traffic = {.rows_by_type = json_object()};
    struct error *error =
        recording_scan(&run->recording, TABLE_FILES, ALL_COLUMNS, add_traffic, &traffic);
    if (!error)
        error =
            recording_scan(&run->recording, TABLE_FILE_SAMPLES, ALL_COLUMNS, add_traffic, &traffic);
    if (!used_container(run))
        describe_traffic(&traffic, &text);
    answer_field(answer, "File system", "%s", text.data);
    array_free(&traffic.rows_by_file);
    json_decref(traffic.rows_by_type);
    return error;
}

static void add_settings(const json_t *summary, const char *label, const char *section,
                         struct answer *answer)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *key;
    const json_t *value;
    json_object_foreach (json_object_get(summary, section), key, value)
        buffer_format(&text, "%s%s=%s", text.length ? ", " : "", key, json_as_text(value));
    if (text.length)
        answer_field(answer, label, "%s", text.data);
}

static void add_recorder(const json_t *summary, struct answer *answer)
{
    const json_t *recorder = json_object_get(summary, "recorder");
    double hz = summary_number(summary, "stacks", "hz");
    AUTO_BUFFER struct buffer text = {0};
    buffer_add_text(&text, json_text_at(summary, "id"));
    if (*json_text_at(recorder, "version"))
        buffer_format(&text, ", recorded by runprof %s", json_text_at(recorder, "version"));
    if (!isnan(hz))
        buffer_format(&text, ", with stacks at %s Hz", plain_number(hz).text);
    answer_field(answer, "Run", "%s", buffer_text(&text));
}

struct error *origin_add(const struct run *run, struct answer *answer)
{
    const json_t *summary = run->summary;
    add_command(&run->recording, answer);
    versions_add(run, answer);
    add_if_known(summary, "Directory", "directory", answer);
    if (*json_text_at(summary, "commit"))
        answer_field(answer, "Commit", "%s, in the working directory",
                     json_text_at(summary, "commit"));
    add_settings(summary, "Variables", "environment", answer);
    add_settings(summary, "Tags", "tags", answer);
    add_if_known(summary, "Host", "host", answer);
    add_machine(summary, answer);
    add_system(summary, answer);
    TRY(add_file_systems(run, answer));
    add_if_known(summary, "Started", "started", answer);
    add_recorder(summary, answer);
    return NULL;
}
