/* Finding and adding entries in the table of files. All of this may run in a signal handler. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "unwind/agent/files.h"

enum {
    /* How the entries are shared out. A path that was only looked up needs one least. */
    LOOKED_UP_LIMIT = 2048,
    PLAIN_LIMIT = 6144,
    LARGE_LIMIT = 3000,
    FOLDER_LIMIT = 2048,
    GROUP_LIMIT = 3000,

    LARGE_BYTES = 1 << 20,
    TREE_DEPTH = 4,
    LONGEST_SUFFIX = 8,
    LONGEST_SEARCH = 64,
    /* Room is left to turn the end into a pattern. */
    LONGEST_PATH = FILE_PATH_BYTES - 8,
};

struct path {
    size_t length;
    char text[FILE_PATH_BYTES];
};

/* libc's string functions may be a sanitizer's. */
static void append(struct path *path, const char *text)
{
    while (*text && path->length < FILE_PATH_BYTES - 1)
        path->text[path->length++] = *text++;
    path->text[path->length] = '\0';
}

static bool starts_with(const char *text, const char *prefix)
{
    while (*prefix && *text == *prefix)
        text++, prefix++;
    return !*prefix;
}

static uint64_t hash_of(const struct path *path)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < path->length; i++)
        hash = (hash ^ (unsigned char)path->text[i]) * 0x100000001b3U;
    return hash;
}

static uint16_t add_entry(const struct path *path, uint64_t hash)
{
    if (file_table->entry_count >= FILE_ENTRY_LIMIT - 1 ||
        file_table->text_bytes + path->length > FILE_TEXT_BYTES)
        return 0;
    uint32_t number = ++file_table->entry_count;
    uint32_t start = atomic_fetch_add(&file_table->text_bytes, (uint32_t)path->length);
    if (number >= FILE_ENTRY_LIMIT || start + path->length > FILE_TEXT_BYTES)
        return 0;
    struct file_entry *entry = &file_table->entries[number];
    arch_copy_bytes(file_table->text + start, path->text, path->length);
    entry->hash = hash;
    entry->path_start = start;
    entry->path_length = (uint32_t)path->length;
    return (uint16_t)number;
}

/* Of two writers that add one path at once, one leaves an entry that is never used. */
static uint16_t find(const struct path *path, bool may_add)
{
    uint64_t hash = hash_of(path);
    uint16_t added = 0;
    for (unsigned step = 0; step < LONGEST_SEARCH; step++) {
        _Atomic uint16_t *bucket =
            &file_table->buckets[((hash ^ hash >> 32) + step) % FILE_BUCKETS];
        uint16_t number = *bucket;
        if (!number) {
            if (may_add && !added)
                added = add_entry(path, hash);
            if (!added || atomic_compare_exchange_strong(bucket, &number, added))
                return added;
        }
        if (number < FILE_ENTRY_LIMIT && file_table->entries[number].hash == hash)
            return number;
    }
    return 0;
}

static uint16_t find_fixed(struct path *path, const char *name)
{
    path->length = 0;
    append(path, name);
    return find(path, true);
}

static bool has_room(uint32_t used, uint32_t limit, uint32_t tenths_of_text)
{
    return used < limit && file_table->text_bytes < FILE_TEXT_BYTES / 10 * tenths_of_text;
}

static uint16_t find_group(const struct path *path, uint32_t limit)
{
    uint16_t number = find(path, false);
    if (number || !has_room(file_table->groups, limit, 9))
        return number;
    file_table->groups++;
    return find(path, true);
}

/* Leaves its folder, a star and its suffix. */
static void widen_to_folder(struct path *path)
{
    size_t name = path->length, dot = 0;
    for (; name && path->text[name - 1] != '/'; name--)
        if (!dot && path->text[name - 1] == '.')
            dot = name - 1;
    char suffix[LONGEST_SUFFIX + 1] = "";
    bool is_word = dot > name && (path->text[dot + 1] < '0' || path->text[dot + 1] > '9');
    if (is_word && path->length - dot <= LONGEST_SUFFIX)
        arch_copy_bytes(suffix, path->text + dot, path->length - dot);
    path->length = name;
    append(path, "*");
    append(path, suffix);
}

/* Leaves its first few folders, and two stars. */
static void widen_to_tree(struct path *path)
{
    size_t end = 0;
    for (size_t i = 0, slashes = 0; i < path->length && slashes <= TREE_DEPTH; i++) {
        if (path->text[i] == '/') {
            end = i + 1;
            slashes++;
        }
    }
    path->length = end;
    append(path, "**");
}

bool file_is_open(int descriptor)
{
    struct stat status;
    return raw_call(SYS_fstat, descriptor, (long)&status, 0, 0, 0, 0) != -EBADF;
}

uint64_t file_size_bytes(int descriptor)
{
    struct stat status = {0};
    raw_call(SYS_fstat, descriptor, (long)&status, 0, 0, 0, 0);
    return S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
}

/* `descriptor` is -1 for a path that was only looked up. */
static uint16_t find_file(struct path *path, int descriptor)
{
    uint32_t limit = descriptor < 0 ? LOOKED_UP_LIMIT : PLAIN_LIMIT;
    uint16_t number = find(path, has_room(file_table->entry_count, limit, 6));
    if (!number && descriptor >= 0 && has_room(file_table->large_files, LARGE_LIMIT, 8) &&
        file_size_bytes(descriptor) >= LARGE_BYTES) {
        file_table->large_files++;
        number = find(path, true);
    }
    if (number)
        return number;
    widen_to_folder(path);
    return find_group(path, FOLDER_LIMIT);
}

static uint16_t find_path(struct path *path, int descriptor)
{
    if (starts_with(path->text, "/proc/"))
        return find_fixed(path, "/proc/**");
    if (starts_with(path->text, "/sys/"))
        return find_fixed(path, "/sys/**");
    uint16_t number = path->length < LONGEST_PATH ? find_file(path, descriptor) : 0;
    if (number)
        return number;
    widen_to_tree(path);
    number = find_group(path, GROUP_LIMIT);
    return number ? number : find_fixed(path, FILE_OTHERS);
}

static bool read_link(int descriptor, struct path *out)
{
    static const char deleted[] = " (deleted)";
    char link[32] = "/proc/self/fd/";
    size_t end = sizeof "/proc/self/fd/";
    for (int rest = descriptor; rest >= 10; rest /= 10)
        end++;
    for (int rest = descriptor; link[--end] == '\0'; rest /= 10)
        link[end] = (char)('0' + rest % 10);
    const char *name = descriptor == AT_FDCWD ? "/proc/self/cwd" : link;
    long length =
        raw_call(SYS_readlinkat, AT_FDCWD, (long)name, (long)out->text, LONGEST_PATH, 0, 0);
    out->length = length > 0 ? (size_t)length : 0;
    out->text[out->length] = '\0';
    if (out->length >= sizeof deleted &&
        starts_with(out->text + out->length - (sizeof deleted - 1), deleted))
        out->length -= sizeof deleted - 1;
    return length > 0;
}

uint16_t file_entry_of_descriptor(int descriptor)
{
    struct path path;
    if (descriptor < 0 || !read_link(descriptor, &path))
        return 0;
    if (*path.text == '/')
        return find_path(&path, descriptor);
    if (starts_with(path.text, "pipe:"))
        return find_fixed(&path, FILE_PIPES);
    return find_fixed(&path, starts_with(path.text, "socket:") ? FILE_SOCKETS : FILE_EVENTS);
}

uint16_t file_entry_of_name(int directory, const char *name)
{
    struct path path = {0};
    if (!*name && directory != AT_FDCWD)
        return file_entry_of_descriptor(directory);
    if (*name != '/' && (!read_link(directory, &path) || *path.text != '/'))
        return 0;
    while (starts_with(name, "./"))
        name += 2;
    if (path.length > 1)
        append(&path, "/");
    append(&path, name);
    return find_path(&path, -1);
}
