/* Takes the user, host, directories and arguments out of a recording as it is read. The names of
 * programs, functions and source files stay, since a profile means nothing without them. */
#pragma once

#include "proc/base/array.h"
#include "writer/json.h"
#include "writer/schema.h"

struct anonymiser {
    text_array words; /* the names of the user and the host */
};

/* Rewrites the summary. */
void anonymiser_init(struct anonymiser *anonymiser, json_t *summary);
void anonymiser_deinit(struct anonymiser *anonymiser);
/* Free text without its directories and those words, allocated. */
char *anonymous_text(const struct anonymiser *anonymiser, const char *text);
/* A role without its subcommand, which is an argument too; allocated. */
char *anonymous_role(const struct anonymiser *anonymiser, const char *role);

struct anonymous_scan {
    const struct anonymiser *anonymiser;
    row_visitor *visit;
    void *context;
    size_t rows;
};
/* Passes each row on to the scan's own visitor. */
void anonymous_visit(void *scan, enum table_id table, const union cell *row);
