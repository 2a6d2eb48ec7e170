#include "proc/shared_memory.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/newer_calls.h"
#include "proc/base/text.h"
#include "proc/base/units.h"
#include "proc/maps.h"
#include "proc/ring_name.h"

/* Columns of /proc/sysvipc/shm. */
enum { SEGMENT_ID = 1, SEGMENT_CREATOR = 4, SEGMENT_RSS = 14 };
enum { BLOCK_BYTES = 512, DESCRIPTOR_LIMIT = 1024 };

static void identify(struct holding *holding, const char *path)
{
    if (text_after(path, "/memfd:" RING_NAME))
        return;
    if (text_after(path, "/dev/shm/"))
        holding->id.kind = SHARED_NAMED;
    else if (text_after(path, "/SYSV"))
        holding->id.kind = SHARED_SEGMENT;
    else if (text_after(path, "/memfd:") || text_after(path, "/dev/zero") ||
             text_after(path, "[anon_shmem:"))
        holding->id.kind = SHARED_UNNAMED;
    if (holding->id.kind == SHARED_NAMED && !text_ends_with(path, DELETED_SUFFIX))
        holding->path = text_copy(path);
}

static struct holding *add_mapping(const struct maps_line *line, holding_array *out)
{
    if (line->permissions[0] != 'r' || (!line->inode && line->path[0] != '/'))
        return NULL;
    struct holding *holding = array_push(out);
    *holding = (struct holding){.id.inode = line->inode,
                                .device = line->device,
                                .offset_bytes = (double)line->file_offset,
                                .bytes = (double)(line->end - line->start),
                                .descriptor = -1};
    if (line->permissions[1] == 'w' && line->permissions[3] == 's') {
        AUTO_FREE char *path = text_slice(line->path, line->path_length);
        identify(holding, path);
    }
    return holding;
}

void read_mapped_holdings(struct procfs *fs, struct task_id task, const char *file,
                          holding_array *out)
{
    if (procfs_read_list(fs, task, file, NULL))
        return;
    struct holding *current = NULL;
    for (const char *text = fs->text.data, *end; *text; text = end + (*end != '\0')) {
        end = strchrnul(text, '\n');
        struct maps_line line;
        const char *pss = text_after(text, "Pss:");
        if (pss && current)
            current->pss_bytes = strtod(pss, NULL) * KIB;
        else if (parse_maps_line(text, end, &line))
            current = add_mapping(&line, out);
    }
}

static void add_descriptor(struct procfs *fs, pid_t pid, int folder, const char *number,
                           holding_array *out)
{
    if (procfs_read_link(fs, pid, short_text_format("fd/%s", number).text))
        return;
    struct holding holding = {.descriptor = (int)strtol(number, NULL, 10)};
    identify(&holding, buffer_text(&fs->text));
    /* The link's own mode says how the file was opened. */
    struct stat link, file;
    if (holding.id.kind != SHARED_NOT && fstatat(folder, number, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
        (link.st_mode & S_IWUSR) && fstatat(folder, number, &file, 0) == 0 &&
        S_ISREG(file.st_mode)) {
        holding.id.inode = file.st_ino;
        *array_push(out) = holding;
    } else {
        free(holding.path);
    }
}

void read_open_holdings(struct procfs *fs, pid_t pid, holding_array *out)
{
    DIR *directory = procfs_open_folder(fs, short_text_format("%d/fd", pid).text);
    if (!directory)
        return;
    const struct dirent *entry;
    for (int count = 0; count < DESCRIPTOR_LIMIT && (entry = readdir(directory)); count++)
        if (entry->d_name[0] != '.')
            add_descriptor(fs, pid, dirfd(directory), entry->d_name, out);
    closedir(directory);
}

void holdings_free(holding_array *holdings)
{
    array_each (holding, holdings)
        free(holding->path);
    array_free(holdings);
}

static int by_file_and_offset(const void *first, const void *second)
{
    const struct holding *a = first, *b = second;
    if (a->device != b->device)
        return COMPARE(a->device, b->device);
    if (a->id.inode != b->id.inode)
        return COMPARE(a->id.inode, b->id.inode);
    return COMPARE(a->offset_bytes, b->offset_bytes);
}

double holdings_repeated_bytes(holding_array *mappings)
{
    array_sort(mappings, by_file_and_offset);
    double repeated = 0, reached = 0;
    const struct holding *last = NULL;
    array_each (mapping, mappings) {
        if (!last || last->device != mapping->device || last->id.inode != mapping->id.inode)
            reached = 0;
        double end = mapping->offset_bytes + mapping->bytes;
        double overlap = fmin(end, reached) - mapping->offset_bytes;
        /* The segments of every library overlap by a page or so. */
        repeated += overlap >= MIB ? overlap : 0;
        reached = fmax(reached, end);
        last = mapping;
    }
    return repeated;
}

bool read_shared_file(struct procfs *fs, const char *path, uint64_t inode, struct shared_state *out)
{
    struct file_status file;
    /* A descriptor's number may by now be that of a file on a slow server. */
    if (!file_status_read(fs->root, path, &file) || file.inode != inode)
        return false;
    *out =
        (struct shared_state){.bytes = (double)file.blocks * BLOCK_BYTES,
                              .age_s = clock_seconds(CLOCK_REALTIME_COARSE) -
                                       (double)file.made.tv_sec - (double)file.made.tv_nsec / 1e9};
    return true;
}

bool read_shared_segment(struct procfs *fs, uint64_t id, struct shared_state *out)
{
    if (procfs_read_list(fs, whole_process(0), "sysvipc/shm", NULL))
        return false;
    for (char *line = strchr(fs->text.data, '\n'); line && line[1]; line = strchr(line, '\n')) {
        long long columns[SEGMENT_RSS + 1];
        line++;
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            columns[i] = strtoll(line, &line, 10);
        if ((uint64_t)columns[SEGMENT_ID] == id) {
            *out = (struct shared_state){.bytes = (double)columns[SEGMENT_RSS],
                                         .creator = (pid_t)columns[SEGMENT_CREATOR]};
            return true;
        }
    }
    return false;
}

double read_node_shared_bytes(void)
{
    struct sysinfo node;
    return sysinfo(&node) == 0 ? (double)node.sharedram * node.mem_unit : 0;
}
