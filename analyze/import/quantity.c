#include "analyze/import/quantity.h"

#include <ctype.h>
#include <math.h>

#include "proc/base/text.h"

static bool is_exponent(const char *c)
{
    return tolower((unsigned char)*c) == 'e' &&
           isdigit((unsigned char)c[c[1] == '+' || c[1] == '-' ? 2 : 1]);
}

const char *quantity_unit(const char *text)
{
    const char *c = text;
    while (*c && *c != '%' && !text_after(c, "µ") &&
           (!isalpha((unsigned char)*c) || is_exponent(c)))
        c++;
    return strcspn(text, "0123456789") < (size_t)(c - text) ? c : NULL;
}

char *quantity_number(const char *text)
{
    const char *unit = quantity_unit(text);
    AUTO_FREE char *number = text_slice(text, unit ? (size_t)(unit - text) : strlen(text));
    if (text_ends_with(number, NO_BREAK_SPACE))
        number[strlen(number) - strlen(NO_BREAK_SPACE)] = '\0';
    return text_copy(text_trim(number));
}

/* A lone "m" is minutes and "M" a size, so the word is first tried as it is written. */
enum unit quantity_kind(const char *word, double *factor)
{
    static const struct {
        const char *spellings;
        enum unit unit;
        double factor;
    } units[] = {
        {"ns", UNIT_SECONDS, 1e-9},
        {"us µs usec", UNIT_SECONDS, 1e-6},
        {"ms msec", UNIT_SECONDS, 1e-3},
        {"s sec secs second seconds", UNIT_SECONDS, 1},
        {"m min mins minute minutes", UNIT_SECONDS, 60},
        {"h hr hrs hour hours", UNIT_SECONDS, 3600},
        {"d day days", UNIT_SECONDS, DAY_S},
        {"b byte bytes", UNIT_BYTES, 1},
        {"k kb kib", UNIT_BYTES, KIB},
        {"M mb mib", UNIT_BYTES, MIB},
        {"g gb gib", UNIT_BYTES, GIB},
        {"t tb tib", UNIT_BYTES, KIB * GIB},
        {"p pb pib", UNIT_BYTES, MIB * GIB},
        {"%", UNIT_PERCENT, 1},
    };
    struct short_text lower = short_text_format("%s", word);
    for (char *c = lower.text; *c && !text_equal(word, "M"); c++)
        *c = (char)tolower((unsigned char)*c);
    for (size_t i = 0; *word && i < COUNT_OF(units); i++) {
        if (!strchr(word, ' ') && text_in_list(lower.text, units[i].spellings)) {
            *factor = units[i].factor;
            return units[i].unit;
        }
    }
    *factor = 1;
    return UNIT_NONE;
}

bool quantity_parse_clock(const char *text, double *seconds)
{
    AUTO_FREE char *copy = text_copy(text);
    char *rest = copy, *comma = strchr(copy, ',');
    double days = 0, part;
    if (comma)
        *comma = '.';
    if (strchr(rest, '-') && strchr(rest, ':') && !parse_number(strsep(&rest, "-"), &days))
        return false;
    *seconds = 0;
    for (int pieces = 0; rest; pieces++) {
        if (pieces == 3 || !parse_number(strsep(&rest, ":"), &part) || part < 0 ||
            (pieces && part > 60))
            return false;
        *seconds = 60 * *seconds + part;
    }
    *seconds += days * DAY_S;
    return true;
}

/* How many of `unit` one of `word` is, or NAN if it measures something else. */
static double factor_of(const char *word, enum unit unit)
{
    double factor;
    if (unit == UNIT_BYTES_PER_S && text_ends_with(word, "/s")) {
        AUTO_FREE char *size = text_slice(word, strlen(word) - strlen("/s"));
        return quantity_kind(size, &factor) == UNIT_BYTES ? factor : NAN;
    }
    enum unit kind = quantity_kind(word, &factor);
    if (kind == UNIT_PERCENT && unit == UNIT_SHARE)
        return 0.01;
    if (unit == UNIT_BYTES && text_equal(word, "m"))
        return MIB;
    return kind == unit && kind != UNIT_NONE ? factor : NAN;
}

static const char *what_it_measures(enum unit unit)
{
    if (unit == UNIT_SECONDS)
        return "a time such as 101.2 s";
    return unit == UNIT_BYTES ? "a size such as 1.5 GB" : "a number in this column's unit";
}

/* Only a time may have several terms. */
static struct error *add_terms(const struct cell_style *style, const char *text, enum unit unit,
                               double *sum)
{
    *sum = 0;
    for (const char *term = text; *term;) {
        const char *start = quantity_unit(term);
        size_t length = start ? strcspn(start, " 0123456789") : 0;
        AUTO_FREE char *number = quantity_number(term),
                       *word = text_slice(start ? start : "", length);
        double value, factor = factor_of(word, unit);
        if (!start || isnan(factor) || (term != text && unit != UNIT_SECONDS))
            return error_format("'%s' is not %s", text, what_it_measures(unit));
        TRY(cell_parse_number(style, number, &value));
        *sum += value * factor;
        term = start + length + strspn(start + length, " ");
    }
    return NULL;
}

struct error *quantity_parse(const struct cell_style *style, const char *text, enum unit unit,
                             double bare, double *out)
{
    const char *word = quantity_unit(text);
    if (unit == UNIT_SECONDS && strchr(text, ':')) {
        if (strchr(text, ':') == strrchr(text, ':') && !strpbrk(text, ".,"))
            return error_format("'%s' may be hours and minutes, or minutes and seconds; write it "
                                "as H:MM:SS",
                                text);
        return quantity_parse_clock(text, out) ? NULL : error_format("'%s' is not H:MM:SS", text);
    }
    if (word && *word) {
        TRY(add_terms(style, text, unit, out));
    } else {
        TRY(cell_parse_number(style, text, out));
        *out *= bare;
    }
    return isinf(*out) ? error_format("'%s' is too large", text) : NULL;
}
