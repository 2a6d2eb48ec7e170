/* Keeps a ledger for each program, from its agent's records. None of them is trusted. */
#pragma once

#include "sampler/heap/ledger.h"
#include "sampler/processes/tree.h"

struct intake {
    struct origins origins;
    struct tree *tree;
    double refused; /* records that made no sense, or found the ledger full */
};

/* Becomes the router's heap listener. */
void intake_listen(struct intake *intake, struct tree *tree, struct running *running,
                   struct naming_queue *queue);
