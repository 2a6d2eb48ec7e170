#include "proc/cgroup.h"

#include <math.h>

#include "proc/base/file.h"
#include "proc/base/text.h"
#include "proc/base/units.h"
#include "proc/mounts.h"

enum { FILE_LIMIT_BYTES = 1 << 16, MOST_DIGITS = 20 };

static bool lists(const char *commas, const char *word)
{
    AUTO_FREE char *padded = text_format(",%s,", commas);
    return strstr(padded, short_text_format(",%s,", word).text);
}

/* The path in the version 1 hierarchy that has the controller, else in the unified one. */
static char *member_path(const text_array *memberships, const char *controller, bool *unified)
{
    char *path = NULL;
    array_each (line, memberships) {
        const char *first = strchr(*line, ':'), *second = first ? strchr(first + 1, ':') : NULL;
        if (!second)
            continue;
        AUTO_FREE char *controllers = text_slice(first + 1, (size_t)(second - first - 1));
        if (*controllers && !lists(controllers, controller))
            continue;
        text_replace(&path, second + 1);
        *unified = !*controllers;
        if (!*unified)
            break;
    }
    return path;
}

static struct cgroup_place locate(const text_array *memberships, const text_array *mounts,
                                  const char *controller)
{
    struct cgroup_place place = {0};
    bool unified = false;
    AUTO_FREE char *path = member_path(memberships, controller, &unified);
    for (size_t i = 0; path && !place.directory && i < mounts->count; i++) {
        if (!strstr(mounts->items[i], unified ? " - cgroup2 " : " - cgroup "))
            continue;
        text_array fields = {0};
        text_split(mounts->items[i], ' ', &fields);
        if (fields.count >= 8 && (unified || lists(*array_last(&fields), controller))) {
            char *root = fields.items[3], *top = fields.items[4];
            mounts_unescape(root);
            mounts_unescape(top);
            /* A container mounts only its own part of the hierarchy. */
            const char *below = text_equal(root, "/") ? path : text_after(path, root);
            if (below && (!*below || *below == '/'))
                place = (struct cgroup_place){
                    text_format("%s%s", top, text_equal(below, "/") ? "" : below), strlen(top)};
        }
        text_array_free(&fields);
    }
    return place;
}

bool cgroup_go_up(struct cgroup_place *place)
{
    char *slash = strrchr(place->directory + place->mount_length, '/');
    if (slash)
        *slash = '\0';
    return slash;
}

static void read_lines(struct procfs *fs, pid_t pid, const char *name, text_array *lines)
{
    if (procfs_read_list(fs, whole_process(pid), name, NULL) == 0)
        text_split(fs->text.data, '\n', lines);
}

void cgroup_locate(struct procfs *fs, pid_t pid, const char *const *controllers, size_t count,
                   struct cgroup_place *places)
{
    AUTO_TEXTS text_array memberships = {0}, mounts = {0};
    read_lines(fs, pid, "cgroup", &memberships);
    read_lines(fs, pid, "mountinfo", &mounts);
    for (size_t i = 0; i < count; i++)
        places[i] = locate(&memberships, &mounts, controllers[i]);
}

const char *cgroup_read(const char *directory, const char *name, struct buffer *text)
{
    AUTO_FREE char *path = text_format("%s/%s", directory, name);
    AUTO_ERROR struct error *error = file_read(path, FILE_LIMIT_BYTES, text);
    return error ? "" : buffer_text(text);
}

double cgroup_number(const char *text)
{
    size_t digits = strspn(text, "0123456789");
    return digits && digits <= MOST_DIGITS && strchr(" \n", text[digits]) ? strtod(text, NULL)
                                                                          : NAN;
}

double cgroup_value(const char *text, const char *key)
{
    for (const char *line = text; *line; line += *line == '\n') {
        const char *rest = text_after(line, key);
        if (rest && *rest == ' ')
            return cgroup_number(rest + 1);
        line += strcspn(line, "\n");
    }
    return NAN;
}
