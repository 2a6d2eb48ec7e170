/* All the code tables of a process. Its address spaces share them. */
#pragma once

#include "unwind/generated/code_table.h"

/* The table that knows the address, or NULL. It lasts as long as the space. */
const struct code_table *code_tables_find(const struct code_query *query, struct found_code *out);
/* Likewise. */
struct code_process *code_tables_process(struct address_space *space);
/* The frame for generated code that no table knows. */
NEVER_NULL const struct frame *code_tables_unnamed(const struct native_frame *native,
                                                   struct frame_pool *pool);
/* Names the late frames of every process. Releasing its last space does so for one. */
void code_tables_settle(struct module_cache *cache);
void code_tables_release(struct address_space *space);
