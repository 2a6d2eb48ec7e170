/* Findings about memory. */
#include "analyze/findings/rules.h"
#include "proc/base/text.h"

static struct finding find_growing_memory(const struct facts *facts)
{
    if (!(facts->leak.growth.bytes_per_s > 0))
        return NO_FINDING;
    struct buffer text = {0};
    buffer_add_text(&text, "Its memory keeps growing, by ");
    leak_describe(&facts->leak, &text);
    buffer_add_char(&text, '.');
    return (struct finding){.evidence = buffer_take(&text),
                            .advice = text_copy("Look for a cache or list that is never emptied"),
                            .question = "memory",
                            .at_stake_s = NAN,
                            .weight = 1};
}

const struct rule rule_growing_memory = {"growing-memory", find_growing_memory,
                                         "Its memory rises steadily after startup"};
