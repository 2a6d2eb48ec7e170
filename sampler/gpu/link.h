/* runprof's end of the GPU reader, a program of its own that holds NVML. No call here waits for it.
 *
 * The reader is the child of a *keeper*, which waiting for the job's processes does not see. The
 * keeper adopts whatever the driver forks, and kills it all once our socket closes. */
#pragma once

#include <sys/types.h>

#include "proc/base/array.h"
#include "proc/base/error.h"
#include "sampler/gpu/messages.h"

/* One whole reading. Each device is allocated, with room for only its own processes. */
struct gpu_reading {
    ARRAY(struct gpu_device *) devices;
    double clock_s, cpu_s, peak_bytes;
};

struct gpu_link {
    pid_t keeper;
    int socket;
    struct gpu_reading reading;
    char *failure;
};

/* `folder` is another place to look for NVML, or NULL. `argv` is runprof's own. */
MUST_CHECK struct error *gpu_link_start(struct gpu_link *link, const char *folder, char **argv);
/* Forgets the last reading. */
void gpu_link_ask(struct gpu_link *link);

enum gpu_answer {
    GPU_ANSWER_PENDING,
    GPU_ANSWER_READING,
    GPU_ANSWER_FAILURE,   /* the reader has ended, and `failure` says why */
    GPU_ANSWER_NO_DRIVER, /* likewise */
};
enum gpu_answer gpu_link_receive(struct gpu_link *link);
/* Only for a link that started. */
void gpu_link_close(struct gpu_link *link);
