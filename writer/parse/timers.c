#include "writer/parse/timers.h"

#include <math.h>

#include "proc/base/text.h"

struct timer_figures *timer_list_add(timer_list *timers, const char *label)
{
    struct timer *timer = array_push(timers);
    *timer = (struct timer){text_copy(label), {NAN, NAN, NAN, NAN, NAN, NAN, NAN}};
    return &timer->figures;
}

void timer_list_free(timer_list *timers)
{
    array_each (timer, timers)
        free(timer->label);
    array_free(timers);
}

json_t *timer_to_json(const char *label, const struct timer_figures *figures)
{
    json_t *item = json_object();
    json_set_text(item, "label", label);
    json_set_number(item, "count", figures->count);
    json_set_number(item, "ranks", figures->ranks);
    json_set_number(item, "min_s", figures->min_s);
    json_set_number(item, "min_rank", figures->min_rank);
    json_set_number(item, "mean_s", figures->mean_s);
    json_set_number(item, "max_s", figures->max_s);
    json_set_number(item, "max_rank", figures->max_rank);
    return item;
}

void timer_list_add_json(timer_list *timers, const json_t *item)
{
    *timer_list_add(timers, json_text_at(item, "label")) = (struct timer_figures){
        .count = json_number_at(item, "count"),
        .ranks = json_number_at(item, "ranks"),
        .min_s = json_number_at(item, "min_s"),
        .min_rank = json_number_at(item, "min_rank"),
        .mean_s = json_number_at(item, "mean_s"),
        .max_s = json_number_at(item, "max_s"),
        .max_rank = json_number_at(item, "max_rank"),
    };
}

void timer_file_deinit(struct timer_file *file)
{
    timer_list_free(&file->timers);
    free(file->case_name);
    free(file->machine);
    free(file->date);
}

char *timer_file_next_line(char **text)
{
    char *line = strsep(text, "\n");
    if (!line)
        return NULL;
    for (char *end = line + strlen(line); end > line && strchr(",; \t\r", end[-1]);)
        *--end = '\0';
    return text_trim(line);
}
