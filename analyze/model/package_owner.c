#include "analyze/model/package_owner.h"

#include <dirent.h>
#include <sys/stat.h>

#include "proc/base/file.h"
#include "proc/base/text.h"

#define DPKG "/var/lib/dpkg"
enum { LIST_LIMIT_BYTES = 64 << 20 };
/* A file that is this much newer than its package's list was put there by someone else. */
enum { INSTALL_S = 60 };

static bool is_unchanged(const json_t *software)
{
    struct stat status;
    return stat(json_text_at(software, "path"), &status) == 0 &&
           (double)status.st_size == json_number_at(software, "size_bytes") &&
           (double)status.st_mtime == json_number_at(software, "modified_unix_s");
}

struct list_search {
    const char *folder, *suffix;
    const char *wanted, *also_wanted; /* the second may be NULL */
    double modified_unix_s;
};

static bool read_list(const struct list_search *search, const char *name, struct buffer *out)
{
    AUTO_FREE char *path = text_format("%s/%s", search->folder, name);
    struct stat status;
    if (!text_ends_with(name, search->suffix) || stat(path, &status) != 0 ||
        !S_ISREG(status.st_mode) || (double)status.st_mtime + INSTALL_S < search->modified_unix_s)
        return false;
    AUTO_ERROR struct error *error = file_read(path, LIST_LIMIT_BYTES, out);
    return !error;
}

/* The allocated name of the one list that has the text; NULL if none has, or several. */
static char *find_list(const struct list_search *search)
{
    DIR *listing = opendir(search->folder);
    if (!listing)
        return NULL;
    AUTO_BUFFER struct buffer text = {0};
    AUTO_TEXTS text_array found = {0};
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (read_list(search, entry->d_name, &text) &&
            (strstr(buffer_text(&text), search->wanted) ||
             (search->also_wanted && strstr(buffer_text(&text), search->also_wanted))))
            *array_push(&found) = text_copy(entry->d_name);
    closedir(listing);
    return found.count == 1
               ? text_slice(found.items[0], strlen(found.items[0]) - strlen(search->suffix))
               : NULL;
}

static void set_owner(json_t *software, const char *package, const char *version,
                      const char *source)
{
    json_set_text(software, "package", package);
    json_set_text(software, "version", version);
    json_set_text(software, "version_source", source);
}

/* `below` is where the path goes on beneath the environment. A list is NAME-VERSION-BUILD.json. */
static bool find_in_conda(json_t *software, const char *path, const char *below)
{
    AUTO_FREE char *folder = text_format("%.*sconda-meta", (int)(below - path), path);
    AUTO_FREE char *quoted = text_format("\"%s\"", below);
    AUTO_FREE char *name = find_list(&(struct list_search){
        folder, ".json", quoted, NULL, json_number_at(software, "modified_unix_s")});
    char *build = name ? strrchr(name, '-') : NULL;
    char *version = build ? memrchr(name, '-', (size_t)(build - name)) : NULL;
    if (!version)
        return false;
    *build = *version = '\0';
    set_owner(software, name, version + 1, "conda-meta");
    return true;
}

/* The allocated version of an installed package, or NULL. */
static char *dpkg_version(const char *package)
{
    AUTO_BUFFER struct buffer status = {0};
    AUTO_ERROR struct error *error = file_read(DPKG "/status", LIST_LIMIT_BYTES, &status);
    AUTO_FREE char *heading = text_format("Package: %s", package);
    bool is_its = false;
    for (char *rest = error ? NULL : status.data; rest;) {
        const char *line = strsep(&rest, "\n");
        if (text_after(line, "Package: "))
            is_its = text_equal(line, heading);
        if (is_its && text_after(line, "Version: "))
            return text_copy(text_after(line, "Version: "));
    }
    return NULL;
}

/* A package may list /bin/NAME, where /bin is a link to /usr/bin. */
static void find_in_dpkg(json_t *software, const char *path)
{
    const char *merged = text_after(path, "/usr");
    AUTO_FREE char *resolved = merged ? realpath(merged, NULL) : NULL;
    AUTO_FREE char *line = text_format("\n%s\n", path);
    AUTO_FREE char *other =
        resolved && text_equal(resolved, path) ? text_format("\n%s\n", merged) : NULL;
    AUTO_FREE char *package = find_list(&(struct list_search){
        DPKG "/info", ".list", line, other, json_number_at(software, "modified_unix_s")});
    if (!package)
        return;
    package[strcspn(package, ":")] = '\0';
    AUTO_FREE char *version = dpkg_version(package);
    if (version)
        set_owner(software, package, version, "dpkg");
}

void package_owner_find(json_t *software)
{
    const char *path = json_text_at(software, "path");
    if (*path != '/' || !is_unchanged(software))
        return;
    for (const char *below = path + strlen(path); below > path; below--)
        if (below[-1] == '/' && find_in_conda(software, path, below))
            return;
    if (text_after(path, "/usr/") || text_after(path, "/opt/") || text_after(path, "/bin/") ||
        text_after(path, "/sbin/"))
        find_in_dpkg(software, path);
}
