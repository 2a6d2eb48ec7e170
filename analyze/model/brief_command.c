#include "analyze/model/brief_command.h"

#include "proc/base/buffer.h"
#include "proc/base/text.h"

enum worth { WORTH_OPTION, WORTH_VALUE, WORTH_OPERAND, WORTH_FILE };

static void split_words(const char *command, text_array *words)
{
    const char *start = command;
    bool quoted = false;
    for (const char *c = command;; c++) {
        if (*c == '\'')
            quoted = !quoted;
        else if (*c == '\\' && !quoted && c[1])
            c++;
        if (*c && (*c != ' ' || quoted))
            continue;
        *array_push(words) = text_slice(start, (size_t)(c - start));
        if (!*c)
            return;
        start = c + 1;
    }
}

static enum worth worth_of(const char *word, const char *before)
{
    if (*word == '-')
        return WORTH_OPTION;
    if (text_in_list(
            before,
            "-o -I -L -D -x -imultiarch -MD -MMD -MF -MT -MQ -include -isystem -plugin -dumpbase "
            "-dumpbase-ext -dumpdir -dynamic-linker"))
        return WORTH_VALUE;
    return strchr(text_basename(word), '.') ? WORTH_FILE : WORTH_OPERAND;
}

static char *join(const text_array *words, const bool *kept)
{
    AUTO_BUFFER struct buffer line = {0};
    buffer_add_text(&line, strchr(words->items[0], '\'') ? words->items[0]
                                                         : text_basename(words->items[0]));
    for (size_t i = 1; i < words->count; i++)
        if (kept[i] || kept[i - 1])
            buffer_format(&line, " %s", kept[i] ? words->items[i] : "...");
    return text_copy(buffer_text(&line));
}

/* A long path loses its first folders. */
static void shorten_path(char **word, size_t width)
{
    size_t length = strlen(*word);
    if (length <= width || strchr(*word, '\'') || !strchr(*word, '/'))
        return;
    const char *tail = strchr(*word + length - width, '/');
    char *shorter = text_format("...%s", tail ? tail : strrchr(*word, '/'));
    free(*word);
    *word = shorter;
}

static bool fits(const text_array *words, const bool *kept, size_t width)
{
    AUTO_FREE char *line = join(words, kept);
    return strlen(line) <= width;
}

/* Keeps the first words of that worth, as far as they fit. Returns whether any did. */
static bool keep_words(text_array *words, bool *kept, enum worth worth, size_t width)
{
    bool any = false;
    for (size_t i = 1; i < words->count; i++) {
        if (worth_of(words->items[i], words->items[i - 1]) != worth)
            continue;
        shorten_path(&words->items[i], width * 2 / 3);
        kept[i] = true;
        kept[i] = fits(words, kept, width);
        if (!kept[i])
            break;
        any = true;
    }
    return any;
}

char *command_in_brief(const char *command, size_t width)
{
    if (strlen(command) <= width)
        return text_copy(command);
    AUTO_TEXTS text_array words = {0};
    split_words(command, &words);
    AUTO_FREE bool *kept = allocate(words.count, sizeof *kept);
    kept[0] = true;
    /* Beside a file, a bare word is most likely an option's value. */
    if (keep_words(&words, kept, WORTH_FILE, width) ||
        keep_words(&words, kept, WORTH_OPERAND, width))
        return join(&words, kept);
    size_t length = width - strlen("...");
    while (length && ((unsigned char)command[length] & 0xc0) == 0x80) /* within a character */
        length--;
    return text_format("%.*s...", (int)length, command);
}
