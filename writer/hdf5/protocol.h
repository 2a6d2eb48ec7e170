/* What a command and its reading process say to each other. Private to this folder.
 *
 * A request is answered by any number of messages, the last of which is DONE or FAILED. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "writer/schema.h"

struct read_request {
    enum { READ_SUMMARY, READ_TABLE } kind;
    enum table_id table;
    column_set columns;
    struct stat status; /* of the file that was opened, which the path must still lead to */
    char path[PATH_MAX];
};

enum message_kind {
    MESSAGE_COLUMN, /* the next block of column `number`: doubles, or texts that each end in NUL */
    MESSAGE_ROWS,   /* the block is whole, and has `number` rows */
    MESSAGE_DONE,   /* with the summary, if that was asked for */
    MESSAGE_FAILED, /* with the cause; `number` is errno or 0 */
};

struct message {
    enum message_kind kind;
    uint32_t number;
    uint64_t length; /* of the bytes that follow */
};
