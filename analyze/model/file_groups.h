/* Many files as a few rows, or as one name. */
#pragma once

#include "analyze/model/file_costs.h"

/* The name of the row for what belongs to no known file. */
#define FILES_NOT_COUNTED "[not counted]"

struct file_group {
    char *name; /* a path, or a pattern in which * stands for any text */
    struct file_cost cost;
    double count;          /* NAN if the agents had already merged some */
    ARRAY(size_t) members; /* positions among the costs' files */
};
typedef ARRAY(struct file_group) file_group_list;

/* One for each file that cost anything. */
void file_groups_start(const struct file_costs *costs, file_group_list *out);
/* Joins names that differ only in their numbers, and then minor files by folder. */
void file_groups_merge(file_group_list *groups);
void file_groups_free(file_group_list *groups);

/* The file with over half of the time, or else "files under" the deepest folder with that much.
 * `seconds` is indexed by file. Allocated; NULL if there is neither. */
char *files_name_most(const struct file_costs *costs, const double *seconds, double total_s);
