#include "proc/base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "proc/base/escape.h"

static struct error *create(int code, const char *cause, const char *format, va_list arguments)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_vformat(&text, format, arguments);
    if (cause)
        buffer_format(&text, ": %s", cause);
    struct error *error = allocate(1, sizeof *error + text.length + 1);
    error->code = code;
    memcpy(error->message, buffer_text(&text), text.length + 1);
    return error;
}

struct error *error_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct error *error = create(0, NULL, format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_errno(const char *format, ...)
{
    int code = errno;
    va_list arguments;
    va_start(arguments, format);
    struct error *error = create(code, strerror(code), format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_wrap(struct error *cause, const char *format, ...)
{
    if (!cause)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    struct error *error = create(cause->code, cause->message, format, arguments);
    va_end(arguments);
    free(cause);
    return error;
}

void error_report(struct error *error)
{
    AUTO_BUFFER struct buffer line = {0};
    escape_terminal(&line, error->message);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, buffer_text(&line));
    free(error);
}
