/* All the code tables of a process. Its address spaces share them. */
#pragma once

#include "unwind/generated/code_table.h"

/* The table that knows the address, or NULL. It lasts as long as the space. */
const struct code_table *code_tables_find(const struct code_query *query, struct found_code *out);
/* Likewise. */
struct code_process *code_tables_process(struct address_space *space);
void code_tables_release(struct address_space *space);
