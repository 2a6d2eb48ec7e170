/* The words for the parts of a budget. */
#pragma once

#include "analyze/model/budget.h"
#include "analyze/model/place.h"

extern const char *const cause_names[CAUSE_COUNT];

/* The part's place. Its frame is NULL unless that is code with a name. */
struct place budget_place(const struct budget *budget, const struct budget_part *part);
/* "10.0.0.7:443", "sort at the other end", and so on. Allocated. */
char *budget_peer_describe(const struct budget_peer *peer);

typedef bool part_test(const struct budget_part *part, const void *context);

/* Some of a budget's parts, and the line, peer and program that most of their time has. */
struct budget_group {
    double seconds, alone_s;
    const struct budget_part *leader; /* the heaviest there; NULL if the group is empty */
    double leader_s;                  /* of all the parts there */
};

struct budget_group budget_group_of(const struct budget *budget, part_test *test,
                                    const void *context);
/* "in fetch (job.py:7)", or with no line of own code "in PROGRAM". Allocated. */
char *budget_part_where(const struct budget *budget, const struct budget_part *part);
/* The same for the end of a clause: ", in ...", or ", 60% of that in ...". Allocated. */
char *budget_group_where(const struct budget *budget, const struct budget_group *group);
