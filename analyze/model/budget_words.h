/* The words for the parts of a budget. */
#pragma once

#include "analyze/model/budget.h"
#include "analyze/model/place.h"

extern const char *const cause_names[CAUSE_COUNT];

/* The part's place. Its frame is NULL unless that is code with a name. */
struct place budget_place(const struct budget *budget, const struct budget_part *part);
/* "10.0.0.7:443", "sort at the other end", and so on. Allocated. */
char *budget_peer_describe(const struct budget_peer *peer);
