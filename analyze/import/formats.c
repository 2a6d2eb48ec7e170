#include "analyze/import/formats.h"

#include "analyze/import/cime.h"
#include "analyze/import/gnu_time.h"
#include "analyze/import/table.h"

const struct import_format import_formats[] = {
    {"time -v logs", import_is_gnu_time, import_gnu_time},
    {"CIME's baselines", import_is_cime, import_cime},
    {"a table of runs", NULL, import_table},
};

const size_t import_format_count = COUNT_OF(import_formats);

const struct import_format *import_format_of(const struct import_file *file)
{
    const struct import_format *format = import_formats;
    while (format->recognise && !format->recognise(file))
        format++;
    return format;
}
