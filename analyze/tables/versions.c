#include "analyze/tables/versions.h"

#include "analyze/model/package_owner.h"
#include "proc/base/text.h"

enum { SHOWN_PROGRAMS = 5, SHOWN_PYTHONS = 3, BUILD_ID_DIGITS = 16 };

/* The CPU time of the leading roles that are this program's, as `cylc play` is cylc's. */
static double cpu_of(const json_t *summary, const char *name)
{
    double cpu_s = 0;
    size_t i;
    const json_t *row;
    json_array_foreach (json_object_get(summary, "roles"), i, row) {
        const char *role = json_text_at(row, "role"), *module = text_after(role, "python -m ");
        const char *rest = text_after(module ? module : role, name);
        if (rest && (!*rest || *rest == ' '))
            cpu_s += known_or(json_number_at(row, "cpu_s"), 0);
    }
    return cpu_s;
}

/* Copies, the busiest first. */
static json_t *entries_of(const json_t *summary, bool are_pythons)
{
    json_t *entries = json_array(), *entry;
    size_t i;
    json_array_foreach (json_object_get(summary, "software"), i, entry) {
        if (!json_is_object(entry) ||
            text_equal(json_text_at(entry, "kind"), "python") != are_pythons)
            continue;
        json_t *copy = json_copy(entry);
        json_set_number(copy, "cpu_s", cpu_of(summary, json_text_at(entry, "name")));
        json_array_append_new(entries, copy);
    }
    rows_sort(entries, "cpu_s");
    return entries;
}

static bool is_rough(const json_t *entry)
{
    return text_equal(json_text_at(entry, "version_source"), "file name");
}

static void describe_version(const json_t *entry, bool is_python, struct buffer *out)
{
    const char *name = json_text_at(entry, "name"), *package = json_text_at(entry, "package");
    const char *version = json_text_at(entry, "version");
    const char *source = json_text_at(entry, "version_source");
    if (!*version) {
        buffer_format(out, "%s, version unknown", name);
        if (*json_text_at(entry, "build_id"))
            buffer_format(out, " (build id %.*s)", BUILD_ID_DIGITS,
                          json_text_at(entry, "build_id"));
    } else if (is_python) {
        buffer_format(out, "%s%s", version, is_rough(entry) ? " (patch level unknown)" : "");
    } else if (!*package || strcasecmp(package, name) == 0) {
        buffer_format(out, "%s %s (%s)", name, version, source);
    } else {
        buffer_format(out, "%s, of %s %s (%s)", name, package, version, source);
    }
}

static void add_entry(const struct run *run, const char *label, json_t *entry,
                      struct answer *answer)
{
    if (!*json_text_at(entry, "version") || is_rough(entry))
        package_owner_find(entry);
    AUTO_BUFFER struct buffer text = {0};
    describe_version(entry, text_equal(label, "Python"), &text);
    if (!run->recording.anonymous && *json_text_at(entry, "path"))
        buffer_format(&text, ", at %s", json_text_at(entry, "path"));
    if (json_is_true(json_object_get(entry, "in_container")))
        buffer_add_text(&text, ", in a container");
    AUTO_FREE char *shown = run->recording.anonymous
                                ? anonymous_text(&run->recording.anonymiser, text.data)
                                : text_copy(text.data);
    answer_field(answer, label, "%s", shown);
}

static void add_entries(const struct run *run, const char *label, const json_t *entries,
                        size_t most, struct answer *answer)
{
    for (size_t i = 0; i < json_array_size(entries) && i < most; i++)
        add_entry(run, label, json_array_get(entries, i), answer);
    if (json_array_size(entries) > most)
        answer_field(answer, label, "and %zu more", json_array_size(entries) - most);
}

void versions_add(const struct run *run, struct answer *answer)
{
    /* A package is found by a path, which an anonymous summary lacks. */
    const json_t *summary =
        run->recording.anonymous ? run->recording.private_summary : run->summary;
    AUTO_JSON json_t *programs = entries_of(summary, false), *pythons = entries_of(summary, true);
    bool was_noted = json_array_size(programs) || json_array_size(pythons);
    bool ran_python = json_array_size(json_object_get(summary, "hot_python"));
    add_entries(run, "Program", programs, SHOWN_PROGRAMS, answer);
    if (!json_array_size(programs))
        answer_field(answer, "Program", "version unknown");
    add_entries(run, "Python", pythons, SHOWN_PYTHONS, answer);
    if (!json_array_size(pythons))
        answer_field(answer, "Python",
                     was_noted && !ran_python ? "none was seen" : "version unknown");
}
