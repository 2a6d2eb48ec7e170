#include "proc/traffic/nfs.h"

#include <errno.h>

#include "proc/base/map.h"
#include "proc/base/text.h"
#include "proc/mounts.h"

enum { SERVER_READ_COLUMN = 4, SERVER_WRITTEN_COLUMN = 5, CALLS_COLUMN = 0, EXECUTE_COLUMN = 7 };
enum { INFO_DEVICE_WORD = 2, INFO_POINT_WORD = 4, STATS_POINT_WORD = 4, STATS_TYPE_WORD = 7 };
enum { TRIES = 3 };

/* These keep up the session with a server, and every mount from that server shows them. */
#define UPKEEP                                                                        \
    "NULL RENEW SEQUENCE SETCLIENTID SETCLIENTID_CONFIRM EXCHANGE_ID CREATE_SESSION " \
    "DESTROY_SESSION DESTROY_CLIENTID BIND_CONN_TO_SESSION RECLAIM_COMPLETE GET_LEASE_TIME"

bool nfs_exists(void)
{
    return folder_exists("/proc/fs/nfsfs");
}

/* Allocated; empty past the end of the line. */
static char *word_at(const char *line, int index)
{
    for (; index > 0; index--) {
        line += strcspn(line, " \n");
        line += *line == ' ';
    }
    return text_slice(line, strcspn(line, " \n"));
}

static bool is_nfs(const char *line, int type_word)
{
    AUTO_FREE char *type = word_at(line, type_word);
    return text_in_list(type, "nfs nfs4");
}

static const char *next_nfs_mount(const char *line)
{
    for (; line; line = line_after(line)) {
        const char *tail = memmem(line, strcspn(line, "\n"), " - ", strlen(" - "));
        if (tail && is_nfs(tail + strlen(" - "), 0))
            return line;
    }
    return NULL;
}

static void add_operation(struct meter *meter, const char *line)
{
    size_t length = strcspn(line, ":\n");
    uint64_t columns[EXECUTE_COLUMN + 1];
    /* Most were never used. */
    if (line[length] != ':' || text_after(line + length, ": 0 ") ||
        parse_counts(line + length + 1, columns, COUNT_OF(columns)) < COUNT_OF(columns))
        return;
    AUTO_FREE char *name = text_slice(line, length);
    if (text_in_list(name, UPKEEP))
        return;
    meter->counts[METER_CALLS] += columns[CALLS_COLUMN];
    meter->counts[METER_MILLISECONDS] += columns[EXECUTE_COLUMN];
}

/* Takes the lines below a mount's first. */
static void add_counts(struct meter *meter, const char *line)
{
    bool in_operations = false;
    for (; line && !text_after(line, "device "); line = line_after(line)) {
        const char *text = line + strspn(line, " \t"), *rest;
        uint64_t columns[SERVER_WRITTEN_COLUMN + 1];
        if (in_operations) {
            add_operation(meter, text);
        } else if ((rest = text_after(text, "age:")) && parse_counts(rest, columns, 1)) {
            meter->age_s = (double)columns[0];
        } else if ((rest = text_after(text, "bytes:")) &&
                   parse_counts(rest, columns, COUNT_OF(columns)) == COUNT_OF(columns)) {
            meter->counts[METER_IN] = columns[SERVER_READ_COLUMN];
            meter->counts[METER_OUT] = columns[SERVER_WRITTEN_COLUMN];
        } else {
            in_operations = text_after(text, "per-op statistics");
        }
    }
}

/* The counts belong to the superblock, which only mountinfo names. Both list mounts in one order.
 */
bool parse_nfs(const char *mountstats, const char *mountinfo, meter_list *out)
{
    AUTO_NAMES struct names devices = {0};
    const char *info = next_nfs_mount(mountinfo);
    for (const char *line = mountstats; line; line = line_after(line)) {
        if (!text_after(line, "device ") || !is_nfs(line, STATS_TYPE_WORD))
            continue;
        if (!info)
            return false;
        AUTO_FREE char *point = word_at(line, STATS_POINT_WORD);
        AUTO_FREE char *same_point = word_at(info, INFO_POINT_WORD);
        AUTO_FREE char *device = word_at(info, INFO_DEVICE_WORD);
        if (!text_equal(point, same_point))
            return false;
        info = next_nfs_mount(line_after(info));
        size_t known = devices.texts.count;
        if (names_intern(&devices, device) < known)
            continue;
        mounts_unescape(point);
        add_counts(meters_add(out, device, point), line_after(line));
    }
    return !info;
}

int nfs_read(struct procfs *folder, meter_list *out)
{
    for (int i = 0; i < TRIES; i++) {
        int code = procfs_read_list(folder, MACHINE_FILES, "self/mountinfo", NULL);
        AUTO_FREE char *mountinfo = text_copy(buffer_text(&folder->text));
        if (code || !next_nfs_mount(mountinfo) ||
            (code = procfs_read_list(folder, MACHINE_FILES, "self/mountstats", NULL)))
            return code;
        if (parse_nfs(buffer_text(&folder->text), mountinfo, out))
            return 0;
        meters_free(out);
    }
    return EAGAIN;
}
