/* A command's table on the page. It is there as the command gives it for the whole run. For a
 * selection, live_tables.js draws it again: the same rows, with figures from the ledgers that are
 * named TABLE.KEY after its columns. */
#pragma once

#include "analyze/page/ledger.h"

struct live_table {
    struct names keys;
    ARRAY(long) item_of_key;
    size_t key_count;
};

/* The section with the whole run's answer. Returns the list for its tables' descriptions. */
json_t *live_section_add(struct page *page, const char *id, const char *heading,
                         struct answer *answer);
/* Adds a table's description to the list. `keys`, which end with NULL, are those of
 * the texts that tell its rows apart. */
void live_table_add(json_t *list, const char *name, const struct section *table,
                    const char *const keys[], struct live_table *out);
/* The ledgers' item for the row with these texts, one for each key; or OTHER_ITEMS. */
long live_table_item(const struct live_table *table, const char *const texts[]);
void live_table_deinit(struct live_table *table);
#define AUTO_LIVE_TABLE __attribute__((cleanup(live_table_deinit)))

#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})
