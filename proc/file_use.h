/* The words for the use of files that the agent, the recording and the questions share. */
#pragma once

#include <stdbool.h>

enum file_count {
    FILE_READ_BYTES,
    FILE_WRITE_BYTES,
    FILE_READS,
    FILE_WRITES,
    FILE_SYNCS,
    FILE_COUNT_KINDS
};

/* A read or write of less than this is small. */
#define FILE_SMALL_CALL_BYTES 1024

/* What stands in the place of a path. */
#define FILE_PIPES "[pipes]"
#define FILE_SOCKETS "[sockets]"
#define FILE_EVENTS "[events]"
#define FILE_OTHERS "[others]"
#define FILE_STREAMS FILE_PIPES " " FILE_SOCKETS " " FILE_EVENTS
