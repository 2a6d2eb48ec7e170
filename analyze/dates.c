#include "analyze/dates.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "proc/base/text.h"

/* Takes exactly `count` digits, after `separator` if that is there. */
static bool take_digits(const char **text, char separator, int count, int *out)
{
    const char *at = *text;
    if (separator && *at == separator)
        at++;
    int value = 0;
    for (int i = 0; i < count; i++, at++) {
        if (!isdigit((unsigned char)*at))
            return false;
        value = value * 10 + (*at - '0');
    }
    *text = at;
    *out = value;
    return true;
}

static bool take_zone(const char **text, bool *zoned, double *offset_s)
{
    int hours, minutes = 0;
    if (**text == ' ')
        (*text)++;
    if (**text == 'Z' || **text == 'z' || text_after(*text, "UTC")) {
        *text += **text == 'U' ? 3 : 1;
        *zoned = true;
    } else if (**text == '+' || **text == '-') {
        int sign = **text == '-' ? -1 : 1;
        (*text)++;
        if (!take_digits(text, 0, 2, &hours) || hours > 14)
            return false;
        take_digits(text, ':', 2, &minutes);
        *offset_s = sign * (hours * 3600 + minutes * 60);
        *zoned = true;
    }
    return !**text;
}

static bool parse(const char *text, bool zoned, double *unix_s, double *resolution_s)
{
    struct tm parts = {.tm_isdst = -1};
    if (!take_digits(&text, 0, 4, &parts.tm_year) || !take_digits(&text, '-', 2, &parts.tm_mon) ||
        !take_digits(&text, '-', 2, &parts.tm_mday))
        return false;
    double resolution = 86400, fraction = 0, offset_s = 0;
    if (*text && strchr("Tt _", *text) && take_digits(&text, *text, 2, &parts.tm_hour)) {
        resolution = 3600;
        if (take_digits(&text, ':', 2, &parts.tm_min)) {
            resolution = 60;
            if (take_digits(&text, ':', 2, &parts.tm_sec))
                resolution = 1;
        }
        if (*text == '.' && resolution == 1)
            for (double place = 0.1; isdigit((unsigned char)*++text); place /= 10)
                fraction += place * (*text - '0');
    }
    if (!take_zone(&text, &zoned, &offset_s) || parts.tm_hour > 23 || parts.tm_min > 59 ||
        parts.tm_sec > 59)
        return false;
    parts.tm_year -= 1900;
    parts.tm_mon -= 1;
    struct tm normal = parts;
    *unix_s = (double)(zoned ? timegm(&normal) : mktime(&normal)) + fraction - offset_s;
    if (resolution_s)
        *resolution_s = resolution;
    /* The library turns 31 February into March. */
    return normal.tm_mon == parts.tm_mon && normal.tm_mday == parts.tm_mday;
}

bool date_parse_iso(const char *text, double *unix_s, double *resolution_s)
{
    return parse(text, false, unix_s, resolution_s);
}

bool date_parse_iso_utc(const char *text, double *unix_s)
{
    return parse(text, true, unix_s, NULL);
}
