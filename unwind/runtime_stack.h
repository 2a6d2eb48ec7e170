/* What goes into every interpreter's reader, and what comes out. */
#pragma once

#include <stddef.h>
#include <sys/types.h>
#include <sys/uio.h>

struct runtime_memory {
    /* As process_vm_readv, but returning -errno. */
    ssize_t (*read)(void *context, const struct iovec *local, const struct iovec *remote,
                    size_t count);
    void *context;
};

enum runtime_status {
    RUNTIME_NOT_READ,
    RUNTIME_WHOLE,
    RUNTIME_TRUNCATED,
    RUNTIME_TORN, /* it was changing, and nothing of it may be used */
    RUNTIME_REFUSED,
};

/* In a form that only its own interpreter's `parse` knows. A thread that runs none of the
 * interpreter's code has a whole stack of length 0. */
struct runtime_stack {
    enum runtime_status status;
    const void *bytes;
    size_t length;
};
