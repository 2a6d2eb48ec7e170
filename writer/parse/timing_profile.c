/* CIME's timing profile: lines of "KEY : VALUE", in which a component's time is its slowest rank's.
 */
#include <math.h>

#include "proc/base/text.h"
#include "proc/base/units.h"
#include "writer/parse/marks.h"
#include "writer/parse/timers.h"

#define BANNER "-- TIMING PROFILE --"

bool timing_profile_recognise(const char *text)
{
    return strstr(text, BANNER);
}

/* The unit must follow, so that a number that was cut short is not taken. */
static struct error *read_number(char *value, const char *unit, double *out)
{
    char *rest = value;
    const char *number = strsep(&rest, " \t");
    if (!rest || !text_after(text_trim(rest), unit) || !parse_number(number, out) || *out < 0)
        return error_format("'%.40s' is not a number followed by '%s'", number, unit);
    return NULL;
}

/* "ATM Run Time" is ATM, and "CPL COMM Time" is CPL COMM. NULL for any other key, such as the bare
 * "Run Time", which TOT repeats. */
static char *label_of(const char *key)
{
    if (text_equal(key, "Init Time") || text_equal(key, "Final Time") ||
        text_equal(key, "CPL COMM Time"))
        return text_slice(key, strlen(key) - strlen(" Time"));
    size_t length = strcspn(key, " ");
    return length <= MARK_LABEL_LIMIT && text_equal(key + length, " Run Time")
               ? text_slice(key, length)
               : NULL;
}

static struct error *read_line(char *line, struct timer_file *out)
{
    char *value = line;
    const char *key = text_trim(strsep(&value, ":"));
    if (!value)
        return NULL;
    value = text_trim(value);
    if (text_equal(key, "Case"))
        text_replace(&out->case_name, value);
    else if (text_equal(key, "Machine"))
        text_replace(&out->machine, value);
    else if (text_equal(key, "Curr Date"))
        text_replace(&out->date, value);
    else if (text_equal(key, "Model Throughput"))
        return read_number(value, "simulated_years/day", &out->throughput);
    AUTO_FREE char *label = label_of(key);
    if (label && out->timers.count == TIMER_LIMIT)
        return error_format("there are over %d timers", TIMER_LIMIT);
    return label ? read_number(value, "seconds", &timer_list_add(&out->timers, label)->max_s)
                 : NULL;
}

struct error *timing_profile_parse(char *text, struct timer_file *out)
{
    *out = (struct timer_file){.throughput = NAN};
    size_t number = 0, banners = 0;
    for (char *line; (line = timer_file_next_line(&text));) {
        number++;
        if (strstr(line, BANNER) && ++banners > 1)
            return error_format("line %zu: a second timing profile starts; give each its own file",
                                number);
        if (banners)
            TRY(error_wrap(read_line(line, out), "line %zu", number));
    }
    array_each (timer, &out->timers)
        if (text_equal(timer->label, "TOT"))
            return NULL;
    return error_format("line %zu: the timing profile ends with no 'TOT Run Time'", number);
}
