/* The few things in a run that someone could act on, each with its evidence. */
#pragma once

#include "analyze/findings/rules.h"

typedef void finding_visitor(void *context, const struct rule *rule, const struct finding *finding);
/* Gives at most three, the costliest first. */
void findings_visit(const struct facts *facts, finding_visitor *visit, void *context);
/* Adds the same to the document's "findings", and as text. */
void findings_add(const struct facts *facts, struct answer *answer);
