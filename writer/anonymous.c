#include "writer/anonymous.h"

#include <ctype.h>
#include <fnmatch.h>
#include <pwd.h>
#include <unistd.h>

#include "proc/activity.h"
#include "proc/base/buffer.h"
#include "proc/base/text.h"
#include "proc/generated_modules.h"
#include "proc/stack_gap.h"
#include "proc/task_frame.h"
#include "writer/parse/role.h"

#define WORD_ENDS " =,'\"(<"

static void learn(struct anonymiser *anonymiser, const char *word, const char *endings)
{
    if (word && strcspn(word, endings) > 1)
        *array_push(&anonymiser->words) = text_slice(word, strcspn(word, endings));
}

static char *hide(const struct anonymiser *anonymiser, const char *text, bool hides_folders)
{
    struct buffer out = {0};
    for (const char *c = text; *c;) {
        bool starts_word = c == text || !isalnum((unsigned char)c[-1]);
        const char *after = NULL;
        /* Of any word with a slash, such as ../in, host:/data or file:///in, only the end stays. */
        const char *slash =
            c == text || strchr(WORD_ENDS, c[-1]) ? memrchr(c, '/', strcspn(c, WORD_ENDS)) : NULL;
        if (slash && hides_folders) {
            c = slash + 1;
            continue;
        }
        array_each (word, &anonymiser->words)
            if (!after && starts_word && text_after(c, *word) &&
                !isalnum((unsigned char)c[strlen(*word)]))
                after = c + strlen(*word);
        after ? buffer_add_text(&out, "anonymous") : buffer_add_char(&out, *c);
        c = after ? after : c + 1;
    }
    return buffer_take(&out);
}

char *anonymous_text(const struct anonymiser *anonymiser, const char *text)
{
    return hide(anonymiser, text, true);
}

/* For text whose slashes are not a path's, as in GNU/Linux. */
static char *anonymous_words(const struct anonymiser *anonymiser, const char *text)
{
    return hide(anonymiser, text, false);
}

char *anonymous_program(const struct anonymiser *anonymiser, const char *role)
{
    /* A process may have put anything in its title. */
    size_t length = strcspn(role, " [(:=");
    length = memchr(role, '@', length) ? 0 : length;
    if (text_after(role + length, " -m "))
        length += strlen(" -m ") + strcspn(role + length + strlen(" -m "), " ");
    else if (text_in_list(role + length + (role[length] != '\0'), "-c -e -E -p -s"))
        length = strlen(role);
    AUTO_FREE char *program = length ? text_slice(role, length) : text_copy("anonymous");
    return anonymous_text(anonymiser, program);
}

void anonymiser_learn_role(struct anonymiser *anonymiser, const char *role)
{
    if (names_intern(&anonymiser->roles, role) < anonymiser->numbered.count)
        return;
    AUTO_FREE char *program = anonymous_program(anonymiser, role);
    size_t index = names_intern(&anonymiser->programs, program);
    array_extend(&anonymiser->role_counts, index + 1);
    *array_push(&anonymiser->numbered) =
        (struct numbered_role){index, ++anonymiser->role_counts.items[index]};
}

/* The roles of one program get numbers, so that they neither merge nor look alike. */
static char *anonymous_role(const struct anonymiser *anonymiser, const char *role)
{
    size_t index;
    if (!names_find(&anonymiser->roles, role, &index))
        return *role ? anonymous_program(anonymiser, role) : text_copy("");
    struct numbered_role numbered = anonymiser->numbered.items[index];
    const char *program = anonymiser->programs.texts.items[numbered.program];
    if (anonymiser->role_counts.items[numbered.program] == 1)
        return text_copy(program);
    return text_format("%s (role %zu)", program, numbered.number);
}

typedef char *text_filter(const struct anonymiser *anonymiser, const char *text);

static char *unchanged(const struct anonymiser *anonymiser, const char *text)
{
    (void)anonymiser;
    return text_copy(text);
}

/* Code that Python compiled from a string has any name, in angle brackets. */
static char *anonymous_module(const struct anonymiser *anonymiser, const char *module)
{
    return *module == '<' ? anonymous_text(anonymiser, module) : text_copy(module);
}

/* What is copied of a summary, besides the numbers and truth values at its top. A section gives its
 * own numbers and truth values, and only the texts that are listed. The items of a list have the
 * list's path, and * stands for any key. */
static const struct allowed_field {
    const char *path;
    text_filter *filter; /* NULL for a section */
} allowed_fields[] = {
    {"id", unchanged},
    {"name", anonymous_text},
    {"started", unchanged},
    {"commit", unchanged},
    {"kernel", anonymous_text},
    {"cpu_model", unchanged},
    {"architecture", unchanged},
    {"distribution", anonymous_words},
    {"file_system", anonymous_text},
    {"software"},
    {"software.kind", unchanged},
    {"software.name", anonymous_text},
    {"software.package", anonymous_text},
    {"software.version", anonymous_text},
    {"software.version_source", unchanged},
    {"software.build_id", unchanged},
    {"parameters", anonymous_text},
    {"tags"},
    {"tags.*", anonymous_text},
    {"metrics"},
    {"better"},
    {"better.*", unchanged},
    {"allocation"},
    {"allocation.cores_source", anonymous_text},
    {"allocation.memory_source", anonymous_text},
    {"sampling"},
    {"sampling.pss_source", unchanged},
    {"sampling.children_source", unchanged},
    {"recorder"},
    {"recorder.version", unchanged},
    {"peak"},
    {"peak.holders"},
    {"peak.holders.role", anonymous_role},
    {"cgroup"},
    {"cgroup.owner", unchanged},
    {"cgroup.peak_source", unchanged},
    {"cgroup.highest_sample"},
    {"cgroup.pressure"},
    {"last_sample"},
    {"node_traffic*"},
    {"own_network"},
    {"out_of_memory"},
    {"out_of_memory.kills"},
    {"out_of_memory.kills.role", anonymous_role},
    {"out_of_memory.kills.evidence", unchanged},
    {"gpu"},
    {"gpu.state", unchanged},
    {"gpu.reason", unchanged},
    {"gpus"},
    {"gpus.name", unchanged},
    {"gpus.covers", unchanged},
    {"gpus.reason", unchanged},
    {"gpus.device"},
    {"gpus.processes"},
    {"gpus.processes.role", anonymous_role},
    {"allocation.gpus_source", unchanged},
    {"stacks"},
    {"timers"},
    {"timers.label", anonymous_text},
    {"roles"},
    {"roles.role", anonymous_role},
    {"hot"},
    {"hot.function", unchanged},
    {"hot.qualified_name", unchanged},
    {"hot.module", anonymous_module},
    {"hot_python"},
    {"hot_python.function", unchanged},
    {"hot_python.qualified_name", unchanged},
    {"hot_python.module", anonymous_module},
    {"hot_own"},
    {"hot_own.function", unchanged},
    {"hot_own.qualified_name", unchanged},
    {"hot_own.module", anonymous_module},
    {"hot_own.call", unchanged},
    {"hot_own.innermost", unchanged},
    {"hot_own_lines"},
    {"hot_own_lines.function", unchanged},
    {"hot_own_lines.qualified_name", unchanged},
    {"hot_own_lines.module", anonymous_module},
    {"hot_own_lines.file", anonymous_module},
    {"hot_own_lines.call", unchanged},
    {"hot_own_lines.innermost", unchanged},
    {"held_by"},
    {"held_by.function", unchanged},
    {"held_by.qualified_name", unchanged},
    {"held_by.module", anonymous_module},
    {"held_by.file", anonymous_module},
    {"warnings"},
    {"warnings.code", unchanged},
};

static const struct allowed_field *find_allowed(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(allowed_fields); i++)
        if (fnmatch(allowed_fields[i].path, path, 0) == 0)
            return &allowed_fields[i];
    return NULL;
}

static json_t *copy_allowed(const struct anonymiser *anonymiser, const char *path, json_t *value);

/* `prefix` is the section's path and a dot, or empty for the summary itself. */
static json_t *copy_section(const struct anonymiser *anonymiser, const char *prefix,
                            json_t *section)
{
    json_t *copy = json_object(), *member;
    const char *key;
    json_object_foreach (section, key, member) {
        AUTO_FREE char *path = text_format("%s%s", prefix, key);
        json_t *allowed = copy_allowed(anonymiser, path, member);
        if (allowed)
            json_object_set_new(copy, key, allowed);
    }
    return copy;
}

/* NULL if nothing of the value is allowed. */
static json_t *copy_allowed(const struct anonymiser *anonymiser, const char *path, json_t *value)
{
    if (json_is_number(value) || json_is_boolean(value) || json_is_null(value))
        return json_incref(value);
    const struct allowed_field *field = find_allowed(path);
    if (!field)
        return NULL;
    if (json_is_object(value)) {
        AUTO_FREE char *prefix = text_format("%s.", path);
        return copy_section(anonymiser, prefix, value);
    }
    if (json_is_string(value)) {
        AUTO_FREE char *text =
            field->filter ? field->filter(anonymiser, json_as_text(value)) : NULL;
        return text ? json_from_text(text) : NULL;
    }
    json_t *list = json_array(), *item;
    size_t i;
    json_array_foreach (value, i, item) {
        json_t *allowed = copy_allowed(anonymiser, path, item);
        if (allowed)
            json_array_append_new(list, allowed);
    }
    return list;
}

/* A run that the user did not name is called by its role, which may hold an argument. */
static bool is_named_by_role(const json_t *summary)
{
    AUTO_TEXTS text_array words = {0};
    size_t i;
    const json_t *word;
    json_array_foreach (json_object_get(summary, "command"), i, word)
        *array_push(&words) = text_copy(json_as_text(word));
    AUTO_FREE char *role = role_of_command(&words, "");
    return text_equal(role, json_text_at(summary, "name"));
}

json_t *anonymous_summary(const struct anonymiser *anonymiser, json_t *summary)
{
    json_t *copy = copy_section(anonymiser, "", summary), *warning;
    if (is_named_by_role(summary)) {
        AUTO_FREE char *name = anonymous_program(anonymiser, json_text_at(summary, "name"));
        json_set_text(copy, "name", name);
    }
    json_object_del(json_object_get(copy, "tags"), "node");
    size_t i;
    json_array_foreach (json_object_get(copy, "warnings"), i, warning) {
        AUTO_FREE char *message =
            text_format("%s (its details are left out)", json_text_at(warning, "code"));
        json_set_text(warning, "message", message);
    }
    return copy;
}

void anonymiser_init(struct anonymiser *anonymiser, const json_t *summary)
{
    const struct passwd *user = getpwuid(getuid());
    const char *home = strstr(json_text_at(summary, "directory"), "/home/");
    *anonymiser = (struct anonymiser){0};
    learn(anonymiser, json_text_at(summary, "host"), "");
    learn(anonymiser, json_text_at(summary, "host"), ".");
    learn(anonymiser, user && user->pw_uid ? user->pw_name : NULL, "");
    learn(anonymiser, home ? home + strlen("/home/") : NULL, "/");
}

void anonymiser_deinit(struct anonymiser *anonymiser)
{
    text_array_free(&anonymiser->words);
    names_deinit(&anonymiser->roles);
    names_deinit(&anonymiser->programs);
    array_free(&anonymiser->numbered);
    array_free(&anonymiser->role_counts);
}

/* The columns of text that are copied. Any other gets a stand-in, or is left empty. */
static const struct {
    enum table_id table;
    size_t column, from_column;
    text_filter *filter;
} allowed_columns[] = {
    {TABLE_PROCESSES, PROCESS_NAME, PROCESS_NAME, anonymous_program},
    {TABLE_PROCESSES, PROCESS_ROLE, PROCESS_ROLE, anonymous_role},
    {TABLE_PROCESSES, PROCESS_COMMAND, PROCESS_ROLE, anonymous_role},
    {TABLE_THREADS, THREAD_NAME, THREAD_NAME, anonymous_text},
    {TABLE_FRAMES, FRAME_FUNCTION, FRAME_FUNCTION, unchanged},
    {TABLE_METHODS, METHOD_QUALIFIED_NAME, METHOD_QUALIFIED_NAME, unchanged},
    {TABLE_FRAMES, FRAME_MODULE, FRAME_MODULE, anonymous_module},
    {TABLE_FILES, FILE_SYSTEM, FILE_SYSTEM, anonymous_text},
    {TABLE_PEERS, PEER_ROLE, PEER_ROLE, anonymous_role},
    {TABLE_LABELS, LABEL_NAME, LABEL_NAME, anonymous_text},
    {TABLE_SERIES, SERIES_SOURCE, SERIES_SOURCE, unchanged},
    {TABLE_SERIES, SERIES_NAME, SERIES_NAME, unchanged},
    {TABLE_SERIES, SERIES_UNIT, SERIES_UNIT, unchanged},
    {TABLE_SERIES, SERIES_HELP, SERIES_HELP, unchanged},
    {TABLE_SERIES, SERIES_TITLE, SERIES_TITLE, unchanged},
};

/* A runtime's name for generated code may hold the path of its source. */
static char *without_folders(const char *label)
{
    const char *first = strchr(label, '/');
    if (!first)
        return text_copy(label);
    while (first > label && !strchr(" :(", first[-1]))
        first--;
    return text_format("%.*s%s", (int)(first - label), label, strrchr(label, '/') + 1);
}

/* Text made up in place of the cell's, or NULL if it needs none. */
static char *stand_in(const struct anonymous_scan *scan, enum table_id table, size_t column,
                      const union cell *row)
{
    if (table == TABLE_FILES && column == FILE_PATH)
        return text_in_list(row[FILE_PATH].text, FILE_STREAMS " " FILE_OTHERS)
                   ? text_copy(row[FILE_PATH].text)
                   : text_format("file %zu", scan->rows + 1);
    if (table == TABLE_PEERS && column == PEER_ADDRESS && *row[column].text)
        return text_format("address %zu", scan->rows + 1);
    if (table == TABLE_SERIES && column == SERIES_INSTANCE && *row[column].text)
        return text_format("instance %zu", scan->rows + 1);
    if (table != TABLE_FRAMES)
        return NULL;
    const char *module = row[FRAME_MODULE].text;
    if (column == FRAME_FILE && (row[FRAME_KIND].number == FRAME_PYTHON || *module == '<'))
        return anonymous_module(scan->anonymiser, module);
    if (column == FRAME_FILE)
        return text_copy(text_basename(row[FRAME_FILE].text));
    if (column == FRAME_FUNCTION && text_equal(module, GENERATED_MODULE))
        return without_folders(row[FRAME_FUNCTION].text);
    long gap = row_number(row[FRAME_GAP], GAP_COUNT);
    if (column == FRAME_FUNCTION && gap > GAP_NONE)
        return stack_gap_remark((enum stack_gap)gap, NULL);
    if (column == FRAME_FUNCTION && text_after(row[column].text, TASK_FRAME_OPENING))
        return anonymous_text(scan->anonymiser, row[column].text);
    return NULL;
}

static char *anonymous_cell(const struct anonymous_scan *scan, enum table_id table, size_t column,
                            const union cell *row)
{
    char *made_up = stand_in(scan, table, column, row);
    if (made_up)
        return made_up;
    for (size_t i = 0; i < COUNT_OF(allowed_columns); i++)
        if (allowed_columns[i].table == table && allowed_columns[i].column == column)
            return allowed_columns[i].filter(scan->anonymiser,
                                             row[allowed_columns[i].from_column].text);
    return text_copy("");
}

void anonymous_visit(void *context, enum table_id table, const union cell *row)
{
    struct anonymous_scan *scan = context;
    union cell copy[COLUMN_LIMIT];
    AUTO_TEXTS text_array texts = {0};
    for (size_t i = 0; i < schema_width(table); i++) {
        copy[i] = row[i];
        if (schema_column(table, i).type == COLUMN_TEXT)
            copy[i].text = *array_push(&texts) = anonymous_cell(scan, table, i, row);
    }
    scan->rows++;
    scan->visit(scan->context, table, copy);
}
