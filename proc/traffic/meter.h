/* A meter is one interface, port or mount, with its running totals as the kernel gives them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proc/base/array.h"

enum { METER_IN, METER_OUT, METER_CALLS, METER_MILLISECONDS, METER_COUNTS };
/* A network's third count. */
enum { METER_LOOPBACK = METER_CALLS };

struct meter {
    char *key;  /* the same from one reading to the next */
    char *name; /* for people; several may share one */
    uint64_t counts[METER_COUNTS];
    double age_s;  /* since its counts began, in whole seconds; may be unknown */
    bool is_stuck; /* a count has stopped at its highest value */
};
typedef ARRAY(struct meter) meter_list;

struct meter *meters_add(meter_list *meters, const char *key, const char *name);
void meters_free(meter_list *meters);
#define AUTO_METERS __attribute__((cleanup(meters_free)))

/* Reads up to `most` whole numbers that blanks part, on one line. Returns how many there were. */
size_t parse_counts(const char *text, uint64_t *out, size_t most);
/* The start of the next line, or NULL after the last. */
const char *line_after(const char *line);
