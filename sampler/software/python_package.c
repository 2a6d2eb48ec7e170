#include "sampler/software/python_package.h"

#include <ctype.h>
#include <dirent.h>

#include "proc/base/file.h"
#include "proc/base/text.h"

enum { HEAD_BYTES = 4096, LIST_BYTES = 4 << 20, MOST_CANDIDATES = 16 };

struct search {
    const struct launch *launch;
    const char *script; /* its name; NULL for a module */
    char *module;       /* as a path, such as cylc/flow/scripts/cylc */
};

/* What installers write for an entry point ends with "from MODULE import FUNCTION". */
static char *module_of_script(const struct launch *launch, const char *path)
{
    AUTO_FREE char *folder = file_directory(path);
    const char *name = text_basename(path), *module = NULL;
    AUTO_FREE char *text = text_equal(text_basename(folder), "bin")
                               ? launch_read(launch, folder, name, HEAD_BYTES)
                               : NULL;
    if (!text)
        return NULL;
    for (char *rest = text; rest;) {
        const char *imported = text_after(text_trim(strsep(&rest, "\n")), "from ");
        module = imported && strstr(imported, " import ") ? imported : module;
    }
    return module ? text_slice(module, strcspn(module, " ")) : text_slice(name, strcspn(name, "."));
}

static bool holds_module(const struct search *search, const char *folder)
{
    static const char *const endings[] = {".py", "/__init__.py", "/__main__.py"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        AUTO_FREE char *path = text_format("%s/%s%s", folder, search->module, endings[i]);
        if (launch_has_file(search->launch, path, NULL))
            return true;
    }
    return false;
}

/* Only the distributions whose names start alike are opened. */
static bool share_first_word(const char *record, const char *name)
{
    size_t length = 0;
    while (isalnum((unsigned char)name[length]))
        length++;
    return length && strncasecmp(record, name, length) == 0;
}

static bool is_candidate(const struct search *search, const char *record)
{
    return (text_ends_with(record, ".dist-info") || text_ends_with(record, ".egg-info")) &&
           (share_first_word(record, search->module) ||
            (search->script && share_first_word(record, search->script)));
}

static bool has_line(const struct search *search, const char *record, const char *file,
                     const char *start)
{
    AUTO_FREE char *text = launch_read(search->launch, record, file, LIST_BYTES);
    AUTO_FREE char *rest = launch_line_after(text, start);
    return rest;
}

static bool lists_script(const struct search *search, const char *record)
{
    AUTO_FREE char *spaced = text_format("%s =", search->script);
    AUTO_FREE char *close = text_format("%s=", search->script);
    AUTO_FREE char *file = text_format("../../../bin/%s,", search->script);
    return has_line(search, record, "entry_points.txt", spaced) ||
           has_line(search, record, "entry_points.txt", close) ||
           has_line(search, record, "RECORD", file);
}

static bool lists_module(const struct search *search, const char *record)
{
    size_t top = strcspn(search->module, "/");
    const char *name = text_basename(record);
    if (strncasecmp(name, search->module, top) == 0 && name[top] && strchr("-.", name[top]))
        return true;
    AUTO_FREE char *file = text_format("%s.py,", search->module);
    AUTO_FREE char *package = text_format("%s/__main__.py,", search->module);
    return has_line(search, record, "RECORD", file) || has_line(search, record, "RECORD", package);
}

static void find_records(const struct search *search, const char *folder, text_array *out)
{
    AUTO_FREE char *reached = launch_reach(search->launch, folder);
    DIR *listing = opendir(reached);
    if (!listing)
        return;
    size_t tried = 0;
    for (const struct dirent *entry; tried < MOST_CANDIDATES && (entry = readdir(listing));) {
        if (!is_candidate(search, entry->d_name))
            continue;
        tried++;
        AUTO_FREE char *record = text_format("%s/%s", folder, entry->d_name);
        if (search->script ? lists_script(search, record) : lists_module(search, record))
            *array_push(out) = text_copy(record);
    }
    closedir(listing);
}

static void read_record(const struct launch *launch, const char *record, bool is_with_code,
                        struct software *out)
{
    bool is_egg = text_ends_with(record, ".egg-info");
    AUTO_FREE char *reached = launch_reach(launch, record);
    struct stat status;
    if (stat(reached, &status) != 0 || (double)status.st_mtime > launch->started_unix_s)
        return;
    AUTO_FREE char *text =
        launch_read(launch, record, is_egg ? "PKG-INFO" : "METADATA", HEAD_BYTES);
    AUTO_FREE char *origin = launch_read(launch, record, "direct_url.json", HEAD_BYTES);
    bool is_editable = !is_with_code && origin && strstr(origin, "\"editable\"");
    out->package = launch_line_after(text, "Name: ");
    out->version = launch_line_after(text, "Version: ");
    if (out->version && is_editable)
        out->source = "editable install";
    else if (out->version)
        out->source = is_egg ? "egg-info" : "dist-info";
}

void python_package_find(const struct launch *launch, const struct python_start *start,
                         struct software *out)
{
    AUTO_FREE char *script = start->script ? launch_path(launch, start->script) : NULL;
    AUTO_FREE char *module = script ? module_of_script(launch, script) : text_copy(start->module);
    if (!module)
        return;
    for (char *dot; (dot = strchr(module, '.'));)
        *dot = '/';
    const struct search search = {launch, script ? text_basename(script) : NULL, module};
    array_each (folder, &start->search_path) {
        bool has_code = holds_module(&search, *folder);
        AUTO_TEXTS text_array records = {0};
        /* An editable install has its record in one of those, and its code elsewhere. */
        if (has_code || text_ends_with(*folder, "-packages"))
            find_records(&search, *folder, &records);
        if (records.count == 1)
            read_record(launch, records.items[0], has_code, out);
        if (has_code || records.count)
            return;
    }
}
