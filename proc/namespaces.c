#include "proc/namespaces.h"

#include <unistd.h>

#include "proc/base/text.h"

pid_t namespaces_inner_id(struct procfs *fs, struct task_id task)
{
    if (procfs_read(fs, task, "status", NULL) != 0)
        return 0;
    pid_t id = task.tid ? task.tid : task.pid;
    /* One id for each namespace, the innermost last. Kernels before 4.1 have no such line. */
    char *next = strstr(buffer_text(&fs->text), "\nNSpid:");
    if (!next)
        return id;
    for (next += strlen("\nNSpid:"); *next == '\t' && next[1] > '0' && next[1] <= '9';)
        id = (pid_t)strtol(next, &next, 10);
    return id;
}

bool namespaces_differ(struct procfs *fs, pid_t pid)
{
    static const char *const links[] = {"ns/user", "ns/pid", "ns/mnt"};
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        if (procfs_read_link(fs, getpid(), links[i]) != 0)
            continue;
        AUTO_FREE char *ours = text_copy(buffer_text(&fs->text));
        if (procfs_read_link(fs, pid, links[i]) == 0 && !text_equal(ours, buffer_text(&fs->text)))
            return true;
    }
    return false;
}
