#include "proc/traffic/interfaces.h"

#include <net/if_arp.h>

#include "proc/base/text.h"

enum { RECEIVED_COLUMN = 0, SENT_COLUMN = 8 };

void parse_interfaces(const char *text, meter_list *out)
{
    for (const char *line = text; line; line = line_after(line)) {
        line += strspn(line, " ");
        size_t length = strcspn(line, ":\n");
        uint64_t columns[SENT_COLUMN + 1];
        if (line[length] != ':' ||
            parse_counts(line + length + 1, columns, COUNT_OF(columns)) < COUNT_OF(columns))
            continue;
        AUTO_FREE char *name = text_slice(line, length);
        uint64_t *counts = meters_add(out, name, name)->counts;
        if (text_equal(name, LOOPBACK_NAME)) {
            counts[METER_LOOPBACK] = columns[SENT_COLUMN];
        } else {
            counts[METER_IN] = columns[RECEIVED_COLUMN];
            counts[METER_OUT] = columns[SENT_COLUMN];
        }
    }
}

void interface_kinds_init(struct interface_kinds *kinds)
{
    *kinds = (struct interface_kinds){0};
    folder_open(&kinds->folder, "/sys/class/net");
}

static bool has(const struct interface_kinds *kinds, const char *name, const char *entry)
{
    AUTO_FREE char *path = text_format("%s/%s", name, entry);
    return folder_has(&kinds->folder, path);
}

static bool has_hardware(struct interface_kinds *kinds)
{
    AUTO_TEXTS text_array names = {0};
    if (!kinds->has_looked)
        folder_list(&kinds->folder, ".", &names);
    kinds->has_looked = true;
    array_each (name, &names)
        kinds->has_hardware = kinds->has_hardware || has(kinds, *name, "device");
    return kinds->has_hardware;
}

static bool is_stacked(const struct interface_kinds *kinds, const char *name)
{
    AUTO_TEXTS text_array entries = {0};
    folder_list(&kinds->folder, name, &entries);
    array_each (entry, &entries)
        if (text_after(*entry, "lower_"))
            return true;
    return false;
}

enum interface_kind interface_kind_of(struct interface_kinds *kinds, const char *name)
{
    if (text_equal(name, LOOPBACK_NAME))
        return INTERFACE_COUNTS;
    AUTO_FREE char *path = text_format("%s/type", name);
    uint64_t type;
    if (procfs_read(&kinds->folder, MACHINE_FILES, path, NULL) != 0 ||
        !parse_counts(buffer_text(&kinds->folder.text), &type, 1))
        return INTERFACE_UNKNOWN;
    bool counts;
    if (has(kinds, name, "device"))
        /* A virtual machine's synthetic card includes the real one that it is master of. */
        counts = type != ARPHRD_INFINIBAND && !has(kinds, name, "master/device");
    else
        /* A container has no card, and its way out is an interface with nothing above or below. */
        counts = type == ARPHRD_ETHER && !has_hardware(kinds) && !has(kinds, name, "master") &&
                 !is_stacked(kinds, name);
    return counts ? INTERFACE_COUNTS : INTERFACE_REPEATS;
}

void interface_kinds_deinit(struct interface_kinds *kinds)
{
    procfs_deinit(&kinds->folder);
}
