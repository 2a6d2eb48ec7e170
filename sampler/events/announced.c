#include "sampler/events/announced.h"

#include "sampler/processes/program.h"

enum { UNANNOUNCED_ANCESTOR_LIMIT = 8 };

/* A parent with no agent, such as a container's first process, may not have been found yet. */
static void notice_ancestors(struct tree *tree, pid_t pid)
{
    pid_t chain[UNANNOUNCED_ANCESTOR_LIMIT + 1] = {pid};
    size_t count = 0;
    for (; chain[count] != tree->adopter && !tree_find(tree, chain[count]); count++) {
        struct process_stat stat;
        if (count == UNANNOUNCED_ANCESTOR_LIMIT || chain[count] <= 1 ||
            read_stat(tree->fs, whole_process(chain[count]), NULL, &stat) != 0)
            return;
        chain[count + 1] = stat.parent;
    }
    while (count-- > 0)
        tree_notice(tree, chain[count], chain[count + 1], &(text_array){0});
}

static struct life *account_for(struct lives *lives, const struct announcement *announcement)
{
    struct life *life = lives_find(lives, announcement->pid);
    bool is_pid_reused = life && (life->exited || (announcement->forked && life->was_announced));
    if (!life || is_pid_reused) {
        if (!lives_find(lives, announcement->parent_pid))
            notice_ancestors(lives->tree, announcement->parent_pid);
        life = lives_add(lives, announcement->pid, announcement->parent_pid);
    }
    lives_set_inner_pid(lives, life, announcement->parent_pid, announcement->inner_pid);
    return life;
}

/* A fork sends none, and has its parent's. */
static void take_words(const struct lives *lives, struct life *life,
                       const struct announcement *announcement)
{
    const struct life *parent =
        announcement->parent ? lives_find(lives, announcement->parent->pid) : NULL;
    text_array copy = {0};
    array_each (word, parent ? &parent->words : announcement->words)
        *array_push(&copy) = text_copy(*word);
    text_array_free(&life->words);
    life->words = copy;
}

static void take_program(struct life *life, const struct announcement *announcement)
{
    life->was_announced = true;
    life->executes = false;
    life->token = announcement->token;
    life->stack_start = announcement->stack_start;
    life->forked = announcement->forked;
    life->begun_s = announcement->time_s;
}

static long pass_by(struct lives *lives, struct life *life, const struct announcement *announcement)
{
    if (life->was_announced)
        lives_end_program(lives, life, FATE_EXECUTED);
    take_words(lives, life, announcement);
    take_program(life, announcement);
    life->peak_bytes = NAN;
    if (!life->forked)
        lives_write_row(lives, life);
    return life_row(life);
}

/* The tree has read a later program already. This one's report is still on its way. */
static long write_overtaken(struct tree *tree, struct life *life,
                            const struct announcement *announcement)
{
    if (announcement->forked)
        return announcement->parent ? announcement->parent->row : NO_ROW;
    if (life->follows_unannounced &&
        program_stacks_may_agree(life->unannounced_stack_start, announcement->stack_start)) {
        life->follows_unannounced = false;
        return life->unannounced_row;
    }
    struct identity identity = {life->pid, life_row(life->parent), NO_ROW,
                                fmax(0, announcement->time_s - tree->launch_s)};
    life->overtaken_token = announcement->token;
    life->overtaken_row = program_write_passer_by(tree, &identity, announcement->words);
    return life->overtaken_row;
}

/* Whether the last row that the tree wrote for the process is for that program. */
static bool has_row(const struct life *life, const struct announcement *announcement)
{
    return !life->token && announcement->time_s > life->loading_s &&
           life_may_run(life, announcement->forked, announcement->stack_start) &&
           (life->stack_start || !announcement->superseded);
}

static bool is_overtaken(const struct life *life, const struct announcement *announcement)
{
    return announcement->forked ||
           (!life->token && !life->forked && life->begun_s > announcement->time_s);
}

/* The tree gives no row to a process that it reads in the middle of an exec or an exit. */
static bool name_if_unnamed(struct lives *lives, const struct life *life,
                            const struct announcement *announcement)
{
    struct process *process = tree_find(lives->tree, announcement->pid);
    if (!process)
        process = map_pointer(&lives->just_gone, (uint64_t)announcement->pid);
    if (!process || !process->stat.state || announcement->forked)
        return false;
    program_announce(lives->tree, process, announcement->words,
                     !announcement->superseded && !process->stat.forked, life->used);
    return true;
}

long announced_row(struct lives *lives, const struct announcement *announcement,
                   struct process **live)
{
    struct tree *tree = lives->tree;
    struct life *life = account_for(lives, announcement);
    lives_end_overtaken(lives, life, NULL);
    /* Its program has ended, and the tree is not to take the new one for it. */
    life->executes = life->was_announced;
    if (!announcement->superseded)
        tree_notice(tree, announcement->pid, announcement->parent_pid, announcement->words);
    *live = NULL;
    life = lives_find(lives, announcement->pid);
    bool is_known = !life->process && name_if_unnamed(lives, life, announcement);
    struct process *process = life->process;
    if (!process)
        return pass_by(lives, life, announcement);
    is_known = is_known || has_row(life, announcement);
    if (!is_known && is_overtaken(life, announcement))
        return write_overtaken(tree, life, announcement);
    take_words(lives, life, announcement);
    const struct process_stat *stat = &process->stat;
    bool is_last = !announcement->superseded;
    if (!is_known) {
        take_program(life, announcement);
        program_announce(tree, process, announcement->words,
                         is_last && life_may_run(life, stat->forked, stat->stack_start),
                         life->used);
    }
    take_program(life, announcement);
    process->program.announced_stack_start = announcement->stack_start;
    if (!process->gone && is_last && life_may_run(life, stat->forked, stat->stack_start))
        *live = process;
    return process->program.row;
}
