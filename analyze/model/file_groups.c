#include "analyze/model/file_groups.h"

#include "proc/base/text.h"

/* Shares of the run's bytes, calls or time for files. Above the first a file is never grouped. */
#define STANDS_OUT 0.2
#define MINOR 0.01

enum { FEWEST_ALIKE = 3, FEWEST_IN_FOLDER = 5, DEEPEST_FOLDER = 24, SHORTEST_HASH = 8 };

void file_groups_start(const struct file_costs *costs, file_group_list *out)
{
    array_each (file, &costs->files)
        if (file->is_counted || file->wait_s + file->cpu_s > 0) {
            bool is_many = strchr(file->path, '*') || *file->path == '[';
            *array_push(out) = (struct file_group){text_copy(file->path), *file, is_many ? NAN : 1};
            *array_push(&array_last(out)->members) = (size_t)(file - costs->files.items);
        }
}

void file_groups_free(file_group_list *groups)
{
    array_each (group, groups) {
        free(group->name);
        array_free(&group->members);
    }
    array_free(groups);
}

static double share_of(const struct file_cost *part, const struct file_cost *whole)
{
    /* A few calls, or a moment, are little even if there was nothing else. */
    enum { LEAST_CALLS = 100000, LEAST_S = 5 };
    double call_share = file_calls(part) / fmax(file_calls(whole), LEAST_CALLS);
    double time_share = (part->wait_s + part->cpu_s) / fmax(whole->wait_s + whole->cpu_s, LEAST_S);
    return fmax(time_share, fmax(file_bytes(part) / file_bytes(whole), call_share));
}

/* Of the number, hash or star that the text begins with; 0 if there is none. */
static size_t variable_length(const char *text)
{
    size_t length = strspn(text, "0123456789abcdef");
    return length >= SHORTEST_HASH ? length : *text == '*' ? 1 : strspn(text, "0123456789");
}

/* With a star for each number or hash, but for those that `alike` has too. That is NULL, or has the
 * same shape. */
static char *shape_of(const char *path, const char *alike)
{
    struct buffer shape = {0};
    while (*path) {
        size_t length = variable_length(path), other = alike ? variable_length(alike) : 0;
        size_t step = length ? length : 1;
        if (length && !(other == length && strncmp(path, alike, length) == 0))
            buffer_add_char(&shape, '*');
        else
            buffer_append(&shape, path, step);
        path += step;
        if (alike && *alike)
            alike += other ? other : 1;
    }
    return buffer_take(&shape);
}

/* NULL if the path is not that deep. */
static char *folder_of(const char *path, int depth)
{
    const char *end = path;
    for (int level = 0; end && level < depth; level++)
        end = strchr(end + 1, '/');
    return end ? text_format("%.*s/**", (int)(end - path), path) : NULL;
}

struct kin {
    double files;
    size_t row; /* in the result, plus one */
};

static void join(struct file_group *group, struct file_group *other, const char *folder)
{
    char *name = folder ? text_copy(folder) : shape_of(group->name, other->name);
    free(group->name);
    free(other->name);
    group->name = name;
    group->count += other->count;
    array_each (member, &other->members)
        *array_push(&group->members) = *member;
    array_free(&other->members);
    group->cost.size_bytes = 0;
    file_cost_add(&group->cost, &other->cost);
}

/* By the folder at that depth, or at depth 0 by the shape of the name. */
static void merge_by(file_group_list *groups, int depth, const struct file_cost *whole)
{
    struct names keys = {0};
    AUTO_FREE struct kin *kins = allocate(groups->count, sizeof *kins);
    AUTO_FREE size_t *key_of = allocate(groups->count, sizeof *key_of); /* plus one */
    for (size_t i = 0; i < groups->count; i++) {
        const struct file_group *group = &groups->items[i];
        if (*group->name != '/' || share_of(&group->cost, whole) >= (depth ? MINOR : STANDS_OUT))
            continue;
        AUTO_FREE char *key = depth ? folder_of(group->name, depth) : shape_of(group->name, NULL);
        if (!key)
            continue;
        key_of[i] = names_intern(&keys, key) + 1;
        kins[key_of[i] - 1].files += known_or(group->count, FEWEST_IN_FOLDER);
    }
    size_t kept = 0;
    for (size_t i = 0; i < groups->count; i++) {
        struct kin *kin = key_of[i] ? &kins[key_of[i] - 1] : NULL;
        if (kin && kin->row) {
            join(&groups->items[kin->row - 1], &groups->items[i],
                 depth ? keys.texts.items[key_of[i] - 1] : NULL);
            continue;
        }
        groups->items[kept++] = groups->items[i];
        if (kin && kin->files >= (depth ? FEWEST_IN_FOLDER : FEWEST_ALIKE))
            kin->row = kept;
    }
    groups->count = kept;
    names_deinit(&keys);
}

void file_groups_merge(file_group_list *groups)
{
    struct file_cost whole = {0};
    array_each (group, groups)
        file_cost_add(&whole, &group->cost);
    merge_by(groups, 0, &whole);
    for (int depth = DEEPEST_FOLDER; depth > 0; depth--)
        merge_by(groups, depth, &whole);
}

struct timed_path {
    const char *path;
    double seconds;
};

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct timed_path *)a)->path, ((const struct timed_path *)b)->path);
}

/* In the order of paths, a folder with over half of the time holds the file at the midpoint. */
char *files_name_most(const struct file_costs *costs, const double *seconds, double total_s)
{
    AUTO_FREE struct timed_path *paths = allocate(costs->files.count, sizeof *paths);
    size_t count = 0, middle = 0;
    for (size_t file = 0; file < costs->files.count; file++)
        if (seconds[file] > 0)
            paths[count++] = (struct timed_path){costs->files.items[file].path, seconds[file]};
    qsort(paths, count, sizeof *paths, by_path);
    for (double sum_s = 0; middle < count; middle++)
        if ((sum_s += paths[middle].seconds) > total_s / 2)
            break;
    if (middle == count)
        return NULL;
    const char *path = paths[middle].path;
    if (paths[middle].seconds > total_s / 2)
        return text_copy(path);
    for (size_t end = strlen(path); end-- > 1;) {
        double under_s = 0;
        for (size_t i = 0; path[end] == '/' && i < count; i++)
            if (strncmp(paths[i].path, path, end + 1) == 0)
                under_s += paths[i].seconds;
        if (under_s > total_s / 2)
            return text_format("files under %.*s", (int)end, path);
    }
    return NULL;
}
