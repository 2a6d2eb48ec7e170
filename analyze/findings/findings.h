/* The few things in a run that someone could act on, each with its evidence. */
#pragma once

#include "analyze/model/run.h"

/* Adds at most three to the document's "findings", the weightiest first, and as text. */
MUST_CHECK struct error *findings_add(struct run *run, struct answer *answer);
