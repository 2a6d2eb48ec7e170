#include "sampler/processes/title.h"

#include "proc/base/text.h"
#include "writer/parse/role.h"

enum { CHANGE_LIMIT = 4, ROLE_LIMIT = 64 };
/* Reads thin out as a program ages. */
#define PERIOD_SHARE_OF_AGE 0.1
#define LONGEST_PERIOD_S 10.0

static uint64_t hash_of(const text_array *words)
{
    return words->count ? hash_bytes(words->items[0], strlen(words->items[0])) : 0;
}

void title_begin(const struct tree *tree, struct process *process, const text_array *words)
{
    struct title *title = &process->program.title;
    *title = (struct title){.hash = hash_of(words), .began_s = tree->now_s};
    const struct program *parents = process->parent ? &process->parent->program : NULL;
    bool is_copy = words->count && process->stat.forked && parents && parents->layout &&
                   (parents->layout == process->stat.layout || process->stat.exiting);
    title->is_own = is_copy && (parents->title.is_own || parents->title.hash != title->hash);
}

bool title_changed(struct tree *tree, struct process *process, text_array *words)
{
    struct title *title = &process->program.title;
    bool renamed = !text_equal(process->program.name, process->stat.name);
    if (title->changes >= CHANGE_LIMIT || process->stat.exiting ||
        (tree->now_s < title->due_s && !renamed))
        return false;
    title->due_s =
        tree->now_s + fmin(PERIOD_SHARE_OF_AGE * (tree->now_s - title->began_s), LONGEST_PERIOD_S);
    read_arguments(tree->fs, process_memory_task(process), words);
    if (!words->count || hash_of(words) == title->hash)
        return false;
    /* The words may be those of an exec that has only just come. */
    struct process_stat stat;
    if (read_stat(tree->fs, whole_process(process->pid), &process->stat_file, &stat) ||
        stat.layout != process->stat.layout)
        return false;
    title->hash = hash_of(words);
    title->is_own = true;
    return true;
}

char *title_role(struct tree *tree, const char *title, const char *fallback)
{
    AUTO_FREE char *role = role_of_title(title, fallback);
    size_t number;
    if (tree->titles.texts.count >= ROLE_LIMIT && !names_find(&tree->titles, role, &number))
        return NULL;
    return text_copy(names_keep(&tree->titles, role));
}
