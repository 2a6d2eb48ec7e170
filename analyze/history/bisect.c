#include "analyze/history/bisect.h"

#include "proc/base/escape.h"
#include "proc/base/text.h"

enum { HASH_LENGTH = 40, BRIEF_HASH_LENGTH = 12 };

/* An imported one may be any text, and git would take a leading dash for an option. */
static bool can_be_revision(const char *commit)
{
    return *commit && *commit != '-';
}

static void add_commit(struct buffer *command, const char *commit, bool brief)
{
    bool is_hash = strlen(commit) >= HASH_LENGTH && !commit[strspn(commit, "0123456789abcdef")];
    AUTO_FREE char *word =
        text_slice(commit, brief && is_hash ? BRIEF_HASH_LENGTH : strlen(commit));
    buffer_add_char(command, ' ');
    escape_shell(command, word);
}

char *bisect_command(const json_t *step, bool brief)
{
    const char *old = json_text_at(step, "old_commit"), *new = json_text_at(step, "new_commit");
    if (!can_be_revision(old) || !can_be_revision(new) || text_equal(old, new))
        return NULL;
    struct buffer command = {0};
    buffer_add_text(&command, "git bisect start");
    /* Otherwise git would call the improvement "bad". */
    if (text_equal(json_text_at(step, "verdict"), "better"))
        buffer_add_text(&command, " --term-new=new --term-old=old");
    add_commit(&command, new, brief);
    add_commit(&command, old, brief);
    return buffer_take(&command);
}
