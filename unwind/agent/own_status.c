/* Reads a number from this process's status file, with only the calls that the loader has already
 * made: under a seccomp filter, any other could be the last. */
#include <fcntl.h>

#include "unwind/agent/agent.h"

long own_status_number(const char *label)
{
    long descriptor =
        raw_call(SYS_openat, AT_FDCWD, (long)"/proc/self/status", O_RDONLY | O_CLOEXEC, 0, 0, 0);
    if (descriptor < 0)
        return STATUS_UNREADABLE;
    /* In pieces, since the list of groups may be long and the stack small. */
    char text[1024] = "";
    const char *wanted = label;
    long number = STATUS_ABSENT, length;
    bool done = false;
    while (!done &&
           (length = raw_call(SYS_read, descriptor, (long)text, sizeof text, 0, 0, 0)) > 0) {
        for (const char *next = text; !done && next < text + length; next++) {
            if (*wanted)
                wanted = *next == *wanted ? wanted + 1 : label + (*next == *label);
            else if (*next >= '0' && *next <= '9')
                number = 10 * (number < 0 ? 0 : number) + *next - '0';
            else
                done = true;
        }
    }
    raw_call(SYS_close, descriptor, 0, 0, 0, 0, 0);
    return number;
}
