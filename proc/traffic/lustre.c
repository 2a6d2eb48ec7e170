#include "proc/traffic/lustre.h"

#include <errno.h>

#include "proc/base/text.h"

/* Releases have moved `stats` from /proc to debugfs, which as a rule only root may enter. Each
 * place has a folder for each mount, with the file or without. */
static const char *const places[] = {"/proc/fs/lustre/llite", "/sys/fs/lustre/llite",
                                     "/sys/kernel/debug/lustre/llite"};

#define METADATA_CALLS                                                                          \
    "open close getattr setattr truncate readdir create mknod link unlink symlink mkdir rmdir " \
    "rename statfs getxattr setxattr listxattr removexattr"

enum { SUM_COLUMN = 2 };

bool lustre_exists(void)
{
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (folder_exists(places[i]))
            return true;
    return false;
}

/* A line is `NAME COUNT samples [UNIT]`, and for some the least, the most and the sum. What has not
 * happened yet has no line. */
bool parse_lustre(const char *text, struct meter *out)
{
    for (const char *line = text; line; line = line_after(line)) {
        AUTO_FREE char *name = text_slice(line, strcspn(line, " \n"));
        const char *unit_end = line + strcspn(line, "]\n");
        uint64_t count, columns[SUM_COLUMN + 1];
        if (*unit_end != ']' || !parse_counts(line + strlen(name), &count, 1))
            continue;
        if (text_in_list(name, METADATA_CALLS))
            out->counts[METER_CALLS] += count;
        else if (text_in_list(name, "read_bytes write_bytes") &&
                 parse_counts(unit_end + 1, columns, COUNT_OF(columns)) == COUNT_OF(columns))
            out->counts[*name == 'r' ? METER_IN : METER_OUT] = columns[SUM_COLUMN];
    }
    return text_after(text, "snapshot_time");
}

/* A mount's folder is the file system's name, a dash, and an address in the kernel. */
static void read_mount(struct procfs *folder, const char *mount, meter_list *out)
{
    AUTO_FREE char *path = text_format("%s/stats", mount);
    struct meter counted = {0};
    if (procfs_read_list(folder, MACHINE_FILES, path, NULL) != 0 ||
        !parse_lustre(buffer_text(&folder->text), &counted))
        return;
    const char *dash = strrchr(mount, '-');
    AUTO_FREE char *name = text_slice(mount, dash ? (size_t)(dash - mount) : strlen(mount));
    memcpy(meters_add(out, mount, name)->counts, counted.counts, sizeof counted.counts);
}

int lustre_read(meter_list *out)
{
    bool has_mounts = false;
    for (size_t i = 0; i < COUNT_OF(places) && !out->count; i++) {
        AUTO_FOLDER struct procfs folder;
        AUTO_TEXTS text_array mounts = {0};
        if (folder_open(&folder, places[i]) == 0)
            folder_list(&folder, ".", &mounts);
        array_each (mount, &mounts)
            read_mount(&folder, *mount, out);
        has_mounts |= mounts.count > 0;
    }
    return has_mounts && !out->count ? EACCES : 0;
}
