/* Reading the general table of series. In format 1 there was only the table of the node, and its
 * columns are given as series. */
#pragma once

#include "proc/base/map.h"
#include "writer/recording.h"
#include "writer/series_info.h"

/* Zeroed, it is empty. */
struct series_list {
    ARRAY(struct series_info) series;
    struct names texts;
    bool from_node_table;
};

MUST_CHECK struct error *series_list_read(const struct recording *recording,
                                          struct series_list *out);
void series_list_deinit(struct series_list *list);
#define AUTO_SERIES __attribute__((cleanup(series_list_deinit)))
/* The index of the first series with those names, or -1. */
long series_find(const struct series_list *list, const char *source, const char *name);

/* `series` is a valid index in the list, and the time is finite. The value may be unknown. */
typedef void series_visitor(void *context, size_t series, double time_s, double value);
/* Each series' samples come in order of time, and those of one reading of a source together. */
MUST_CHECK struct error *series_scan(const struct recording *recording,
                                     const struct series_list *list, series_visitor *visit,
                                     void *context);
