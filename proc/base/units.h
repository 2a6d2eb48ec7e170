/* Quantities as people type and read them. NAN stands for unknown everywhere in the project. */
#pragma once

#include <stdbool.h>

#include "proc/base/error.h"

#define KIB 1024.0
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define DAY_S 86400.0

enum unit {
    UNIT_NONE,
    UNIT_COUNT,
    UNIT_SECONDS,
    UNIT_BYTES,
    UNIT_BYTES_PER_S,
    UNIT_PER_S,
    UNIT_PERCENT,
    UNIT_SHARE, /* 0 to 1, shown as a percentage */
    UNIT_JOULES,
    UNIT_WATTS,
};

/* A short text returned by value: `human(...).text` lasts until the end of the statement. */
struct short_text {
    char text[48];
};

PRINTF(1) struct short_text short_text_format(const char *format, ...);

/* About three figures, with the unit: "182 MiB", "27.1 s", "0.16%", or "unknown". */
struct short_text human(enum unit unit, double value);
/* For programs: no unit, no exponent for ordinary sizes, and "null" for unknown. */
struct short_text plain_number(double value);
/* The unit as the `units` attribute of a dataset spells it. */
const char *unit_symbol(enum unit unit);

static inline struct short_text human_seconds(double value)
{
    return human(UNIT_SECONDS, value);
}

static inline struct short_text human_bytes(double value)
{
    return human(UNIT_BYTES, value);
}

static inline struct short_text human_share(double value)
{
    return human(UNIT_SHARE, value);
}

static inline struct short_text human_number(double value)
{
    return human(UNIT_NONE, value);
}

/* Whether the whole text is one finite decimal number. */
bool parse_number(const char *text, double *out);
/* 250ms, 2s, 5m, 1h, 7d or bare seconds. */
MUST_CHECK struct error *parse_duration(const char *text, double *seconds);
/* 512M, 16G, 16GiB, 16 gb (all binary) or bare bytes. */
MUST_CHECK struct error *parse_size(const char *text, double *bytes);
/* 5 or 5%. */
MUST_CHECK struct error *parse_percent(const char *text, double *percent);
MUST_CHECK struct error *parse_integer(const char *text, long lowest, long highest, long *out);
