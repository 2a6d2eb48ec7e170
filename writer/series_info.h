/* What one series of the general table is, and its row. A source declares its series, and storage,
 * exports and charts need to know nothing else about them. */
#pragma once

#include "writer/schema.h"

struct series_info {
    const char *source;   /* such as "node" */
    const char *name;     /* ends with its unit, as a metric's does */
    const char *instance; /* which GPU, interface or mount; NULL or empty if there is only one */
    enum unit unit;
    const char *help;
    bool is_counter;   /* a running total from about the launch, rather than a level */
    bool is_node_wide; /* it covers the whole machine, and so other people's work too */
    /* What heads its chart, such as "Data sent". A counter is drawn as its rate. NULL or empty to
     * use the name. */
    const char *title;
};

/* The row points to the texts of `info`, and the other way round. */
void series_info_to_row(const struct series_info *info, union cell row[SERIES_COLUMNS]);
struct series_info series_info_from_row(const union cell *row);
/* Whether the row has the same source and name. */
bool series_info_is_declared_by(const struct series_info *info, const union cell *row);

/* The series that a column of the table of the node shows, from NODE_AVAILABLE on. */
struct series_info series_info_of_node(size_t column);
