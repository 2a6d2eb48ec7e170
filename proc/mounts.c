#include "proc/mounts.h"

#include "proc/base/file.h"
#include "proc/base/text.h"
#include "proc/base/units.h"

enum { TABLE_LIMIT_BYTES = 16 << 20, MOST_READINGS = 16, POINT_FIELD = 4 };

void mounts_unescape(char *text)
{
    char *out = text;
    for (; *text; text++) {
        if (*text == '\\' && strspn(text + 1, "01234567") >= 3) {
            *out++ = (char)((text[1] - '0') << 6 | (text[2] - '0') << 3 | (text[3] - '0'));
            text += 3;
        } else {
            *out++ = *text;
        }
    }
    *out = '\0';
}

void mounts_deinit(struct mounts *mounts)
{
    array_each (mount, &mounts->list) {
        free(mount->point);
        free(mount->type);
    }
    array_free(&mounts->list);
}

static void add_mount(struct mounts *mounts, const char *line)
{
    const char *point = line, *type = strstr(line, " - ");
    for (int field = 0; point && field < POINT_FIELD; field++) {
        point = strchr(point, ' ');
        point = point ? point + 1 : NULL;
    }
    if (!point || !type)
        return;
    type += strlen(" - ");
    struct mounted mount = {text_slice(point, strcspn(point, " ")),
                            text_slice(type, strcspn(type, " "))};
    mounts_unescape(mount.point);
    *array_push(&mounts->list) = mount;
}

static void read_table(struct mounts *mounts)
{
    struct short_text path = mounts->pid ? short_text_format("/proc/%d/mountinfo", mounts->pid)
                                         : short_text_format("/proc/self/mountinfo");
    AUTO_BUFFER struct buffer table = {0};
    AUTO_ERROR struct error *error = file_read(path.text, TABLE_LIMIT_BYTES, &table);
    mounts_deinit(mounts);
    mounts->readings++;
    for (char *rest = error ? NULL : table.data; rest;)
        add_mount(mounts, strsep(&rest, "\n"));
}

static bool is_within(const char *path, const char *folder)
{
    const char *rest = text_after(path, folder);
    return rest && (!*rest || *rest == '/' || text_equal(folder, "/"));
}

/* The deepest mount counts, and of those at one place the last. */
static const char *find_type(const struct mounts *mounts, const char *path)
{
    const struct mounted *found = NULL;
    array_each (mount, &mounts->list)
        if (is_within(path, mount->point) && (!found || is_within(mount->point, found->point)))
            found = mount;
    return found ? found->type : NULL;
}

static bool may_match_other_type(const struct mounts *mounts, const char *pattern, const char *type)
{
    size_t fixed = strcspn(pattern, "*");
    if (!pattern[fixed])
        return false;
    array_each (mount, &mounts->list)
        if (strncmp(mount->point, pattern, fixed) == 0 && !text_equal(mount->type, type))
            return true;
    return false;
}

const char *mounts_type_of(struct mounts *mounts, const char *path)
{
    if (*path != '/')
        return NULL;
    if (!mounts->readings)
        read_table(mounts);
    const char *type = find_type(mounts, path);
    /* It has been mounted on demand since the table was read. */
    if (type && text_equal(type, "autofs") && mounts->readings < MOST_READINGS) {
        read_table(mounts);
        type = find_type(mounts, path);
    }
    if (!type || text_equal(type, "autofs") || may_match_other_type(mounts, path, type))
        return NULL;
    return type;
}
