#include "analyze/model/spans.h"

#include <fnmatch.h>
#include <stdio.h>

#include "analyze/statistics/summary.h"
#include "proc/base/text.h"
#include "writer/parse/marks.h"

static size_t group_for(struct spans *spans, const char *label)
{
    AUTO_FREE char *shared = mark_group(label);
    size_t index = names_intern(&spans->labels, shared);
    array_extend(&spans->groups, index + 1);
    return index;
}

static void add_duration(struct span_group *group, double duration_s)
{
    *array_push(&group->durations_s) = duration_s;
    group->total_s += duration_s;
}

static void add_row(void *context, enum table_id table, const union cell *row)
{
    struct spans *spans = context;
    if (table == TABLE_LABELS) {
        size_t group = group_for(spans, row[LABEL_NAME].text);
        *array_push(&spans->group_of_label) = group;
        return;
    }
    long label = row_number(row[SPAN_LABEL], spans->group_of_label.count);
    double end_s = row[SPAN_TIME].number, duration_s = row[SPAN_DURATION].number;
    if (label == NO_ROW || !(duration_s >= 0) || !window_includes(spans->within, end_s))
        return;
    struct span_group *group = &spans->groups.items[spans->group_of_label.items[label]];
    add_duration(group, duration_s);
    *array_push(&group->stretches) = (struct stretch){end_s - duration_s, end_s};
}

static void sort_durations(struct spans *spans)
{
    array_each (group, &spans->groups)
        numbers_sort(&group->durations_s);
}

struct error *spans_read(const struct recording *recording, const window *within, struct spans *out)
{
    *out = (struct spans){.within = within};
    TRY(recording_scan(recording, TABLE_LABELS, ALL_COLUMNS, add_row, out));
    TRY(recording_scan(recording, TABLE_SPANS, ALL_COLUMNS, add_row, out));
    sort_durations(out);
    return NULL;
}

struct error *spans_read_log(const char *path, struct spans *out, size_t *long_lines)
{
    *out = (struct spans){0};
    FILE *file = fopen(path, "re");
    if (!file)
        return error_errno("cannot read %s", path);
    char line[MARK_LINE_LIMIT + 1];
    size_t length = 0;
    for (int c = 0; c != EOF;) {
        c = getc_unlocked(file);
        if (c != EOF && c != '\n' && c != '\r') {
            line[length < MARK_LINE_LIMIT ? length : MARK_LINE_LIMIT] = (char)c;
            if (c != '\0')
                length++;
            continue;
        }
        if (length > MARK_LINE_LIMIT) {
            (*long_lines)++;
            length = 0;
        }
        line[length] = '\0';
        length = 0;
        struct mark mark = mark_parse_output(line);
        if (mark.kind == MARK_TIMED) {
            size_t group = group_for(out, mark.label);
            add_duration(&out->groups.items[group], mark.number);
        }
    }
    struct error *error = ferror(file) ? error_errno("cannot read %s", path) : NULL;
    fclose(file);
    sort_durations(out);
    return error;
}

void spans_deinit(struct spans *spans)
{
    array_each (group, &spans->groups) {
        array_free(&group->durations_s);
        array_free(&group->stretches);
    }
    array_free(&spans->groups);
    array_free(&spans->group_of_label);
    names_deinit(&spans->labels);
}

struct matching {
    const char *glob;
    ARRAY(bool) labels;
    window stretches;
};

static void add_matching(void *context, enum table_id table, const union cell *row)
{
    struct matching *matching = context;
    if (table == TABLE_LABELS) {
        const char *label = row[LABEL_NAME].text;
        *array_push(&matching->labels) =
            text_equal(label, matching->glob) || fnmatch(matching->glob, label, 0) == 0;
        return;
    }
    long label = row_number(row[SPAN_LABEL], matching->labels.count);
    if (label != NO_ROW && matching->labels.items[label] && row[SPAN_DURATION].number >= 0)
        *array_push(&matching->stretches) = (struct stretch){
            row[SPAN_TIME].number - row[SPAN_DURATION].number, row[SPAN_TIME].number};
}

struct error *spans_narrow(const struct recording *recording, const char *glob, window *within)
{
    struct matching matching = {glob};
    struct error *error =
        recording_scan(recording, TABLE_LABELS, ALL_COLUMNS, add_matching, &matching);
    if (!error)
        error = recording_scan(recording, TABLE_SPANS, ALL_COLUMNS, add_matching, &matching);
    if (!error && !matching.stretches.count)
        error = error_format(
            "--span: no span of this run matches '%s' (see: runprof-analyze spans)", glob);
    window_intersect(within, matching.stretches.items, matching.stretches.count);
    array_free(&matching.labels);
    array_free(&matching.stretches);
    return error;
}
