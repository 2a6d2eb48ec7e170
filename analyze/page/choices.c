#include "analyze/page/choices.h"

#include <math.h>

#include "analyze/model/spans.h"
#include "analyze/model/usage_query.h"

enum { MOST_ROLES = 100, MOST_THREADS = 50, MOST_SPANS = 24, MOST_IDLE_PHASES = 4000 };
/* Every run has figures for each choice, so a job of many ranks gets fewer. */
enum { MOST_CHOICES_OF_ALL_RUNS = 8192 };

static json_t *ledgers_of(const struct choices *choices)
{
    return json_section(choices->data, "ledgers");
}

/* The name's number plus one, or 0. */
static size_t number_of(const struct names *names, const char *name)
{
    size_t number;
    return name && names_find(names, name, &number) ? number + 1 : 0;
}

long choices_owner(struct choices *choices, const char *role, const char *thread)
{
    size_t role_number = number_of(&choices->roles, role);
    size_t thread_number = number_of(&choices->threads, thread);
    uint64_t key = (uint64_t)role_number << 32 | thread_number;
    if (!map_number(&choices->owners, key)) {
        json_t *owners = json_list(ledgers_of(choices), "owners");
        json_array_append_new(owners, json_pack("[o,o]", json_from_text(role_number ? role : NULL),
                                                json_from_text(thread_number ? thread : NULL)));
        map_set_number(&choices->owners, key, json_array_size(owners));
    }
    return (long)map_number(&choices->owners, key) - 1;
}

void choices_init(struct choices *choices, struct page *page, size_t run_count)
{
    *choices = (struct choices){.data = page->data, .run_count = run_count ? run_count : 1};
    choices_owner(choices, NULL, NULL);
}

void choices_deinit(struct choices *choices)
{
    names_deinit(&choices->roles);
    names_deinit(&choices->threads);
    names_deinit(&choices->spans);
    map_deinit(&choices->owners);
}

static void list_once(json_t *list, const char *name)
{
    AUTO_JSON json_t *text = json_from_text(name);
    size_t i;
    const json_t *item;
    json_array_foreach (list, i, item)
        if (json_equal(item, text))
            return;
    json_array_append(list, text);
}

/* The ledgers have lists of their own, since the page may offer more than they know. */
static void offer(struct choices *choices, const char *filter, struct names *names, size_t most,
                  const char *name)
{
    if (!*name || names->texts.count >= most || number_of(names, name) ||
        names->texts.count * choices->run_count >= MOST_CHOICES_OF_ALL_RUNS)
        return;
    names_intern(names, name);
    json_array_append_new(json_list(ledgers_of(choices), filter), json_from_text(name));
    list_once(json_list(json_section(choices->data, "choices"), filter), name);
}

static struct error *add_roles(struct run_choices *out)
{
    struct choices *all = out->all;
    struct usage usage;
    struct error *error = usage_query_read(out->run, USAGE_BY_ROLE, 0, &usage);
    array_each (group, &usage.groups)
        offer(all, "role", &all->roles, MOST_ROLES, group->role);
    usage_deinit(&usage);
    array_each (process, &out->run->processes)
        *array_push(&out->owner_of_process) = choices_owner(all, process->role, NULL);
    return error;
}

struct ranked {
    size_t index;
    double seconds;
};
typedef ARRAY(struct ranked) ranked_array;

static int longest_first(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return a->seconds != b->seconds ? COMPARE(b->seconds, a->seconds) : COMPARE(a->index, b->index);
}

static void add_threads(struct run_choices *out)
{
    struct choices *all = out->all;
    AUTO_NAMES struct names kinds = {0};
    AUTO_FREE size_t *kind_of_life = allocate(out->threads.lives.count, sizeof *kind_of_life);
    ranked_array ranks = {0};
    for (size_t i = 0; i < out->threads.lives.count; i++) {
        const struct thread_life *life = &out->threads.lives.items[i];
        AUTO_FREE char *kind = thread_kind(life->name);
        size_t index = kind_of_life[i] = names_intern(&kinds, kind);
        array_extend(&ranks, index + 1);
        ranks.items[index].index = index;
        ranks.items[index].seconds += known_or(life->cpu_s, 0);
    }
    array_sort(&ranks, longest_first);
    if (ranks.count > 1 || summary_metric(out->run->summary, METRIC_PEAK_THREADS) > 1)
        array_each (rank, &ranks)
            offer(all, "thread", &all->threads, MOST_THREADS, kinds.texts.items[rank->index]);
    for (size_t i = 0; i < out->threads.lives.count; i++)
        *array_push(&out->owner_of_life) = choices_owner(
            all, out->threads.lives.items[i].process->role, kinds.texts.items[kind_of_life[i]]);
    array_free(&ranks);
}

static window window_of(struct stretch *stretches, size_t count)
{
    window merged = {0};
    *array_push(&merged) = (struct stretch){-INFINITY, INFINITY};
    window_intersect(&merged, stretches, count);
    return merged;
}

static struct error *add_spans(struct run_choices *out)
{
    struct choices *all = out->all;
    AUTO_SPANS struct spans spans;
    TRY(spans_read(&out->run->recording, &out->run->window, &spans));
    ranked_array ranks = {0};
    for (size_t i = 0; i < spans.groups.count; i++)
        if (spans.groups.items[i].stretches.count)
            *array_push(&ranks) = (struct ranked){i, spans.groups.items[i].total_s};
    array_sort(&ranks, longest_first);
    array_each (rank, &ranks) {
        const char *label = spans.labels.texts.items[rank->index];
        struct span_group *group = &spans.groups.items[rank->index];
        offer(all, "span", &all->spans, MOST_SPANS, label);
        size_t number = number_of(&all->spans, label);
        array_extend(&out->spans, number);
        if (number)
            out->spans.items[number - 1] =
                window_of(group->stretches.items, group->stretches.count);
    }
    array_free(&ranks);
    return NULL;
}

static int by_length(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    return COMPARE(b->end_s - b->start_s, a->end_s - a->start_s);
}

static struct error *add_idle_phases(struct run_choices *out)
{
    window phases = {0};
    struct error *error = run_phase_window(out->run, PHASE_IDLE, NAN, &phases);
    size_t most = MOST_IDLE_PHASES / out->all->run_count;
    array_sort(&phases, by_length);
    out->idle = window_of(phases.items, phases.count < most ? phases.count : most);
    array_free(&phases);
    array_each (phase, &out->idle)
        json_array_append_new(
            json_list(out->entry, "idle"),
            json_pack("[o,o]", json_from_number(phase->start_s), json_from_number(phase->end_s)));
    return error;
}

struct error *choices_add_run(struct choices *choices, struct run *run, const char *rank,
                              struct run_choices *out)
{
    json_t *entry = json_add_object(json_list(ledgers_of(choices), "runs"));
    *out = (struct run_choices){.all = choices, .run = run, .entry = entry};
    json_set_number(entry, "length", run->wall_s);
    if (rank) {
        json_set_text(entry, "rank", rank);
        json_array_append_new(json_list(ledgers_of(choices), "rank"), json_from_text(rank));
    }
    TRY(threads_read(run, &out->threads));
    TRY(add_roles(out));
    add_threads(out);
    TRY(add_spans(out));
    return add_idle_phases(out);
}

void run_choices_deinit(struct run_choices *choices)
{
    threads_deinit(&choices->threads);
    array_free(&choices->owner_of_process);
    array_free(&choices->owner_of_life);
    array_each (span, &choices->spans)
        array_free(span);
    array_free(&choices->spans);
    array_free(&choices->idle);
}

long choices_owner_of_process(const struct run_choices *choices, long process)
{
    bool is_known = process >= 0 && process < (long)choices->owner_of_process.count;
    return is_known ? choices->owner_of_process.items[process] : NO_OWNER;
}

long choices_owner_of_sample(const struct run_choices *choices, const struct stack_sample *sample)
{
    const struct thread_life *life = threads_find(&choices->threads, sample->process, sample->tid);
    return life ? choices->owner_of_life.items[life - choices->threads.lives.items]
                : choices_owner_of_process(choices, sample->process);
}
