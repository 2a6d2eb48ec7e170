/* Copies only what is allowed of a recording as it is read, so that a new field stays private until
 * it is listed. The names of programs, functions and source files are, since a profile means
 * nothing without them; the user, host, directories and arguments are not. */
#pragma once

#include "proc/base/map.h"
#include "writer/json.h"
#include "writer/schema.h"

struct numbered_role {
    size_t program, number;
};

struct anonymiser {
    text_array words; /* the names of the user and the host */
    struct names roles, programs;
    ARRAY(struct numbered_role) numbered; /* by role */
    ARRAY(size_t) role_counts;            /* by program */
};

void anonymiser_init(struct anonymiser *anonymiser, const json_t *summary);
/* Give it every role of the run first, so that each keeps a name of its own. */
void anonymiser_learn_role(struct anonymiser *anonymiser, const char *role);
void anonymiser_deinit(struct anonymiser *anonymiser);
/* A new summary. */
json_t *anonymous_summary(const struct anonymiser *anonymiser, json_t *summary);
/* Free text without its directories and those words, allocated. */
char *anonymous_text(const struct anonymiser *anonymiser, const char *text);
/* A role without its subcommand, which is an argument too; allocated. */
char *anonymous_program(const struct anonymiser *anonymiser, const char *role);

struct anonymous_scan {
    const struct anonymiser *anonymiser;
    row_visitor *visit;
    void *context;
    size_t rows;
};
/* Passes each row on to the scan's own visitor. */
void anonymous_visit(void *scan, enum table_id table, const union cell *row);
