#include "proc/base/units.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "proc/base/text.h"

struct short_text short_text_format(const char *format, ...)
{
    struct short_text label;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(label.text, sizeof label.text, format, arguments);
    va_end(arguments);
    return label;
}

static struct short_text figures(double value, const char *suffix)
{
    double size = fabs(value);
    if (size >= 1e15 || (size > 0 && size < 0.1))
        return short_text_format("%.2g%s", value, suffix);
    int decimals = size >= 99.95 || value == floor(value) ? 0 : size >= 0.995 ? 1 : 2;
    return short_text_format("%.*f%s", decimals, value + 0.0, suffix);
}

static struct short_text bytes(double value, const char *per)
{
    static const char *const prefixes[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi"};
    size_t step = 0;
    for (; fabs(value) >= 1023.5 && step + 1 < COUNT_OF(prefixes); step++)
        value /= 1024;
    return figures(step ? value : round(value),
                   short_text_format(" %sB%s", prefixes[step], per).text);
}

static struct short_text seconds(double value)
{
    double size = fabs(value);
    if (size > 0 && size < 0.9995)
        return figures(value * 1e3, " ms");
    if (size < 9.995 && size > 0)
        return short_text_format("%.2f s", value);
    if (size < 600)
        return figures(value, " s");
    if (size < 2 * 3600)
        return figures(value / 60, " min");
    return size < 48 * 3600 ? figures(value / 3600, " h") : figures(value / 86400, " days");
}

static struct short_text percent(double value)
{
    double size = fabs(value);
    if (size > 0 && size < 0.001)
        return short_text_format("<0.001%%");
    /* Rounding must not turn "nearly all" into "all". */
    if (size >= 99.5 && size < 99.95)
        return short_text_format("%.1f%%", value);
    return figures(size >= 9.95 ? round(value) : value, "%");
}

static struct short_text decimal(double value, const char *symbol)
{
    static const char *const prefixes[] = {"", "k", "M", "G"};
    size_t step = 0;
    for (; fabs(value) >= 999.5 && step + 1 < COUNT_OF(prefixes); step++)
        value /= 1000;
    return figures(value, short_text_format(" %s%s", prefixes[step], symbol).text);
}

struct short_text human(enum unit unit, double value)
{
    if (!isfinite(value))
        return short_text_format("unknown");
    switch (unit) {
    case UNIT_SECONDS:
        return seconds(value);
    case UNIT_BYTES:
        return bytes(value, "");
    case UNIT_BYTES_PER_S:
        return bytes(value, "/s");
    case UNIT_PER_S:
        return figures(value, "/s");
    case UNIT_PERCENT:
        return percent(value);
    case UNIT_SHARE:
        return percent(100 * value);
    case UNIT_JOULES:
    case UNIT_WATTS:
        return decimal(value, unit_symbol(unit));
    default:
        return figures(value, "");
    }
}

struct short_text plain_number(double value)
{
    if (!isfinite(value))
        return short_text_format("null");
    if (fabs(value) >= 1e18 || (value != 0 && fabs(value) < 1e-9))
        return short_text_format("%.10g", value);
    if (value == floor(value))
        return short_text_format("%.0f", value + 0.0);
    int decimals = 9 - (int)floor(log10(fabs(value)));
    struct short_text label = short_text_format("%.*f", decimals > 1 ? decimals : 1, value);
    char *end = label.text + strlen(label.text);
    while (end[-1] == '0')
        end--;
    end[end[-1] == '.' ? -1 : 0] = '\0';
    return label;
}

const char *unit_symbol(enum unit unit)
{
    static const char *const symbols[] = {
        [UNIT_NONE] = "1",
        [UNIT_COUNT] = "1",
        [UNIT_SECONDS] = "s",
        [UNIT_BYTES] = "bytes",
        [UNIT_BYTES_PER_S] = "bytes/s",
        [UNIT_PER_S] = "1/s",
        [UNIT_PERCENT] = "percent",
        [UNIT_SHARE] = "1",
        [UNIT_JOULES] = "J",
        [UNIT_WATTS] = "W",
    };
    return symbols[unit];
}

/* Reads a decimal number, never hexadecimal, "inf" or "nan". Returns what follows, or NULL. */
static const char *leading_number(const char *text, double *out)
{
    char *end;
    *out = strtod(text, &end);
    size_t length = (size_t)(end - text);
    if (!length || !isfinite(*out) || strspn(text, " 0123456789+-.eE") < length)
        return NULL;
    return end + strspn(end, " ");
}

bool parse_number(const char *text, double *out)
{
    const char *rest = leading_number(text, out);
    return rest && !*rest;
}

struct suffix {
    const char *spellings;
    double factor;
};

static bool quantity(const char *text, const struct suffix *suffixes, size_t count, double *out)
{
    const char *rest = leading_number(text, out);
    if (!rest || *out < 0)
        return false;
    struct short_text unit = short_text_format("%s", rest);
    for (char *c = unit.text; *c; c++)
        if (*c >= 'A' && *c <= 'Z')
            *c += 'a' - 'A';
    for (size_t i = 0; *rest && i < count; i++) {
        if (text_in_list(unit.text, suffixes[i].spellings)) {
            *out *= suffixes[i].factor;
            return *out < 1e18;
        }
    }
    return !*rest && *out < 1e18;
}

struct error *parse_duration(const char *text, double *seconds)
{
    static const struct suffix suffixes[] = {
        {"ms", 1e-3}, {"s sec", 1}, {"m min", 60}, {"h", 3600}, {"d", 86400}, {"w", 604800},
    };
    if (!quantity(text, suffixes, COUNT_OF(suffixes), seconds) || *seconds > 1e10)
        return error_format("'%s' is not a time such as 250ms, 2s, 5m, 1h or 7d", text);
    return NULL;
}

struct error *parse_size(const char *text, double *bytes)
{
    static const struct suffix suffixes[] = {
        {"b", 1}, {"k kb kib", KIB}, {"m mb mib", MIB}, {"g gb gib", GIB}, {"t tb tib", 1024 * GIB},
    };
    if (!quantity(text, suffixes, COUNT_OF(suffixes), bytes))
        return error_format("'%s' is not a size such as 512M or 16GiB", text);
    return NULL;
}

struct error *parse_percent(const char *text, double *percent)
{
    if (!quantity(text, &(struct suffix){"%", 1}, 1, percent))
        return error_format("'%s' is not a percentage such as 5 or 2.5%%", text);
    return NULL;
}

struct error *parse_integer(const char *text, long lowest, long highest, long *out)
{
    double value;
    if (!parse_number(text, &value) || value != floor(value) || value < (double)lowest ||
        value > (double)highest)
        return error_format("'%s' is not a whole number from %ld to %ld", text, lowest, highest);
    *out = (long)value;
    return NULL;
}
