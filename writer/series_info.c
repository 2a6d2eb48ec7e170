#include "writer/series_info.h"

#include "proc/base/text.h"

/* Unlike their symbols, these tell a count from a share. */
static const char *const unit_names[] = {
    [UNIT_NONE] = "1",          [UNIT_COUNT] = "count",         [UNIT_SECONDS] = "s",
    [UNIT_BYTES] = "bytes",     [UNIT_BYTES_PER_S] = "bytes/s", [UNIT_PER_S] = "1/s",
    [UNIT_PERCENT] = "percent", [UNIT_SHARE] = "share",         [UNIT_JOULES] = "J",
    [UNIT_WATTS] = "W",
};

void series_info_to_row(const struct series_info *info, union cell row[SERIES_COLUMNS])
{
    row[SERIES_SOURCE].text = info->source;
    row[SERIES_NAME].text = info->name;
    row[SERIES_INSTANCE].text = info->instance ? info->instance : "";
    row[SERIES_UNIT].text = unit_names[info->unit];
    row[SERIES_HELP].text = info->help;
    row[SERIES_IS_COUNTER].number = info->is_counter;
    row[SERIES_IS_NODE_WIDE].number = info->is_node_wide;
    row[SERIES_TITLE].text = info->title ? info->title : "";
}

struct series_info series_info_from_row(const union cell *row)
{
    int unit = text_index(row[SERIES_UNIT].text, unit_names, COUNT_OF(unit_names));
    return (struct series_info){
        .source = row[SERIES_SOURCE].text,
        .name = row[SERIES_NAME].text,
        .instance = row[SERIES_INSTANCE].text,
        .unit = unit < 0 ? UNIT_NONE : (enum unit)unit,
        .help = row[SERIES_HELP].text,
        .is_counter = row[SERIES_IS_COUNTER].number == 1,
        .is_node_wide = row[SERIES_IS_NODE_WIDE].number == 1,
        .title = row[SERIES_TITLE].text,
    };
}

bool series_info_is_declared_by(const struct series_info *info, const union cell *row)
{
    return text_equal(row[SERIES_SOURCE].text, info->source) &&
           text_equal(row[SERIES_NAME].text, info->name);
}

struct series_info series_info_of_node(size_t index)
{
    static const char *const titles[NODE_COLUMNS] = {[NODE_AVAILABLE] = "Available memory",
                                                     [NODE_BUSY] = "Cores in use",
                                                     [NODE_IO_WAIT] = "Cores waiting for storage",
                                                     [NODE_STOLEN] =
                                                         "Cores taken by the hypervisor",
                                                     [NODE_LOAD] = "Load average"};
    struct column column = schema_column(TABLE_NODE, index);
    return (struct series_info){
        .source = schema_name(TABLE_NODE),
        .name = column.name,
        .instance = "",
        .unit = column.unit,
        .help = column.help,
        .is_counter = column.unit == UNIT_SECONDS,
        .is_node_wide = true,
        .title = titles[index],
    };
}
