/* GPTL's statistics over ranks. Versions differ in their columns, and a timer's name may have
 * spaces and no quotes, so a row is read from its end, by the heading. */
#include <math.h>

#include "proc/base/text.h"
#include "proc/base/units.h"
#include "writer/parse/marks.h"
#include "writer/parse/timers.h"

#define GAPS " \t()"
enum { MOST_COLUMNS = 256 };

/* Where each figure is among the words that follow the name, or -1. */
struct layout {
    int width, on, count, ranks, threads, total, mean, max, min;
};

static bool is_heading(const char *line)
{
    line += strspn(line, " \t");
    size_t length = strcspn(line, "\r\n");
    return text_after(line, "name") && strchr(" \t", line[strlen("name")]) &&
           memmem(line, length, "wallmax", strlen("wallmax")) &&
           memmem(line, length, "wallmin", strlen("wallmin")) && memchr(line, '(', length);
}

bool gptl_recognise(const char *text)
{
    for (const char *line = text; *line; line += strspn(line, "\r\n")) {
        if (is_heading(line))
            return true;
        line += strcspn(line, "\r\n");
    }
    return false;
}

static struct error *read_heading(char *line, struct layout *out)
{
    *out = (struct layout){0, -1, -1, -1, -1, -1, -1, -1, -1};
    char *rest;
    strtok_r(line, GAPS, &rest);
    for (const char *word; (word = strtok_r(NULL, GAPS, &rest)); out->width++) {
        if (text_equal(word, "on"))
            out->on = out->width;
        else if (text_in_list(word, "count ncalls"))
            out->count = out->width;
        else if (text_in_list(word, "processes nranks"))
            out->ranks = out->width;
        else if (text_equal(word, "threads"))
            out->threads = out->width;
        else if (text_equal(word, "walltotal"))
            out->total = out->width;
        else if (text_equal(word, "mean_time"))
            out->mean = out->width;
        else if (text_equal(word, "wallmax"))
            out->max = out->width;
        else if (text_equal(word, "wallmin"))
            out->min = out->width;
    }
    /* Each extreme is followed by its rank. */
    if (out->max < 0 || out->min < out->max + 2 || out->width < out->min + 2 ||
        out->width > MOST_COLUMNS)
        return error_format("the heading is not GPTL's 'wallmax (RANK) wallmin (RANK)'");
    return NULL;
}

/* Cuts the last word off the text before `*end`. */
static const char *take_last_word(const char *line, char **end)
{
    while (*end > line && strchr(GAPS, (*end)[-1]))
        *--*end = '\0';
    while (*end > line && !strchr(GAPS, (*end)[-1]))
        --*end;
    return *end;
}

static double number_at(const double *numbers, int column)
{
    return column < 0 ? NAN : numbers[column];
}

static struct error *add_timer(char *name, const double *numbers, const struct layout *layout,
                               struct timer_file *out)
{
    if (*name == '"' && name[1] && text_ends_with(name, "\"")) {
        name[strlen(name) - 1] = '\0';
        name = text_trim(name + 1);
    }
    if (!*name || strlen(name) > MARK_LABEL_LIMIT)
        return error_format("a timer's name must have 1 to %d bytes", MARK_LABEL_LIMIT);
    if (out->timers.count == TIMER_LIMIT)
        return error_format("there are over %d timers", TIMER_LIMIT);
    double min_s = numbers[layout->min], max_s = numbers[layout->max];
    if (min_s < 0 || max_s < min_s)
        return error_format("the times of '%s' are below 0 or out of order", name);
    double mean_s = layout->mean >= 0
                        ? numbers[layout->mean]
                        : number_at(numbers, layout->total) / number_at(numbers, layout->threads);
    *timer_list_add(&out->timers, name) = (struct timer_figures){
        .count = number_at(numbers, layout->count),
        .ranks = number_at(numbers, layout->ranks),
        .min_s = min_s,
        .min_rank = numbers[layout->min + 1],
        /* The total has more digits than the extremes, which must not leave the mean outside. */
        .mean_s = isfinite(mean_s) ? fmin(fmax(mean_s, min_s), max_s) : NAN,
        .max_s = max_s,
        .max_rank = numbers[layout->max + 1],
    };
    return NULL;
}

static struct error *read_row(char *line, const struct layout *layout, struct timer_file *out)
{
    bool is_running = strstr(line, "NOT PRINTED: timer is currently ON");
    double numbers[MOST_COLUMNS] = {0};
    char *end = line + strlen(line);
    if (!is_running && !text_ends_with(line, ")"))
        return error_format("the row is cut short, or is not one of GPTL's");
    for (int column = layout->width - 1; !is_running && column >= 0; column--) {
        const char *word = take_last_word(line, &end);
        if (column == layout->on && text_in_list(word, "y -"))
            is_running = text_equal(word, "y");
        else if (!parse_number(word, &numbers[column]))
            return error_format("'%.40s' is not a number, or the row lacks a column", word);
    }
    *end = '\0';
    if (!is_running)
        return add_timer(text_trim(line), numbers, layout, out);
    out->unstopped++;
    return NULL;
}

/* What stands between one table and the next, when a program appends to the file. */
static bool is_preamble(const char *line)
{
    return text_after(line, "*****") || text_after(line, "$Id:") ||
           text_after(line, "Total ranks in communicator");
}

struct error *gptl_parse(char *text, struct timer_file *out)
{
    *out = (struct timer_file){.throughput = NAN};
    struct layout layout = {0};
    size_t number = 0;
    for (char *line; (line = timer_file_next_line(&text));) {
        number++;
        if (is_heading(line)) {
            /* Timers only grow, so the last table has it all. */
            timer_list_free(&out->timers);
            out->unstopped = 0;
            TRY(error_wrap(read_heading(line, &layout), "line %zu", number));
        } else if (is_preamble(line)) {
            layout.width = 0;
        } else if (layout.width && *line) {
            TRY(error_wrap(read_row(line, &layout, out), "line %zu", number));
        }
    }
    return out->timers.count
               ? NULL
               : error_format("line %zu: GPTL's table ends with no timer that had stopped", number);
}
