#include "writer/anonymous.h"

#include <ctype.h>
#include <pwd.h>
#include <unistd.h>

#include "proc/activity.h"
#include "proc/base/buffer.h"
#include "proc/base/text.h"
#include "proc/stack_gap.h"
#include "writer/parse/role.h"

#define WORD_ENDS " =,'\"(<"

static void learn(struct anonymiser *anonymiser, const char *word, const char *endings)
{
    if (word && strcspn(word, endings) > 1)
        *array_push(&anonymiser->words) = text_slice(word, strcspn(word, endings));
}

char *anonymous_text(const struct anonymiser *anonymiser, const char *text)
{
    struct buffer out = {0};
    for (const char *c = text; *c;) {
        bool starts_word = c == text || !isalnum((unsigned char)c[-1]);
        const char *after = NULL;
        /* Of any word with a slash, such as ../in, host:/data or file:///in, only the end stays. */
        const char *slash =
            c == text || strchr(WORD_ENDS, c[-1]) ? memrchr(c, '/', strcspn(c, WORD_ENDS)) : NULL;
        if (slash) {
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

char *anonymous_role(const struct anonymiser *anonymiser, const char *role)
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

static void rewrite(const struct anonymiser *anonymiser, json_t *object, const char *key,
                    char *(*how)(const struct anonymiser *, const char *))
{
    AUTO_FREE char *text = how(anonymiser, json_text_at(object, key));
    json_set_text(object, key, text);
}

void anonymiser_init(struct anonymiser *anonymiser, json_t *summary)
{
    const struct passwd *user = getpwuid(getuid());
    const char *home = strstr(json_text_at(summary, "directory"), "/home/"), *key;
    *anonymiser = (struct anonymiser){0};
    learn(anonymiser, json_text_at(summary, "host"), "");
    learn(anonymiser, json_text_at(summary, "host"), ".");
    learn(anonymiser, user && user->pw_uid ? user->pw_name : NULL, "");
    learn(anonymiser, home ? home + strlen("/home/") : NULL, "/");

    AUTO_TEXTS text_array words = {0};
    size_t i;
    json_t *item;
    json_array_foreach (json_object_get(summary, "command"), i, item)
        *array_push(&words) = text_copy(json_as_text(item));
    AUTO_FREE char *role = role_of_command(&words, "");
    rewrite(anonymiser, summary, "name",
            text_equal(role, json_text_at(summary, "name")) ? anonymous_role : anonymous_text);
    static const char *const removed[] = {"command",     "host",          "directory",
                                          "environment", "imported_from", "destination"};
    json_object_del(json_object_get(summary, "tags"), "node");
    for (i = 0; i < COUNT_OF(removed); i++)
        json_object_del(summary, removed[i]);
    json_object_foreach (json_object_get(summary, "tags"), key, item)
        rewrite(anonymiser, json_object_get(summary, "tags"), key, anonymous_text);
    json_array_foreach (json_object_get(summary, "roles"), i, item)
        rewrite(anonymiser, item, "role", anonymous_role);
    static const char *const leaders[] = {"hot", "hot_python"};
    for (size_t list = 0; list < COUNT_OF(leaders); list++)
        json_array_foreach (json_object_get(summary, leaders[list]), i, item)
            if (*json_text_at(item, "module") == '<')
                rewrite(anonymiser, item, "module", anonymous_text);
    /* A message may name any process or file. */
    json_array_foreach (json_object_get(summary, "warnings"), i, item) {
        AUTO_FREE char *message =
            text_format("%s (its details are left out)", json_text_at(item, "code"));
        json_set_text(item, "message", message);
    }
}

void anonymiser_deinit(struct anonymiser *anonymiser)
{
    text_array_free(&anonymiser->words);
}

static char *anonymous_cell(struct anonymous_scan *scan, enum table_id table, size_t column,
                            const union cell *row)
{
    const char *text = row[column].text;
    if (table == TABLE_PROCESSES)
        return anonymous_role(scan->anonymiser,
                              row[column == PROCESS_COMMAND ? PROCESS_ROLE : column].text);
    if (table == TABLE_FILES)
        return text_format("file %zu", scan->rows + 1);
    if (table != TABLE_FRAMES)
        return anonymous_text(scan->anonymiser, text);
    /* Code that Python compiled from a string has any name, in angle brackets. */
    if (column != FRAME_FUNCTION && *row[FRAME_MODULE].text == '<')
        return anonymous_text(scan->anonymiser, row[FRAME_MODULE].text);
    if (column == FRAME_FILE)
        return text_copy(row[FRAME_KIND].number == FRAME_PYTHON ? row[FRAME_MODULE].text
                                                                : text_basename(text));
    if (column == FRAME_GAP_ROLE)
        return text_copy("");
    long gap = row_number(row[FRAME_GAP], GAP_COUNT);
    if (column == FRAME_FUNCTION && gap > GAP_NONE)
        return stack_gap_remark((enum stack_gap)gap, NULL);
    return text_copy(text);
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
