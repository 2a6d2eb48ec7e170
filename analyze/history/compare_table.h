/* The rows of a comparison as people read them. */
#pragma once

#include "analyze/answer.h"

/* Adds the main table, empty. `extra_fields` are further columns, as --columns names them. */
struct section *compare_table_start(const text_array *extra_fields, struct answer *answer);
/* Pivots it if it is a matrix, and gives CSV a column for each field. */
void compare_table_finish(const text_array *fields, const text_array *extra_fields,
                          struct answer *answer);
