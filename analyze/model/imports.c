#include "analyze/model/imports.h"

#include "analyze/model/computing.h"
#include "proc/base/text.h"

#define PACKAGE_FILE "/__init__.py"

bool frame_imports(const struct frame *frame)
{
    return frame->kind == FRAME_PYTHON &&
           (text_after(frame->file, "<frozen importlib._bootstrap") ||
            text_after(frame->module, "importlib/_bootstrap"));
}

static bool runs_module(const struct frame *frame)
{
    return frame->kind == FRAME_PYTHON && text_equal(frame->function, "<module>") &&
           !frame_imports(frame) && (*frame->file != '<' || text_after(frame->file, "<frozen "));
}

static void find_package_folders(const struct profile *profile, struct names *folders)
{
    array_each (frame, &profile->frames) {
        if (!text_ends_with(frame->file, PACKAGE_FILE))
            continue;
        AUTO_FREE char *folder =
            text_slice(frame->file, strlen(frame->file) - strlen(PACKAGE_FILE));
        names_intern(folders, folder);
    }
}

/* The path from the outermost folder that is known to be a package, or else the file's name. */
static const char *path_in_package(const char *file, const struct names *folders)
{
    const char *start = file;
    for (const char *slash = strchr(file, '/'); slash; slash = strchr(start, '/')) {
        AUTO_FREE char *folder = text_slice(file, (size_t)(slash - file));
        size_t number;
        if (names_find(folders, folder, &number))
            break;
        start = slash + 1;
    }
    return start;
}

static char *package_of(const struct frame *frame, const struct names *folders)
{
    const char *path = text_after(frame->file, "<frozen ");
    if (!path)
        path = strchr(frame->module, '/') || !*frame->file ? frame->module
                                                           : path_in_package(frame->file, folders);
    return text_slice(path, strcspn(path, "/.>"));
}

struct finder {
    const struct profile *profile;
    struct imports *out;
    struct names folders;
    size_t *by_frame; /* a position in `packages`, where 0 is the row of no package */
};

static struct import_cost *cost_of(struct finder *finder, long stack)
{
    struct imports *out = finder->out;
    size_t *position = &finder->by_frame[finder->profile->stacks.items[stack].frame];
    if (!*position) {
        AUTO_FREE char *package =
            package_of(profile_frame(finder->profile, stack), &finder->folders);
        *position = names_intern(&out->names, package) + 1;
        if (*position == out->packages.count)
            array_push(&out->packages)->package = names_keep(&out->names, package);
    }
    return &out->packages.items[*position];
}

static int by_total(const void *left, const void *right)
{
    const struct import_cost *a = left, *b = right;
    int order = COMPARE(b->total_s, a->total_s);
    return order ? order : strcmp(a->package ? a->package : "", b->package ? b->package : "");
}

struct imports imports_find(const struct profile *profile, const number_array *seconds)
{
    struct imports imports = {0};
    array_extend(&imports.packages, 1);
    AUTO_FREE size_t *by_frame = allocate(profile->frames.count, sizeof *by_frame);
    AUTO_FREE long *importing = stacks_find_frame(profile, frame_imports);
    AUTO_FREE long *module = stacks_find_frame(profile, runs_module);
    struct finder finder = {profile, &imports, .by_frame = by_frame};
    find_package_folders(profile, &finder.folders);
    for (size_t stack = 0; stack < seconds->count; stack++) {
        double weight = seconds->items[stack];
        if (!(weight > 0) || importing[stack] == NO_ROW)
            continue;
        imports.seconds += weight;
        bool is_owned = false;
        for (long at = module[stack]; at != NO_ROW && importing[at] != NO_ROW;
             at = module[profile->stacks.items[at].parent]) {
            struct import_cost *cost = cost_of(&finder, at);
            cost->self_s += is_owned ? 0 : weight;
            if (cost->counted_stack != stack + 1) {
                cost->total_s += weight;
                *array_push(&imports.uses) =
                    (struct import_use){(long)stack, cost->package, !is_owned};
            }
            cost->counted_stack = stack + 1;
            is_owned = true;
        }
        if (!is_owned) {
            imports.packages.items[0].total_s = imports.packages.items[0].self_s += weight;
            *array_push(&imports.uses) = (struct import_use){(long)stack, NULL, true};
        }
    }
    names_deinit(&finder.folders);
    if (!(imports.packages.items[0].total_s > 0))
        array_remove(&imports.packages, 0);
    array_sort(&imports.packages, by_total);
    return imports;
}

void imports_deinit(struct imports *imports)
{
    array_free(&imports->packages);
    array_free(&imports->uses);
    names_deinit(&imports->names);
}
