#include "sampler/marks/collector.h"

#include <math.h>
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "proc/base/text.h"
#include "writer/parse/marks.h"

enum {
    DETAILED_LABELS = 10000, /* past this, siblings share one */
    LABEL_LIMIT = 20000,
    OPEN_LIMIT = 1024,
    OWN_METRIC_LIMIT = 64,
    BURST_MARKS = 200000,
    MARKS_PER_S = 5000,
    MATCH_STEP_LIMIT = 200000,
};

/* Two spans of one label that are each this long can hardly end within a moment of each other. */
#define LONG_SPAN_S 0.05
#define SAME_MOMENT_S 0.001

struct pattern {
    char *name;
    pcre2_code *code;
    bool matched, has_number; /* the second, in the last match */
};

struct bunch {
    double time_s, spans;
};

struct held_value {
    double time_s, number;
    bool is_held;
};

struct collector {
    struct recorder *recorder;
    const struct secrets *secrets;
    bool wants_marks;
    ARRAY(struct pattern) patterns;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    struct names labels, own_metrics;
    ARRAY(struct begun {
        long label;
        double time_s;
    }) open;
    double spent; /* marks taken, less what time has earned */
    double losses[LOSS_KINDS];
    ARRAY(struct held_value) last_values; /* by label */
    ARRAY(struct bunch) bunches;          /* by label: its last long spans */
    double long_spans, bunched_spans, largest_bunch;
};

static struct error *add_pattern(struct collector *collector, const char *text, json_t *description)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        return error_format("'%s' is not NAME=REGEX", text);
    struct pattern *pattern = array_push(&collector->patterns);
    pattern->name = text_slice(text, (size_t)(equals - text));
    char *direction = strchr(pattern->name, ':');
    if (direction && text_in_list(direction, ":higher :lower"))
        *direction++ = '\0';
    if (!mark_name_is_free(pattern->name) ||
        json_object_get(json_object_get(description, "metrics"), pattern->name))
        return error_format("'%s' is taken, or is not made of letters, digits and _",
                            pattern->name);
    int code;
    PCRE2_SIZE offset;
    pattern->code =
        pcre2_compile((PCRE2_SPTR)equals + 1, PCRE2_ZERO_TERMINATED, 0, &code, &offset, NULL);
    if (!pattern->code) {
        PCRE2_UCHAR cause[128];
        pcre2_get_error_message(code, cause, sizeof cause);
        return error_format("'%s': %s", equals + 1, (const char *)cause);
    }
    json_set_number(json_section(description, "metrics"), pattern->name, NAN);
    if (direction)
        json_set_text(json_section(description, "better"), pattern->name, direction);
    return NULL;
}

struct error *collector_create(const struct options *options, json_t *description,
                               struct collector **out)
{
    struct collector *collector = *out = allocate(1, sizeof *collector);
    collector->wants_marks = options->marks;
    collector->match = pcre2_match_data_create(2, NULL);
    collector->limits = pcre2_match_context_create(NULL);
    if (!collector->match || !collector->limits)
        allocate_fail();
    pcre2_set_match_limit(collector->limits, MATCH_STEP_LIMIT);
    array_each (text, &options->metrics)
        TRY(error_wrap(add_pattern(collector, *text, description), "--metric"));
    return NULL;
}

void collector_attach(struct collector *collector, struct recorder *recorder,
                      const struct secrets *secrets)
{
    collector->recorder = recorder;
    collector->secrets = secrets;
}

void collector_lose(struct collector *collector, enum loss loss)
{
    collector->losses[loss]++;
}

static long label_row(struct collector *collector, const char *label)
{
    size_t row;
    if (names_find(&collector->labels, label, &row))
        return (long)row;
    AUTO_FREE char *safe = redact_text(collector->secrets, label);
    names_intern(&collector->labels, label);
    return recorder_add(collector->recorder, TABLE_LABELS, &(union cell){.text = safe});
}

/* False, with the loss counted, if marks come too fast. */
static bool spend(struct collector *collector, double time_s)
{
    collector->spent = fmax(collector->spent, MARKS_PER_S * time_s);
    if (collector->spent - MARKS_PER_S * time_s >= BURST_MARKS) {
        collector_lose(collector, LOSS_FLOOD);
        return false;
    }
    collector->spent++;
    return true;
}

/* NO_ROW, with the loss counted, if there is no room for another mark with that label. */
static long admit(struct collector *collector, const char *label, double time_s)
{
    struct names *labels = &collector->labels;
    size_t row;
    AUTO_FREE char *group = NULL;
    if (labels->texts.count >= DETAILED_LABELS && !names_find(labels, label, &row))
        label = group = mark_group(label);
    if (labels->texts.count >= LABEL_LIMIT && !names_find(labels, label, &row)) {
        collector_lose(collector, LOSS_FLOOD);
        return NO_ROW;
    }
    return spend(collector, time_s) ? label_row(collector, label) : NO_ROW;
}

static void write_value(struct collector *collector, long label, struct held_value value)
{
    union cell row[VALUE_COLUMNS] = {[VALUE_TIME] = {value.time_s},
                                     [VALUE_LABEL] = {(double)label},
                                     [VALUE_NUMBER] = {value.number}};
    recorder_add(collector->recorder, TABLE_VALUES, row);
}

/* A metric is its last value, so in a flood that one is held back and not lost. */
static void add_value(struct collector *collector, const char *name, double number, double time_s)
{
    long label = label_row(collector, name);
    struct held_value value = {time_s, number, .is_held = !spend(collector, time_s)};
    array_extend(&collector->last_values, (size_t)label + 1);
    collector->last_values.items[label] = value;
    if (!value.is_held)
        write_value(collector, label, value);
}

static void add_span(struct collector *collector, long label, double duration_s, double time_s)
{
    union cell row[SPAN_COLUMNS] = {
        [SPAN_TIME] = {time_s}, [SPAN_DURATION] = {duration_s}, [SPAN_LABEL] = {(double)label}};
    recorder_add(collector->recorder, TABLE_SPANS, row);
}

static void note_arrival(struct collector *collector, long label, double time_s)
{
    array_extend(&collector->bunches, (size_t)label + 1);
    struct bunch *bunch = &collector->bunches.items[label];
    bool joins = bunch->spans && time_s - bunch->time_s < SAME_MOMENT_S;
    collector->long_spans += bunch->spans > 0;
    collector->bunched_spans += joins;
    *bunch = (struct bunch){time_s, joins ? bunch->spans + 1 : 1};
    collector->largest_bunch = fmax(collector->largest_bunch, bunch->spans);
}

static void take_mark(struct collector *collector, const struct mark *mark, double time_s)
{
    size_t index = collector->open.count;
    if (mark->kind == MARK_VALUE) {
        bool has_room = collector->own_metrics.texts.count < OWN_METRIC_LIMIT ||
                        names_find(&collector->own_metrics, mark->label, &index);
        if (has_room && mark_name_is_free(mark->label))
            add_value(collector, names_keep(&collector->own_metrics, mark->label), mark->number,
                      time_s);
        else
            collector_lose(collector, has_room ? LOSS_MALFORMED : LOSS_FLOOD);
        return;
    }
    long label = admit(collector, mark->label, time_s);
    if (label == NO_ROW)
        return;
    if (mark->kind == MARK_TIMED) {
        add_span(collector, label, mark->number, time_s);
        if (mark->number >= LONG_SPAN_S)
            note_arrival(collector, label, time_s);
    } else if (mark->kind == MARK_BEGIN) {
        if (index == OPEN_LIMIT) {
            array_remove(&collector->open, 0);
            collector_lose(collector, LOSS_UNENDED);
        }
        *array_push(&collector->open) = (struct begun){label, time_s};
    } else {
        while (index && collector->open.items[index - 1].label != label)
            index--;
        if (index == 0) {
            collector_lose(collector, LOSS_UNMATCHED);
            return;
        }
        index--;
        add_span(collector, label, time_s - collector->open.items[index].time_s, time_s);
        array_remove(&collector->open, index);
    }
}

/* The first group of the line's last match; with no group, the whole match. */
static void match_pattern(struct collector *collector, struct pattern *pattern, const char *line,
                          double time_s)
{
    const PCRE2_SIZE *found = pcre2_get_ovector_pointer(collector->match);
    size_t length = strlen(line);
    double value = NAN, number;
    bool matched = false;
    for (size_t from = 0; length > from; from = found[1] > from ? found[1] : from + 1) {
        int groups = pcre2_match(pattern->code, (PCRE2_SPTR)line, length, from, 0, collector->match,
                                 collector->limits);
        if (groups < 0)
            break;
        bool has_group = groups != 1 && found[2] != PCRE2_UNSET;
        const PCRE2_SIZE *range = has_group ? &found[2] : &found[0];
        AUTO_FREE char *text =
            text_slice(line + range[0], range[1] > range[0] ? range[1] - range[0] : 0);
        /* Fortran writes an exponent with a D. */
        if (strpbrk(text, "Dd"))
            *strpbrk(text, "Dd") = 'e';
        /* A pattern such as [\d.]+ also takes the full stop that ends a sentence, or that alone. */
        if (text_ends_with(text, "."))
            text[strlen(text) - 1] = '\0';
        if (!*text_trim(text))
            continue;
        value = parse_number(text_trim(text), &number) ? number : NAN;
        matched = true;
    }
    if (!matched)
        return;
    pattern->matched = true;
    pattern->has_number = !isnan(value);
    add_value(collector, pattern->name, value, time_s);
}

bool collector_take(struct collector *collector, char *line, bool is_output, double time_s)
{
    for (size_t i = 0; is_output && i < collector->patterns.count; i++)
        match_pattern(collector, &collector->patterns.items[i], line, time_s);
    if (!collector->wants_marks || !*line)
        return false;
    struct mark mark = is_output ? mark_parse_output(line) : mark_parse_command(line);
    if (mark.kind != MARK_NONE)
        take_mark(collector, &mark, time_s);
    else if (!is_output)
        collector_lose(collector, LOSS_MALFORMED);
    return mark.kind != MARK_NONE;
}

void collector_finish(struct collector *collector)
{
    static const char *const phrases[LOSS_KINDS] = {
        "lines over 8 KiB",        "stretches of output that came too fast to read",
        "marks beyond the limits", "lines that are not marks",
        "ends with no begin",      "begins with no end"};
    AUTO_BUFFER struct buffer text = {0};
    array_each (value, &collector->last_values)
        if (value->is_held)
            write_value(collector, value - collector->last_values.items, *value);
    collector->losses[LOSS_UNENDED] += (double)collector->open.count;
    for (int loss = 0; loss < LOSS_KINDS; loss++)
        if (collector->losses[loss])
            buffer_format(&text, "%s%s (%.0f)", text.length ? ", " : "", phrases[loss],
                          collector->losses[loss]);
    if (text.length)
        recorder_warn(collector->recorder, "marks-dropped", "left out of marks and metrics: %s",
                      text.data);
    buffer_truncate(&text, 0);
    array_each (pattern, &collector->patterns)
        if (!pattern->has_number)
            buffer_format(&text, "%s%s %s", text.length ? "; " : "",
                          pattern->matched ? "the last match is no number for"
                                           : "no line of output gave a number for",
                          pattern->name);
    if (text.length)
        recorder_warn(collector->recorder, "metric-unmatched", "%s", text.data);
    /* Threads or ranks that keep in step do end together. */
    if (collector->bunched_spans > 0.75 * collector->long_spans &&
        collector->largest_bunch > known_or(recorder_peak(collector->recorder, METRIC_THREADS), 1))
        recorder_warn(collector->recorder, "marks-buffered",
                      "marks arrived in bursts, so their lengths are known but not when they ran. "
                      "Have the job flush its output, as python -u does");
}
