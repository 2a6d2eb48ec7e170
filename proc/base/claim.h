/* Keeps runs that were given one name for a file from replacing each other's, on any number of
 * machines and with no lock. Each notes the file as it starts. At its end it may write there only
 * if the file is still as noted and no other run is writing it. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "proc/base/array.h"

struct claim {
    struct stat noted;
    char *marker; /* the hidden file that shows others that we are writing */
};

void claim_note(struct claim *claim, const char *path);
/* Release it afterwards, whatever the answer. */
bool claim_take(struct claim *claim, const char *path);
void claim_release(struct claim *claim);
/* The allocated path with a dot and that text before its extension. */
NEVER_NULL char *claim_other_name(const char *path, const char *text);
