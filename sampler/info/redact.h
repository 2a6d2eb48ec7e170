/* Keeps secrets out of everything that runprof prints or stores. */
#pragma once

#include "proc/base/array.h"

#define REDACTED "REDACTED"

/* Values known to be secret, which are removed wherever else they turn up. */
struct secrets {
    text_array values;
};

/* Learns the values of variables with secret-sounding names, and those that the command's own
 * options give away. `command` may be NULL. */
void secrets_init(struct secrets *secrets, char *const *environment, char *const *command);
void secrets_deinit(struct secrets *secrets);

/* Rewrites a command line in place. A word may itself be a script, as after `sh -c`. */
void redact_words(const struct secrets *secrets, text_array *words);
NEVER_NULL char *redact_text(const struct secrets *secrets, const char *text);
