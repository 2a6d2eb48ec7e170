#include "analyze/import/formats.h"

#include "analyze/import/cime.h"
#include "analyze/import/gnu_time.h"
#include "analyze/import/hyperfine.h"
#include "analyze/import/nextflow.h"
#include "analyze/import/reframe.h"
#include "analyze/import/sacct.h"
#include "analyze/import/snakemake.h"
#include "analyze/import/table.h"
#include "analyze/import/timers.h"

const struct import_format import_formats[] = {
    {"time -v logs", import_is_gnu_time, import_gnu_time},
    {"E3SM's timing profiles", import_is_timing_profile, import_timing_profile},
    {"GPTL's statistics", import_is_gptl, import_gptl},
    {"CIME's baselines", import_is_cime, import_cime},
    {"ReFrame's perflogs", import_is_reframe, import_reframe},
    {"Nextflow's traces", import_is_nextflow, import_nextflow},
    {"Snakemake's benchmarks", import_is_snakemake, import_snakemake},
    {"hyperfine's JSON and CSV", import_is_hyperfine, import_hyperfine},
    {"Slurm's sacct", import_is_sacct, import_sacct},
    {"zstash's results", import_is_zstash, import_zstash, true},
    {"tables with columns such as name, started and wall_s", NULL, import_table, true},
};

const size_t import_format_count = COUNT_OF(import_formats);

const struct import_format *import_format_of(const struct import_file *file)
{
    const struct import_format *format = import_formats;
    while (format->recognise && !format->recognise(file))
        format++;
    return format;
}

struct error *import_formats_refusal(struct error *cause)
{
    AUTO_BUFFER struct buffer names = {0};
    for (size_t i = 0; i + 1 < import_format_count; i++)
        buffer_format(&names, "%s, ", import_formats[i].name);
    struct error *error = error_format("%s. import reads %sand %s", cause->message, names.data,
                                       import_formats[import_format_count - 1].name);
    free(cause);
    return error;
}
