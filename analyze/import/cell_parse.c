#include "analyze/import/cell_parse.h"

#include <ctype.h>
#include <math.h>
#include <time.h>

#include "analyze/dates.h"
#include "proc/base/buffer.h"
#include "proc/base/text.h"
#include "proc/base/units.h"

#define DIGITS "0123456789"
#define SPREADSHEET_EPOCH_DAYS 25569

bool cell_is_missing(const char *text)
{
    static const char *const words[] = {"",    "-",    "na",   "n/a", "#n/a",
                                        "nan", "null", "none", "–",   "—"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return false;
}

/* Whether exactly three digits come next, as after a separator of thousands. */
static bool starts_group(const char *text)
{
    return strspn(text, DIGITS) == 3;
}

/* What follows a separator of thousands at the start of the text, or NULL. */
static const char *after_separator(const char *text, char decimal)
{
    static const char *const separators[] = {".", ",",      " ",      "'",     "’",
                                             "_", "\u00a0", "\u202f", "\u2009"};
    for (size_t i = 0; *text != decimal && i < COUNT_OF(separators); i++)
        if (text_after(text, separators[i]))
            return text + strlen(separators[i]);
    return NULL;
}

static bool read_with(char decimal, const char *text, double *out)
{
    AUTO_BUFFER struct buffer plain = {0};
    bool in_fraction = false;
    size_t digits = 0;
    if (text_after(text, "−")) {
        buffer_add_char(&plain, '-');
        text += strlen("−");
    }
    for (const char *c = text; *c;) {
        const char *group = after_separator(c, decimal);
        if (group) {
            bool follows_group =
                digits >= 1 && digits <= 3 && !text_equal(buffer_text(&plain), "0");
            if (in_fraction || !follows_group || !starts_group(group))
                return false;
            digits = 0;
            c = group;
            continue;
        }
        in_fraction |= *c == decimal;
        digits = isdigit((unsigned char)*c) ? digits + 1 : 0;
        buffer_add_char(&plain, (char)(*c == decimal ? '.' : *c));
        c++;
    }
    return parse_number(buffer_text(&plain), out);
}

bool cell_looks_numeric(const char *text)
{
    double value;
    return read_with('.', text, &value) || read_with(',', text, &value);
}

void cell_learn_number(struct cell_style *style, const char *text)
{
    double value;
    bool point = read_with('.', text, &value), comma = read_with(',', text, &value);
    if (!style->decimal && point != comma)
        style->decimal = point ? '.' : ',';
}

struct error *cell_parse_number(const struct cell_style *style, const char *text, double *out)
{
    *out = NAN;
    if (cell_is_missing(text))
        return NULL;
    if (!cell_looks_numeric(text))
        return error_format("'%s' is not a number", text);
    if (!style->decimal && (strchr(text, ',') || (style->point_is_doubtful && strchr(text, '.'))))
        return error_format("'%s' may have a fraction or thousands; say which with --decimal point "
                            "or --decimal comma",
                            text);
    if (!read_with(style->decimal == ',' ? ',' : '.', text, out))
        return error_format("'%s' does not use a decimal %s, as the numbers before it do", text,
                            style->decimal == ',' ? "comma" : "point");
    return NULL;
}

/* Three numbers, as in 1/2/26. Gives what follows, or NULL. */
static const char *three_numbers(const char *text, long numbers[3], char *separator)
{
    for (int i = 0; i < 3; i++) {
        size_t length = strspn(text, DIGITS);
        if (!length || length > 4)
            return NULL;
        numbers[i] = strtol(text, NULL, 10);
        text += length;
        if (i == 2)
            break;
        if (!*text || !strchr("/.-", *text))
            return NULL;
        if (i == 0)
            *separator = *text;
        text++;
    }
    return text;
}

void cell_learn_date(struct cell_style *style, const char *text)
{
    long numbers[3];
    char separator = 0;
    if (style->order != ORDER_UNKNOWN || !three_numbers(text, numbers, &separator) ||
        numbers[0] > 31)
        return;
    bool first_may_be_month = numbers[0] <= 12, second_may_be_month = numbers[1] <= 12;
    if (first_may_be_month != second_may_be_month)
        style->order = first_may_be_month ? ORDER_MONTH_FIRST : ORDER_DAY_FIRST;
}

static const char *first_format(const char *text, const char *const *formats, size_t count,
                                struct tm *parts)
{
    for (size_t i = 0; i < count; i++) {
        struct tm trial = *parts;
        const char *rest = strptime(text, formats[i], &trial);
        if (rest) {
            *parts = trial;
            return rest;
        }
    }
    return NULL;
}

/* The year and the month are kept as they are written, not as mktime counts them. */
static void set_day(struct tm *parts, long year, long month, long day)
{
    parts->tm_year = (int)year;
    parts->tm_mon = (int)month;
    parts->tm_mday = (int)day;
}

static struct error *read_day(const struct cell_style *style, const char *text, struct tm *parts,
                              const char **rest)
{
    static const char *const named[] = {"%a, %d %b %Y",       "%a, %b %d, %Y", "%a %b %d %T %Y",
                                        "%a %b %d %T UTC %Y", "%a %d %b %Y",   "%d %b %Y",
                                        "%d. %b %Y",          "%d-%b-%Y",      "%d/%b/%Y",
                                        "%b %d, %Y",          "%b %d %Y",      "%Y-%b-%d"};
    long numbers[3];
    char separator = 0;
    *rest = three_numbers(text, numbers, &separator);
    if (!*rest) {
        *rest = first_format(text, named, COUNT_OF(named), parts);
        parts->tm_year += 1900;
        parts->tm_mon++;
        return NULL;
    }
    bool year_first = numbers[0] > 31;
    if (!year_first && separator == '-' && numbers[2] <= 31 && !style->order_given)
        return error_format("'%s' may have its year first or last; write the year in full, or say "
                            "--dates dmy or --dates mdy",
                            text);
    enum date_order order = style->order;
    /* Dots are written only with the day first, and 5/5 is the same either way. */
    if (order == ORDER_UNKNOWN && (separator == '.' || numbers[0] == numbers[1]))
        order = ORDER_DAY_FIRST;
    if (!year_first && order == ORDER_UNKNOWN)
        return error_format(
            "'%s' may have its day or its month first; say which with --dates dmy or --dates mdy",
            text);
    if (year_first)
        set_day(parts, numbers[0], numbers[1], numbers[2]);
    else if (order == ORDER_DAY_FIRST)
        set_day(parts, numbers[2], numbers[1], numbers[0]);
    else
        set_day(parts, numbers[2], numbers[0], numbers[1]);
    return NULL;
}

/* A spreadsheet's count of days, or Unix time in seconds or milliseconds. The size tells which. */
static bool read_number_as_date(const char *text, double *unix_s)
{
    double number;
    if (!read_with(strchr(text, ',') ? ',' : '.', text, &number))
        return false;
    if (number > 30000 && number < 80000)
        *unix_s = round((number - SPREADSHEET_EPOCH_DAYS) * 86400);
    else if (number > 5e8 && number < 5e9)
        *unix_s = round(number);
    else if (number >= 5e9 && number < 5e12)
        *unix_s = round(number / 1000);
    else
        return false;
    return true;
}

struct error *cell_parse_date(const struct cell_style *style, const char *text, double *unix_s)
{
    static const char *const clocks[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M",
                                         "%H.%M.%S"};
    if (date_parse_iso_utc(text, unix_s) || read_number_as_date(text, unix_s))
        return NULL;
    struct tm parts = {0};
    const char *rest;
    TRY(read_day(style, text, &parts, &rest));
    if (rest && *rest)
        rest = first_format(rest + strspn(rest, " ,T_"), clocks, COUNT_OF(clocks), &parts);
    if (rest) {
        int year = parts.tm_year < 100 ? 2000 + parts.tm_year : parts.tm_year;
        const char *zone = text_equal(rest, " GMT") ? "" : rest;
        AUTO_FREE char *iso =
            text_format("%04d-%02d-%02dT%02d:%02d:%02d%s", year, parts.tm_mon, parts.tm_mday,
                        parts.tm_hour, parts.tm_min, parts.tm_sec, zone);
        if (date_parse_iso_utc(iso, unix_s))
            return NULL;
    }
    return error_format("'%s' is not a date such as 2026-01-31T09:00:00Z", text);
}
