#include "sampler/sources/source.h"

long source_declare(struct recorder *recorder, const struct series_info *info)
{
    union cell row[SERIES_COLUMNS];
    series_info_to_row(info, row);
    return recorder_add(recorder, TABLE_SERIES, row);
}

void source_give(struct recorder *recorder, long series, double now_s, double value)
{
    union cell row[SERIES_SAMPLE_COLUMNS] = {[SERIES_SAMPLE_TIME] = {now_s},
                                             [SERIES_SAMPLE_SERIES] = {(double)series},
                                             [SERIES_SAMPLE_VALUE] = {value}};
    recorder_add(recorder, TABLE_SERIES_SAMPLES, row);
}

void source_warn_stopped(struct recorder *recorder, const char *name, const char *cause)
{
    recorder_warn_about(recorder, "source-stopped", name,
                        "the %s figures are missing in whole or in part: %s", name, cause);
}
