#include "sampler/sources/traffic/network_start.h"

#include <unistd.h>

#include "proc/traffic/network_namespace.h"

void network_start_read(struct procfs *fs, bool is_attached, struct network_start *out)
{
    *out = (struct network_start){.is_attached = is_attached};
    if (procfs_read_list(fs, whole_process(getpid()), "net/dev", NULL) != 0)
        return;
    buffer_add_text(&out->interfaces, buffer_text(&fs->text));
    struct namespace_files files = {0};
    out->is_unused = !is_attached && network_namespace_is_unused(fs) &&
                     network_namespace_read(fs, getpid(), &files, out->counts);
    network_namespace_release(fs, &files);
}
