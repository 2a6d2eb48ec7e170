/* Gives the rows of a format 1 recording what later formats store. */
#pragma once

#include "writer/schema.h"

/* A row_visitor, whose context is the `struct row_sink` that it passes each row on to. */
void format1_complete_row(void *sink, enum table_id table, const union cell *row);
