/* Findings about memory. */
#include "analyze/findings/rules.h"

struct finding find_growing_memory(const struct facts *facts)
{
    if (!(facts->leak.growth.bytes_per_s > 0))
        return NO_FINDING;
    struct buffer text = {0};
    buffer_add_text(&text, "Its memory keeps growing, by ");
    leak_describe(&facts->leak, &text);
    buffer_add_char(&text, '.');
    return (struct finding){1, "memory", buffer_take(&text)};
}
