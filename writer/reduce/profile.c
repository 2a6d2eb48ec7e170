#include "writer/reduce/profile.h"

#include "proc/base/hash_words.h"
#include "proc/base/text.h"
#include "proc/stack_gap.h"

static struct frame read_frame(struct profile *profile, const union cell *row)
{
    int kind = cell_integer(row[FRAME_KIND]);
    long gap = row_number(row[FRAME_GAP], GAP_COUNT);
    return (struct frame){
        .function = names_keep(&profile->texts, row[FRAME_FUNCTION].text),
        .module = names_keep(&profile->texts, row[FRAME_MODULE].text),
        .file = names_keep(&profile->texts, row[FRAME_FILE].text),
        .line = cell_integer(row[FRAME_LINE]),
        .first_line = cell_integer(row[FRAME_FIRST_LINE]),
        .kind = kind >= 0 && kind <= FRAME_R ? kind : FRAME_NATIVE,
        .gap = gap == NO_ROW ? GAP_NONE : (enum stack_gap)gap,
        .gap_role = names_keep(&profile->texts, row[FRAME_GAP_ROLE].text),
        .path = names_keep(&profile->texts, row[FRAME_PATH].text),
    };
}

void profile_add(void *context, enum table_id table, const union cell *row)
{
    struct profile *profile = context;
    if (table == TABLE_FRAMES) {
        struct frame frame = read_frame(profile, row);
        long replaced = row_number(row[FRAME_REPLACES], profile->frames.count);
        if (replaced != NO_ROW)
            profile->frames.items[replaced] = frame;
        *array_push(&profile->frames) = frame;
    } else if (table == TABLE_STACKS) {
        /* A parent comes before its children, so no damaged file can make a loop. */
        struct stack_node node = {row_number(row[STACK_PARENT], profile->stacks.count),
                                  row_number(row[STACK_FRAME], profile->frames.count)};
        *array_push(&profile->stacks) = node;
    } else if (table == TABLE_FILES) {
        *array_push(&profile->files) = names_keep(&profile->texts, row[FILE_PATH].text);
    } else if (table == TABLE_SOURCE_LINES) {
        long frame = row_number(row[SOURCE_LINE_FRAME], profile->frames.count);
        if (frame != NO_ROW && *row[SOURCE_LINE_TEXT].text)
            profile->frames.items[frame].source =
                names_keep(&profile->texts, row[SOURCE_LINE_TEXT].text);
    } else if (table == TABLE_METHODS) {
        long frame = row_number(row[METHOD_FRAME], profile->frames.count);
        if (frame != NO_ROW && *row[METHOD_QUALIFIED_NAME].text)
            profile->frames.items[frame].qualified_name =
                names_keep(&profile->texts, row[METHOD_QUALIFIED_NAME].text);
    }
}

long profile_add_marker(struct profile *profile, const char *remark)
{
    const char *none = names_keep(&profile->texts, "");
    *array_push(&profile->frames) = (struct frame){.function = names_keep(&profile->texts, remark),
                                                   .module = none,
                                                   .file = none,
                                                   .kind = FRAME_MARKER,
                                                   .gap_role = none,
                                                   .path = none};
    *array_push(&profile->stacks) = (struct stack_node){NO_ROW, (long)profile->frames.count - 1};
    return (long)profile->stacks.count - 1;
}

long profile_add_gap(struct profile *profile, enum stack_gap gap)
{
    AUTO_FREE char *remark = stack_gap_remark(gap, NULL);
    long stack = profile_add_marker(profile, remark);
    array_last(&profile->frames)->gap = gap;
    return stack;
}

void profile_deinit(struct profile *profile)
{
    array_free(&profile->frames);
    array_free(&profile->stacks);
    array_free(&profile->files);
    names_deinit(&profile->texts);
}

void profile_path(const struct profile *profile, long stack, bool with_interpreter, frame_path *out)
{
    bool has_interpreted = false;
    out->count = 0;
    for (; stack != NO_ROW; stack = profile->stacks.items[stack].parent) {
        long frame = profile->stacks.items[stack].frame;
        if (frame == NO_ROW)
            continue;
        *array_push(out) = &profile->frames.items[frame];
        has_interpreted |= frame_is_interpreted(&profile->frames.items[frame]);
    }
    if (with_interpreter || !has_interpreted)
        return;
    size_t kept = 0;
    array_each (frame, out)
        if ((*frame)->kind != FRAME_INTERPRETER)
            out->items[kept++] = *frame;
    out->count = kept;
}

const char *frame_language(const struct frame *frame)
{
    if (frame->kind == FRAME_MARKER)
        return "none";
    if (frame->kind == FRAME_R)
        return "r";
    return frame->kind == FRAME_PYTHON ? "python" : "native";
}

bool frame_is_unnamed(const struct frame *frame)
{
    const char *rest = text_after(frame->function, frame->module);
    return rest && text_after(rest, "+0x");
}

bool frame_is_runtime_start(const struct frame *frame)
{
    return text_in_list(frame->function, "_start __libc_start_main __libc_start_call_main "
                                         "start_thread clone3 __clone3 clone") ||
           (text_after(frame->function, "libc.so.6+") && frame->kind == FRAME_NATIVE);
}

uint64_t frame_key(const struct frame *frame, enum ranking_key key)
{
    uint64_t parts[5] = {(uintptr_t)frame->module};
    if (key != RANK_MODULE || frame->kind == FRAME_MARKER) {
        parts[1] = (uintptr_t)frame_name(frame);
        parts[2] = (uintptr_t)frame->first_line;
        parts[3] = key == RANK_LINE || frame_is_interpreted(frame) ? (uintptr_t)frame->file : 0;
        parts[4] = key == RANK_LINE ? (uintptr_t)frame->line : 0;
    }
    return hash_words(parts, COUNT_OF(parts));
}

size_t path_owner(const frame_path *path, const struct ranking_rules *rules)
{
    for (size_t i = 0; rules->python_only && i < path->count; i++)
        if (frame_is_interpreted(path->items[i]))
            return i;
    size_t depth = 0;
    while (rules->key == RANK_FUNCTION && !rules->inlined_own_time && depth + 1 < path->count &&
           path->items[depth]->kind == FRAME_INLINED)
        depth++;
    return depth;
}

struct ranker {
    const struct profile *profile;
    enum ranking_key key;
    ranking *ranks;
    struct map by_key;
    size_t *by_frame; /* index plus one */
    struct map pairs; /* a rank and a Python caller, to an index in `pair_s` plus one */
    number_array pair_s;
};

static struct rank *rank_of(struct ranker *ranker, const struct frame *frame)
{
    size_t *known = &ranker->by_frame[frame - ranker->profile->frames.items];
    if (!*known) {
        uint64_t key = frame_key(frame, ranker->key);
        if (!map_number(&ranker->by_key, key)) {
            array_push(ranker->ranks)->frame = frame;
            map_set_number(&ranker->by_key, key, ranker->ranks->count);
        }
        *known = map_number(&ranker->by_key, key);
    }
    return &ranker->ranks->items[*known - 1];
}

static void credit_python_caller(struct ranker *ranker, struct rank *rank, const frame_path *path,
                                 double seconds)
{
    size_t depth = 0;
    while (depth < path->count && !frame_is_interpreted(path->items[depth]))
        depth++;
    if (depth == 0 || depth == path->count)
        return;
    const struct frame *caller = path->items[depth];
    uint64_t pair = (uint64_t)(rank - ranker->ranks->items) << 32 |
                    (uint64_t)(caller - ranker->profile->frames.items);
    if (!map_number(&ranker->pairs, pair)) {
        array_extend(&ranker->pair_s, ranker->pair_s.count + 1);
        map_set_number(&ranker->pairs, pair, ranker->pair_s.count);
    }
    double so_far = ranker->pair_s.items[map_number(&ranker->pairs, pair) - 1] += seconds;
    if (so_far > rank->python_caller_s) {
        rank->python_caller = caller;
        rank->python_caller_s = so_far;
    }
}

static int by_time(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;
    int order = COMPARE(b->self_s, a->self_s);
    order = order ? order : COMPARE(b->total_s, a->total_s);
    return order ? order : COMPARE(b->frame, a->frame);
}

void profile_rank(const struct profile *profile, const number_array *seconds,
                  const struct ranking_rules *rules, ranking *out)
{
    struct ranker ranker = {.profile = profile,
                            .key = rules->key,
                            .ranks = out,
                            .by_frame = allocate(profile->frames.count, sizeof(size_t))};
    frame_path path = {0};
    for (size_t stack = 0; stack < seconds->count; stack++) {
        double weight = seconds->items[stack];
        if (!(weight > 0))
            continue;
        profile_path(profile, (long)stack, rules->with_interpreter, &path);
        size_t owner = path_owner(&path, rules);
        for (size_t depth = 0; depth < path.count; depth++) {
            if (rules->python_only && !frame_is_interpreted(path.items[depth]))
                continue;
            struct rank *rank = rank_of(&ranker, path.items[depth]);
            if (rank->counted_stack != stack + 1)
                rank->total_s += weight;
            rank->counted_stack = stack + 1;
            if (depth == owner) {
                rank->self_s += weight;
                if (!rules->python_only)
                    credit_python_caller(&ranker, rank, &path, weight);
            }
        }
    }
    array_sort(out, by_time);
    array_free(&path);
    array_free(&ranker.pair_s);
    map_deinit(&ranker.by_key);
    map_deinit(&ranker.pairs);
    free(ranker.by_frame);
}
