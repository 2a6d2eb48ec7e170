/* The runs that statistics may use, sorted into groups of like with like. */
#pragma once

#include "analyze/answer.h"
#include "analyze/request.h"
#include "analyze/store/select.h"

/* What makes two runs the same experiment on the same machine. */
#define ALIKE "name,parameters,host"

struct group {
    char *key; /* the values of the fields that it was split by */
    entry_list runs;
};
typedef ARRAY(struct group) group_list;

/* Appends the runs of a SELECT that ended well, and warns of the rest. None is an error. */
MUST_CHECK struct error *history_select(struct catalog *catalog, const char *text, entry_list *out,
                                        struct answer *answer);
/* Whether they are several steps of one parallel job. */
bool runs_are_steps(const entry_list *runs);
/* A key of --by that no run has would pool them all. `fields` may be NULL. */
MUST_CHECK struct error *runs_check_fields(const entry_list *runs, const char *fields);
/* Keeps those that ended well, and warns of the rest. */
void history_drop_failed(entry_list *runs, struct answer *answer);

/* `fields` is a list of entry_field's keys, with commas. Groups come in order of their first run.
 */
void groups_split(const entry_list *runs, const char *fields, group_list *out);
void groups_split_by(const entry_list *runs, const text_array *fields, group_list *out);
const struct group *groups_find(const group_list *groups, const char *key);
void groups_free(group_list *groups);
#define AUTO_GROUPS __attribute__((cleanup(groups_free)))
/* What tells the group from the others, for people; allocated. Empty if there are no others. */
char *group_caption(const group_list *groups, const struct group *group, const char *fields);
/* Sets a row's "group" to that, and a member for each field. */
void group_describe(json_t *row, const group_list *groups, const struct group *group,
                    const char *fields);

/* An object of fields and their values, as "model op=check workers=2"; allocated. */
char *labels_caption(const json_t *labels);

/* Appends entry_field's key for each tag, or each parameter, that `out` does not hold yet. */
void runs_tag_fields(const entry_list *runs, bool only_parameters, text_array *out);
/* Whether each run's name has the value of one of those fields in it, as "zstash check" may. */
bool runs_named_after(const entry_list *runs, const text_array *fields);
/* The distinct values of a field, joined by commas; allocated. */
char *runs_distinct(const entry_list *runs, const char *field, size_t *count);
/* Appends the known values of a metric, in the runs' order. */
void runs_values(const entry_list *runs, const char *metric, number_array *out);
bool runs_higher_is_better(const entry_list *runs, const char *metric);
/* Appends those of --metric; without it, time, CPU, memory and the users' own, as far as any run
 * has them. */
MUST_CHECK struct error *runs_metrics(const entry_list *runs, const struct request *request,
                                      text_array *out);
