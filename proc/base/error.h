/* A failure as a value: one line that names the cause. NULL means success. */
#pragma once

#include "proc/base/allocate.h"

struct error {
    int code; /* errno, or 0 */
    char message[];
};

#define MUST_CHECK __attribute__((warn_unused_result))

NEVER_NULL PRINTF(1) struct error *error_format(const char *format, ...);
/* "MESSAGE: strerror(errno)" */
NEVER_NULL PRINTF(1) struct error *error_errno(const char *format, ...);
/* "CONTEXT: cause". Frees the cause; gives NULL for NULL. */
PRINTF(2) struct error *error_wrap(struct error *cause, const char *format, ...);
/* Prints "PROGRAM: message" on standard error, safe for a terminal, and frees the error. */
void error_report(struct error *error);

#define AUTO_ERROR AUTO_FREE

/* Returns early with the error of a fallible call. */
#define TRY(call)                      \
    do {                               \
        struct error *error_ = (call); \
        if (error_)                    \
            return error_;             \
    } while (0)
