/* What gives a secret away: its name, its look, or the program and option that take it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* For an option, a variable or a header. Goes by the name's last word, so that --token is secret
 * and --max-tokens or --token-file not. */
bool secret_by_name(const char *name, size_t length);
/* For a parameter of a URL, where short names such as `sig` and `key` are secret too. */
bool secret_in_query(const char *name, const char *value, size_t value_length);
/* Whether a word is an access token by its issuer's prefix. */
bool secret_by_prefix(const char *word);
/* Whether VALUE in -pVALUE is likelier a password than a word, a number or a path. */
bool secret_looks_like_password(const char *value, size_t length);

/* A program with a one-letter option that is known to be, or not to be, a password. */
struct password_option {
    const char *programs;
    char letter;   /* 0 if it has none, and its -pVALUE is something else */
    bool separate; /* the password may be the next word */
};

/* NULL if nothing is known of that program. */
const struct password_option *secret_option_of(const char *program);
