#include "analyze/history/scale.h"

#include <math.h>

#include "analyze/store/groups.h"
#include "proc/base/text.h"

double scale_setting(const struct entry *entry, const char *key)
{
    double value;
    const char *text = entry_field(entry, key);
    AUTO_ERROR struct error *error = parse_number(text, &value) ? NULL : parse_size(text, &value);
    return !error && value > 0 ? value : NAN;
}

bool scale_applies(const entry_list *runs, const char *key)
{
    bool varies = false;
    array_each (entry, runs) {
        if (isnan(scale_setting(*entry, key)))
            return false;
        if (scale_setting(*entry, key) != scale_setting(runs->items[0], key))
            varies = true;
    }
    return varies;
}

char *scale_other_fields(const entry_list *runs, const char *key)
{
    struct buffer fields = {0};
    buffer_add_text(&fields, "host");
    const struct entry *entry = runs->items[0];
    for (size_t i = 0; i < entry->tags.count; i += 2)
        if (!text_equal(entry->tags.items[i], key) &&
            entry_is_parameter(entry, entry->tags.items[i]))
            buffer_format(&fields, ",%s", entry->tags.items[i]);
    /* Unless the name itself follows the parameter. */
    size_t names, settings, pairs;
    AUTO_GROUPS group_list both = {0};
    AUTO_FREE char *with_name = text_format("name,%s", key);
    free(runs_distinct(runs, "name", &names));
    free(runs_distinct(runs, key, &settings));
    groups_split(runs, with_name, &both);
    pairs = both.count;
    buffer_add_text(&fields, pairs == names && settings > 1 ? "" : ",name");
    return buffer_take(&fields);
}
