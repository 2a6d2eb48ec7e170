/* The few things in a run that someone could act on, each with its evidence. */
#pragma once

#include "analyze/findings/facts.h"

/* Adds at most three to the document's "findings", the costliest first, and as text. */
void findings_add(const struct facts *facts, struct answer *answer);
