#include "analyze/import/spelling.h"

#include <ctype.h>
#include <math.h>
#include <time.h>

#include "analyze/dates.h"
#include "proc/base/buffer.h"
#include "proc/base/text.h"
#include "proc/base/units.h"

#define DIGITS "0123456789"
#define SPREADSHEET_EPOCH_DAYS 25569

bool spelling_is_missing(const char *text)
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

static bool read_with(char decimal, const char *text, double *out)
{
    static const char *const separators[] = {".", ",",      " ",      "'",     "’",
                                             "_", "\u00a0", "\u202f", "\u2009"};
    AUTO_BUFFER struct buffer plain = {0};
    bool in_fraction = false;
    size_t digits = 0;
    if (text_after(text, "−")) {
        buffer_add_char(&plain, '-');
        text += strlen("−");
    }
    for (const char *c = text; *c;) {
        const char *after = NULL;
        for (size_t i = 0; !after && *c != decimal && i < COUNT_OF(separators); i++)
            after = text_after(c, separators[i]);
        if (after && (in_fraction || !digits || digits > 3 || !starts_group(after) ||
                      text_equal(buffer_text(&plain), "0")))
            return false;
        in_fraction |= *c == decimal;
        digits = isdigit((unsigned char)*c) ? digits + 1 : 0;
        if (!after)
            buffer_add_char(&plain, (char)(*c == decimal ? '.' : *c));
        c = after ? after : c + 1;
    }
    return parse_number(buffer_text(&plain), out);
}

bool spelling_looks_numeric(const char *text)
{
    double value;
    return read_with('.', text, &value) || read_with(',', text, &value);
}

void spelling_learn_number(struct spelling *spelling, const char *text)
{
    double value;
    bool point = read_with('.', text, &value), comma = read_with(',', text, &value);
    if (!spelling->decimal && point != comma)
        spelling->decimal = point ? '.' : ',';
}

struct error *spelling_number(const struct spelling *spelling, const char *text, double *out)
{
    *out = NAN;
    if (spelling_is_missing(text))
        return NULL;
    if (!spelling_looks_numeric(text))
        return error_format("'%s' is not a number", text);
    if (!spelling->decimal &&
        (strchr(text, ',') || (spelling->point_is_doubtful && strchr(text, '.'))))
        return error_format("'%s' may have a fraction or thousands; say which with --decimal point "
                            "or --decimal comma",
                            text);
    if (!read_with(spelling->decimal == ',' ? ',' : '.', text, out))
        return error_format("'%s' does not use a decimal %s, as the numbers before it do", text,
                            spelling->decimal == ',' ? "comma" : "point");
    return NULL;
}

/* Three numbers, as in 1/2/26. Gives what follows, or NULL. */
static const char *three_numbers(const char *text, long numbers[3], char *separator)
{
    for (int i = 0; i < 3; i++) {
        size_t length = strspn(text, DIGITS);
        if (!length || length > 4 || (i < 2 && (!text[length] || !strchr("/.-", text[length]))))
            return NULL;
        numbers[i] = strtol(text, NULL, 10);
        if (!i)
            *separator = text[length];
        text += length + (i < 2);
    }
    return text;
}

void spelling_learn_date(struct spelling *spelling, const char *text)
{
    long numbers[3];
    char separator = 0;
    if (!spelling->order && three_numbers(text, numbers, &separator) && numbers[0] <= 31 &&
        (numbers[0] > 12) != (numbers[1] > 12))
        spelling->order = numbers[0] > 12 ? 'd' : 'm';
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

static struct error *read_day(const struct spelling *spelling, const char *text, struct tm *parts,
                              const char **rest)
{
    static const char *const named[] = {"%a, %d %b %Y",       "%a, %b %d, %Y", "%a %b %d %T %Y",
                                        "%a %b %d %T UTC %Y", "%a %d %b %Y",   "%d %b %Y",
                                        "%d. %b %Y",          "%d-%b-%Y",      "%d/%b/%Y",
                                        "%b %d, %Y",          "%b %d %Y",      "%Y-%b-%d"};
    long numbers[3];
    char separator = 0;
    if (!(*rest = three_numbers(text, numbers, &separator))) {
        *rest = first_format(text, named, COUNT_OF(named), parts);
        parts->tm_year += 1900;
        parts->tm_mon++;
        return NULL;
    }
    bool year_first = numbers[0] > 31;
    if (!year_first && separator == '-' && numbers[2] <= 31 && !spelling->order_given)
        return error_format("'%s' may have its year first or last; write the year in full, or say "
                            "--dates dmy or --dates mdy",
                            text);
    char order = (char)(spelling->order                                ? spelling->order
                        : separator == '.' || numbers[0] == numbers[1] ? 'd'
                                                                       : 0);
    if (!year_first && !order)
        return error_format(
            "'%s' may have its day or its month first; say which with --dates dmy or --dates mdy",
            text);
    parts->tm_year = (int)numbers[year_first ? 0 : 2];
    parts->tm_mon = (int)numbers[year_first || order == 'd'];
    parts->tm_mday = (int)numbers[year_first ? 2 : order == 'm'];
    return NULL;
}

struct error *spelling_date(const struct spelling *spelling, const char *text, double *unix_s)
{
    static const char *const clocks[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M",
                                         "%H.%M.%S"};
    double number;
    if (date_parse_iso_utc(text, unix_s))
        return NULL;
    if (read_with(strchr(text, ',') ? ',' : '.', text, &number) &&
        ((number > 30000 && number < 80000) || (number > 5e8 && number < 5e12))) {
        *unix_s = round(number < 80000 ? (number - SPREADSHEET_EPOCH_DAYS) * 86400
                        : number < 5e9 ? number
                                       : number / 1000);
        return NULL;
    }
    struct tm parts = {0};
    const char *rest;
    TRY(read_day(spelling, text, &parts, &rest));
    const char *zone =
        rest && *rest ? first_format(rest + strspn(rest, " ,T_"), clocks, COUNT_OF(clocks), &parts)
                      : rest;
    AUTO_FREE char *iso = text_format(
        "%04d-%02d-%02dT%02d:%02d:%02d%s", parts.tm_year + (parts.tm_year < 100 ? 2000 : 0),
        parts.tm_mon, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
        !zone                      ? "?"
        : text_equal(zone, " GMT") ? ""
                                   : zone);
    return date_parse_iso_utc(iso, unix_s)
               ? NULL
               : error_format("'%s' is not a date such as 2026-01-31T09:00:00Z", text);
}
