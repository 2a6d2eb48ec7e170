/* Where the summary goes, and in which form. */
#pragma once

#include "sampler/launch/job.h"
#include "sampler/options.h"
#include "writer/recorder.h"

struct output_file {
    int descriptor;
    char *path;      /* NULL for standard error */
    bool is_emptied; /* by us, so that whatever it holds at the end is another run's */
};

struct output {
    struct output_file text, json; /* the second's descriptor is -1 if none is wanted */
    bool quiet;                    /* another rank prints the summary */
};

/* Opens the files before the launch, so that a bad path costs no run. */
MUST_CHECK struct error *output_open(struct output *output, const struct options *options,
                                     const char *text_path, const char *json_path, bool quiet,
                                     const json_t *summary);
/* For a battery, whose runs each add to them. */
MUST_CHECK struct error *output_empty_files(const struct options *options);
/* Whether a line may go to standard error while the job runs. */
bool output_takes_remarks(const struct output *output, const struct options *options);
void output_write(const struct output *output, const struct options *options, const struct job *job,
                  const struct recorder *recorder);
