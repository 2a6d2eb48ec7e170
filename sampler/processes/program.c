#include "sampler/processes/program.h"

#include <math.h>
#include <stdio.h>

#include "proc/base/escape.h"
#include "proc/base/text.h"
#include "sampler/info/run_warnings.h"
#include "sampler/processes/threads.h"
#include "sampler/processes/title.h"
#include "writer/parse/role.h"

static bool differs(bool was_forked, uint64_t old_layout, const char *old_name,
                    const struct process_stat *stat)
{
    if (was_forked && !stat->forked)
        return true;
    if (old_layout && stat->layout)
        return old_layout != stat->layout;
    /* The layout is hidden, or gone with the memory. A new name then most likely means exec. */
    return !stat->forked && !text_equal(old_name, stat->name);
}

bool program_stacks_may_agree(uint64_t start, uint64_t other_start)
{
    /* How far the agent's idea of where the stack starts may be from the kernel's. */
    enum { SLACK_BYTES = 128 };
    uint64_t distance = start > other_start ? start - other_start : other_start - start;
    return !start || !other_start || distance <= SLACK_BYTES;
}

/* An announced program may have been read only in the middle of the exec that ended it, when the
 * process already has the next one's name and shows no layout. */
static bool has_gone(const struct program *program, const struct process_stat *stat)
{
    return differs(program->forked, program->layout, program->name, stat) ||
           (!program->layout &&
            !program_stacks_may_agree(program->announced_stack_start, stat->stack_start));
}

bool program_replaced(const struct process *process, const struct process_stat *stat)
{
    return differs(process->stat.forked, process->stat.layout, process->stat.name, stat);
}

bool program_is_leaving(const struct process *process, const struct process_stat *stat)
{
    return process->stat.layout && !stat->layout && !stat->exiting;
}

static char *role_for(const struct identity *identity, const text_array *words)
{
    char *role = identity->role ? text_copy(identity->role) : role_of(words, identity->name);
    if (identity->forked)
        role_make_fork(&role);
    return role;
}

/* `words` loses its secrets. Gives the role, allocated. */
static long write_identity(struct tree *tree, const struct identity *identity, text_array *words,
                           char **role)
{
    redact_words(tree->secrets, words);
    AUTO_BUFFER struct buffer command = {0};
    array_each (word, words) {
        if (command.length > TEXT_CELL_LIMIT)
            break;
        buffer_add_text(&command, command.length ? " " : "");
        escape_shell(&command, *word);
    }
    *role = role_for(identity, words);
    warn_if_ranks_are_elsewhere(tree->recorder, words);
    union cell row[PROCESS_COLUMNS] = {
        [PROCESS_PID] = {identity->pid},
        [PROCESS_PARENT] = {(double)identity->parent_row},
        [PROCESS_PREVIOUS] = {(double)identity->previous_row},
        [PROCESS_START] = {identity->start_s},
        [PROCESS_FORKED] = {identity->forked},
        [PROCESS_NAME] = {.text = identity->name},
        [PROCESS_ROLE] = {.text = *role},
        [PROCESS_COMMAND] = {.text = buffer_text(&command)},
    };
    return recorder_add(tree->recorder, TABLE_PROCESSES, row);
}

long program_write_passer_by(struct tree *tree, struct identity *identity, const text_array *words)
{
    AUTO_TEXTS text_array copy = {0};
    array_each (word, words)
        *array_push(&copy) = text_copy(*word);
    AUTO_FREE char *role = NULL;
    identity->name = words->count ? text_basename(words->items[0]) : "unknown";
    return write_identity(tree, identity, &copy, &role);
}

void program_end_passer_by(struct tree *tree, long number, const double values[SERIES_COUNT],
                           enum fate fate)
{
    union cell row[SAMPLE_COLUMNS];
    schema_blank_row(TABLE_PROCESS_SAMPLES, row);
    for (int i = 0; i < SERIES_COUNT; i++)
        row[i].number = values[i];
    row[SAMPLE_TIME].number = tree->now_s;
    row[SAMPLE_PROCESS].number = (double)number;
    row[SAMPLE_FATE].number = fate;
    recorder_add(tree->recorder, TABLE_PROCESS_SAMPLES, row);
}

void program_counters(const struct process *process, double values[SERIES_COUNT])
{
    for (int i = 0; i < COUNTER_COUNT; i++)
        values[i] = process->totals.own[i] - process->program.base[i];
}

void program_write_sample(struct tree *tree, struct process *process, enum fate fate)
{
    union cell row[SAMPLE_COLUMNS];
    for (int i = 0; i < SERIES_COUNT; i++)
        row[i].number = process->values[i];
    row[SAMPLE_TIME].number = tree->now_s;
    row[SAMPLE_PROCESS].number = (double)process->program.row;
    row[SAMPLE_UNSEEN_CPU].number = process->unseen_cpu_s;
    row[SAMPLE_FATE].number = fate;
    recorder_add(tree->recorder, TABLE_PROCESS_SAMPLES, row);
}

static void close_row(struct tree *tree, struct process *process, enum fate fate)
{
    double spike_bytes = fate == FATE_ENDED ? known_or(process->values[METRIC_SPIKE], 0) : 0;
    program_counters(process, process->values);
    for (int i = COUNTER_COUNT; i < SERIES_COUNT; i++)
        if (i != METRIC_HIGH_WATER && !isnan(process->values[i]))
            process->values[i] = 0;
    process->values[METRIC_MEMORY] = process->values[METRIC_SPIKE] = spike_bytes;
    program_write_sample(tree, process, fate);
}

void program_end(struct tree *tree, struct process *process, enum fate fate)
{
    threads_flush(tree, process);
    if (tree->witness.program_ends)
        tree->witness.program_ends(tree->witness.context, process, fate);
    if (tree->observer.program_ended)
        tree->observer.program_ended(tree->observer.context, process);
    close_row(tree, process, fate);
}

/* What has been used so far stays with the row that was closed. */
static void count_afresh(struct process *process)
{
    for (int i = 0; i < COUNTER_COUNT; i++)
        process->program.base[i] = known_or(process->totals.own[i], 0);
    process->program.unseen_base_s += process->unseen_cpu_s;
    process->unseen_cpu_s = 0;
    metrics_set_unknown(process->values, SERIES_COUNT);
}

/* The allocated role that a title gives, or `otherwise`. `words` loses its secrets. */
static char *titled_role(struct tree *tree, text_array *words, const char *otherwise)
{
    redact_words(tree->secrets, words);
    char *role = title_role(tree, words->items[0], otherwise);
    return role ? role : text_copy(otherwise);
}

static void follow_title(struct tree *tree, struct process *process, text_array *words)
{
    struct program *program = &process->program;
    if (!title_changed(tree, process, words))
        return;
    AUTO_FREE char *role = titled_role(tree, words, program->role);
    if (text_equal(role, program->role))
        return;
    struct identity identity = {
        .pid = process->pid,
        .parent_row = process->parent ? process->parent->program.row : NO_ROW,
        .previous_row = program->row,
        .start_s = tree->now_s,
        .forked = process->stat.forked,
        .name = process->stat.name,
        .role = role,
    };
    threads_flush(tree, process);
    close_row(tree, process, FATE_EXECUTED);
    program->title.changes++;
    program->title.earlier_cpu_s += known_or(process->values[METRIC_CPU], 0);
    count_afresh(process);
    free(program->role);
    program->row = write_identity(tree, &identity, words, &program->role);
}

long program_current_row(const struct process *process, long row)
{
    const struct program *program = &process->program;
    return program->title.changes && row >= program->title.first_row ? program->row : row;
}

/* A script's name comes after its interpreter's, and perhaps one option. */
static bool hint_fits(const struct tree *tree, const struct process *process)
{
    if (process->pid != tree->hint.pid)
        return false;
    const text_array *command = tree->hint.words;
    /* If only a later word fits, a wrapper such as `env` has gone on to another program. */
    bool is_first_program = process->pid == tree->root && process->program.row == NO_ROW;
    size_t candidates = is_first_program ? 1 : 3;
    for (size_t i = 0; i < command->count && i < candidates; i++)
        if (text_after(text_basename(command->items[i]), process->stat.name))
            return true;
    return false;
}

/* A zombie has only its short name left. The command's own words are better, if it kept to them. */
static void guess_words(const struct tree *tree, const struct process *process, text_array *words)
{
    if (hint_fits(tree, process))
        array_each (word, tree->hint.words)
            *array_push(words) = text_copy(*word);
}

static void begin(struct tree *tree, struct process *process, text_array *words,
                  uint64_t command_hash)
{
    const struct process_stat *stat = &process->stat;
    struct program *program = &process->program;
    double born_s = stat->state ? (double)stat->start_ticks / tree->fs->ticks_per_s - tree->launch_s
                                : tree->now_s;
    struct identity identity = {
        .pid = process->pid,
        .parent_row = process->parent ? process->parent->program.row : NO_ROW,
        .previous_row = program->row,
        .start_s = program->row == NO_ROW ? fmin(fmax(born_s, 0), tree->now_s) : tree->now_s,
        .forked = stat->forked,
        .name = *stat->name ? stat->name : "unknown",
    };
    if (!words->count)
        guess_words(tree, process, words);
    if (program->row != NO_ROW) {
        program_end(tree, process, FATE_EXECUTED);
        count_afresh(process);
    }
    title_begin(tree, process, words);
    AUTO_FREE char *role =
        program->title.is_own ? titled_role(tree, words, process->parent->program.role) : NULL;
    identity.role = role;
    free(program->role);
    long known_row = tree->witness.program_begins
                         ? tree->witness.program_begins(tree->witness.context, process, &identity)
                         : NO_ROW;
    if (known_row == NO_ROW) {
        program->row = write_identity(tree, &identity, words, &program->role);
    } else {
        redact_words(tree->secrets, words);
        /* That row was written before any title, which the next read will then find new. */
        if (program->title.is_own) {
            identity.role = process->parent->program.role;
            program->title.hash = process->parent->program.title.hash;
        }
        program->role = role_for(&identity, words);
        program->row = known_row;
    }
    program->title.first_row = program->row;
    program->forked = stat->forked;
    program->software_due_cpu_s = 0;
    program->layout = stat->layout;
    program->announced_stack_start = 0;
    program->command_hash = command_hash;
    memcpy(program->name, stat->name, sizeof program->name);
}

void program_announce(struct tree *tree, struct process *process, text_array *words, bool was_read,
                      const double used_before[COUNTER_COUNT])
{
    struct process_stat last_read = process->stat;
    struct process_totals totals = process->totals;
    /* What was read after a fork's exec is not the fork's. */
    for (int i = 0; process->program.forked && !last_read.forked && i < COUNTER_COUNT; i++)
        if (!isnan(totals.own[i]))
            process->totals.own[i] = known_or(used_before[i], 0);
    if (!was_read) {
        process->stat.forked = false;
        process->stat.layout = process->stat.stack_start = 0;
        snprintf(process->stat.name, sizeof process->stat.name, "%.15s",
                 words->count ? text_basename(words->items[0]) : "");
        memory_estimate_reset(&process->memory, false);
    }
    begin(tree, process, words, 0);
    process->stat = last_read;
    for (int i = 0; i < COUNTER_COUNT; i++)
        process->totals.own[i] = fmax(process->totals.own[i], totals.own[i]);
    process->changed = tree->changed = true;
}

void program_ensure(struct tree *tree, struct process *process)
{
    text_array words = {0};
    if (process->program.row == NO_ROW)
        begin(tree, process, &words, 0);
    text_array_free(&words);
}

/* A process that has ended shows no words, even if its `stat` was read in time. Its agent's are on
 * their way, and it waits for them for one scan. */
static bool awaits_words(const struct tree *tree, struct process *process)
{
    struct program *program = &process->program;
    bool are_at_hand = process->pid == tree->hint.pid && tree->hint.words->count;
    bool may_wait = tree->witness.program_begins && process->pid != tree->root &&
                    !process->stat.forked && (program->row == NO_ROW || program->forked) &&
                    (!program->awaited_words || are_at_hand);
    program->awaited_words = true;
    return may_wait;
}

void program_follow(struct tree *tree, struct process *process)
{
    struct program *program = &process->program;
    const struct process_stat *stat = &process->stat;
    text_array words = {0};
    if (program->row != NO_ROW && !has_gone(program, stat)) {
        if (stat->layout)
            follow_title(tree, process, &words);
        text_array_free(&words);
        program->layout = stat->layout ? stat->layout : program->layout;
        if (stat->layout)
            memcpy(program->name, stat->name, sizeof program->name);
        return;
    }
    read_arguments(tree->fs, process_memory_task(process), &words);
    uint64_t hash = hash_bytes(tree->fs->text.data, tree->fs->text.length);
    /* A fork that has ended, and so shows no words, was still what its parent is. */
    if (!words.count && stat->forked && process->parent)
        read_arguments(tree->fs, process_memory_task(process->parent), &words);
    bool renamed = program->row != NO_ROW && !stat->layout && program->forked == stat->forked &&
                   hash == program->command_hash;
    if (renamed)
        memcpy(program->name, stat->name, sizeof program->name);
    else if (words.count || ((stat->layout || stat->state == 'Z') && !awaits_words(tree, process)))
        begin(tree, process, &words, hash);
    else
        process->stale = true;
    text_array_free(&words);
}
