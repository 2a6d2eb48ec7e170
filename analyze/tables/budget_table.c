#include "analyze/tables/budget_table.h"

#include "analyze/model/budget_words.h"
#include "analyze/model/frames.h"
#include "proc/base/text.h"

#define FEW_SAMPLES 10
/* Unless all rows are asked for, a smaller one goes with the rest of its cause. */
#define SMALLEST_SHARE 0.01
/* With this much, the rest of one program is a row of its own. */
#define PROGRAM_SHARE 0.05
/* A function's row is named by one of its lines if that has this much of it. */
#define LINE_SHARE 0.75

struct row {
    enum cause cause;
    const struct budget_part *heaviest; /* on the heaviest line; NULL in a row for the rest */
    double seconds, sampled_s, line_s;
    bool is_bare;     /* it names only a program */
    const char *role; /* of a row for the rest of one program; otherwise NULL */
    size_t gathered;  /* its position before the rows were sorted */
};
typedef ARRAY(struct row) row_list;

struct line {
    const struct budget_part *heaviest;
    size_t row;
    double seconds;
};

static bool is_import(const struct budget_part *part)
{
    return part->cause == CAUSE_COMPUTING && part->nature->imports;
}

/* Without own code to go by, a program's computing is one row, and `hot` has the details. */
static struct place place_shown(const struct budget *budget, const struct budget_part *part)
{
    struct place place = budget_place(budget, part);
    if (is_import(part) ||
        (place.frame && !place.frame->is_own && !frame_is_interpreted(place.frame)))
        place.frame = NULL;
    return place;
}

static uint64_t key_of(const struct budget_part *part, const struct frame *frame,
                       enum ranking_key by)
{
    if (part->cause == CAUSE_NO_CORE)
        return part->cause;
    const uint64_t fields[] = {part->cause,
                               is_import(part),
                               (uint64_t)part->file,
                               (uintptr_t)part->peer,
                               (uintptr_t)part->role,
                               (uintptr_t)part->runner,
                               part->awaits_event,
                               part->nature->starts_process,
                               frame ? frame_key(frame, by) : 0};
    return hash_bytes(fields, sizeof fields);
}

/* `row_of_part` may be NULL. */
static void gather(const struct budget *budget, row_list *rows, long *row_of_part)
{
    ARRAY(struct line) lines = {0};
    struct map row_positions = {0}, line_positions = {0}; /* plus one */
    array_each (part, &budget->parts) {
        const struct frame *frame = place_shown(budget, part).frame;
        uint64_t line_key = key_of(part, frame, RANK_LINE);
        uint64_t row_key =
            part->cause == CAUSE_COMPUTING ? key_of(part, frame, RANK_FUNCTION) : line_key;
        if (!map_number(&row_positions, row_key)) {
            bool is_bare = part->cause == CAUSE_COMPUTING && !frame && !is_import(part);
            struct row row = {.cause = part->cause, .is_bare = is_bare, .gathered = rows->count};
            *array_push(rows) = row;
            map_set_number(&row_positions, row_key, rows->count);
        }
        if (!map_number(&line_positions, line_key)) {
            *array_push(&lines) = (struct line){part, map_number(&row_positions, row_key) - 1};
            map_set_number(&line_positions, line_key, lines.count);
        }
        struct line *line = &lines.items[map_number(&line_positions, line_key) - 1];
        struct row *row = &rows->items[line->row];
        if (row_of_part)
            row_of_part[part - budget->parts.items] = (long)line->row;
        line->seconds += part->seconds;
        if (part->seconds > line->heaviest->seconds)
            line->heaviest = part;
        row->seconds += part->seconds;
        row->sampled_s += part->sampled_s;
        if (line->seconds > row->line_s) {
            row->line_s = line->seconds;
            row->heaviest = line->heaviest;
        }
    }
    array_free(&lines);
    map_deinit(&row_positions);
    map_deinit(&line_positions);
}

static int largest_first(const void *a, const void *b)
{
    return COMPARE(((const struct row *)b)->seconds, ((const struct row *)a)->seconds);
}

/* Merges rows that have the same cause, and the same program too if `by_role`. */
static void add_to_rest(row_list *rest, const struct row *row, bool by_role)
{
    const char *role = row->heaviest ? row->heaviest->role : row->role;
    if (!by_role || (role && !*role))
        role = NULL;
    array_each (sum, rest) {
        const char *its = sum->heaviest ? sum->heaviest->role : sum->role;
        if (sum->cause != row->cause || (by_role && (its && *its ? its : NULL) != role))
            continue;
        *sum = (struct row){.cause = row->cause,
                            .seconds = sum->seconds + row->seconds,
                            .sampled_s = sum->sampled_s + row->sampled_s,
                            .role = role};
        return;
    }
    *array_push(rest) = *row;
}

/* False if no row that is kept stands for the same program as a whole. */
static bool add_to_bare(struct row *kept, size_t count, const struct row *row)
{
    for (struct row *bare = kept; bare < kept + count; bare++) {
        if (bare->is_bare && row->cause == bare->cause && !is_import(row->heaviest) &&
            row->heaviest->role == bare->heaviest->role) {
            bare->seconds += row->seconds;
            bare->sampled_s += row->sampled_s;
            return true;
        }
    }
    return false;
}

static void merge_rest(row_list *rows, size_t top, double whole_s, bool by_role)
{
    row_list programs = {0}, rest = {0};
    size_t kept = 0;
    while (kept < top && kept < rows->count &&
           rows->items[kept].seconds >= SMALLEST_SHARE * whole_s)
        kept++;
    for (size_t i = kept; i < rows->count; i++)
        if (!add_to_bare(rows->items, kept, &rows->items[i]))
            add_to_rest(&programs, &rows->items[i], by_role);
    rows->count = kept;
    array_each (row, &programs) {
        if (row->role && row->seconds >= PROGRAM_SHARE * whole_s)
            *array_push(rows) = *row;
        else
            add_to_rest(&rest, row, false);
    }
    array_each (row, &rest)
        *array_push(rows) = *row;
    array_sort(rows, largest_first);
    array_free(&programs);
    array_free(&rest);
}

/* What was waited for, allocated; NULL if the cause and the place say it all. */
static char *object_of(const struct budget *budget, const struct budget_part *part)
{
    if (part->file != NO_ROW)
        return text_copy(budget->profile->files.items[part->file]);
    if (part->peer)
        return budget_peer_describe(part->peer);
    if (part->awaits_event)
        return text_copy("an event or a timer");
    if (is_import(part))
        return text_copy("importing modules");
    if (part->cause == CAUSE_PROCESSES)
        return text_copy(part->nature->starts_process ? "starting them" : "brief children");
    if (part->cause == CAUSE_LOCK && part->nature->lock == LOCK_GIL)
        return text_copy("the GIL");
    return NULL;
}

/* A row is narrow, so it has no source text, and the call only where that says what is awaited. */
static char *describe_briefly(const struct place *place, enum cause cause)
{
    AUTO_FREE char *caption = frame_caption(place->frame);
    if (place->call && (cause == CAUSE_MPI || cause == CAUSE_GPU || cause == CAUSE_POLLING))
        return text_format("%s, in %s", caption, place->call->function);
    return text_copy(caption);
}

static char *where_of(const struct budget *budget, const struct row *row, bool with_role)
{
    const struct budget_part *part = row->heaviest;
    if (!part)
        return row->role ? text_format("elsewhere in %s", row->role) : text_copy("elsewhere");
    if (part->runner)
        return text_format("sleep, run by %s", part->runner);
    if (row->cause == CAUSE_NO_CORE)
        return text_copy("ready to run, but waiting for a core");
    if (row->cause == CAUSE_UNSEEN)
        return text_copy("no sample accounts for it");
    if (row->cause == CAUSE_WAITING && !budget->profile)
        return text_copy("asleep, or for a pipe, the network or a lock");
    struct place place = place_shown(budget, part);
    AUTO_FREE char *object = object_of(budget, part);
    AUTO_FREE char *code = NULL;
    if (place.frame && row->line_s < LINE_SHARE * row->seconds)
        code = text_format("%s (%s)", frame_name(place.frame), place.frame->module);
    else if (place.frame)
        code = describe_briefly(&place, row->cause);
    struct buffer text = {0};
    if (object)
        buffer_format(&text, "%s%s", object, code || *part->role ? ", in " : "");
    if (with_role || !code)
        buffer_format(&text, "%s%s", part->role, code && *part->role ? ": " : "");
    buffer_add_text(&text, code ? code : "");
    if (!text.length)
        buffer_add_text(&text, "an unknown place");
    return buffer_take(&text);
}

static bool has_several_roles(const struct budget *budget, const row_list *rows)
{
    const char *role = NULL;
    double others_s = 0;
    array_each (row, rows) {
        if (row->cause == CAUSE_NO_CORE || !*row->heaviest->role)
            continue;
        role = role ? role : row->heaviest->role;
        if (role != row->heaviest->role)
            others_s += row->seconds;
    }
    return others_s >= PROGRAM_SHARE * budget_own_s(budget);
}

/* What a program needs to find the row's evidence. */
static void set_subject(json_t *item, const struct budget *budget, const struct row *row)
{
    const struct budget_part *part = row->cause == CAUSE_NO_CORE ? NULL : row->heaviest;
    const struct frame *frame = part ? place_shown(budget, part).frame : NULL;
    const char *role = part ? part->role : row->role;
    json_set_text(item, "role", role && *role ? role : NULL);
    json_set_text(item, "function", frame ? frame->function : NULL);
    json_set_text(item, "qualified_name", frame ? frame_name(frame) : NULL);
    json_object_set_new(item, "importing", json_boolean(part && is_import(part)));
}

static void put_rows(const struct budget *budget, const row_list *rows, bool with_role, json_t *out)
{
    const json_t *summary = budget->run->summary;
    double hz = known_or(summary_number(summary, "stacks", "lowest_hz"),
                         summary_number(summary, "stacks", "hz"));
    array_each (row, rows) {
        AUTO_FREE char *where = where_of(budget, row, with_role);
        bool is_sampled = row->cause != CAUSE_NO_CORE && row->cause != CAUSE_UNSEEN;
        double samples = is_sampled ? fmax(1, round(row->sampled_s * hz)) : NAN;
        json_t *item = json_add_object(out);
        json_set_text(item, "cause", cause_names[row->cause]);
        json_set_text(item, "where", where);
        json_set_number(item, "seconds", row->seconds);
        json_set_number(item, "percent", 100 * row->seconds / budget->wall_s);
        json_set_number(item, "samples", isnan(hz) ? NAN : samples);
        json_set_text(item, "note", !isnan(hz) && samples < FEW_SAMPLES ? "few samples" : "");
        set_subject(item, budget, row);
    }
}

void budget_rows(const struct budget *budget, size_t top, json_t *out)
{
    row_list rows = {0};
    gather(budget, &rows, NULL);
    array_sort(&rows, largest_first);
    bool with_role = has_several_roles(budget, &rows);
    if (top && rows.count)
        merge_rest(&rows, top, budget_own_s(budget), with_role);
    put_rows(budget, &rows, with_role, out);
    array_free(&rows);
}

long *budget_rows_by_part(const struct budget *budget, size_t most, json_t *out)
{
    row_list rows = {0};
    long *row_of_part = allocate(budget->parts.count, sizeof *row_of_part);
    gather(budget, &rows, row_of_part);
    array_sort(&rows, largest_first);
    bool with_role = has_several_roles(budget, &rows);
    AUTO_FREE long *sorted = allocate(rows.count, sizeof *sorted);
    for (size_t i = 0; i < rows.count; i++)
        sorted[rows.items[i].gathered] = i < most ? (long)i : NO_ROW;
    for (size_t part = 0; part < budget->parts.count; part++)
        row_of_part[part] = sorted[row_of_part[part]];
    if (rows.count > most)
        rows.count = most;
    put_rows(budget, &rows, with_role, out);
    array_free(&rows);
    return row_of_part;
}

void budget_table_add(struct answer *answer, const char *key, const char *heading,
                      const struct budget *budget, size_t top)
{
    static const struct answer_column columns[] = {{"percent", "SHARE", CELL_NUMBER, UNIT_PERCENT},
                                                   {"seconds", "TIME", CELL_NUMBER, UNIT_SECONDS},
                                                   {"cause", "CAUSE", CELL_WORD},
                                                   {"where", "WHERE", CELL_TEXT},
                                                   {"note"},
                                                   {"samples"}};
    json_t *rows = json_list(answer->document, key), *row;
    budget_rows(budget, top, rows);
    answer_table(answer, key, heading, columns, COUNT_OF(columns));
    size_t i;
    json_array_foreach (rows, i, row) {
        if (!*json_text_at(row, "note"))
            continue;
        answer_paragraph(answer, "Rows of %s or less may rest on fewer than %d samples.",
                         human_seconds(json_number_at(row, "seconds")).text, FEW_SAMPLES);
        break;
    }
}
