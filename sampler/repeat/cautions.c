#include "sampler/repeat/cautions.h"

#include <stdarg.h>

#include "proc/base/buffer.h"
#include "proc/base/error.h"
#include "proc/base/text.h"

static void print(const struct cautions *cautions, const char *message)
{
    if (!cautions->quiet)
        error_report(error_format("warning: %s", message));
}

void cautions_add(struct cautions *cautions, const char *code, const char *format, ...)
{
    AUTO_BUFFER struct buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    array_each (caution, &cautions->given)
        if (text_equal(caution->message, buffer_text(&message)))
            return;
    print(cautions, buffer_text(&message));
    *array_push(&cautions->given) = (struct caution){code, buffer_take(&message)};
}

void cautions_print_again(const struct cautions *cautions)
{
    array_each (caution, &cautions->given)
        print(cautions, caution->message);
}
