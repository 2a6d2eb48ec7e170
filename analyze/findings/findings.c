#include "analyze/findings/findings.h"

#include "analyze/findings/rules.h"
#include "proc/base/escape.h"
#include "proc/base/text.h"
#include "writer/store.h"

enum { MOST_FINDINGS = 3 };

/* Of two findings with the same weight, the earlier row comes first. */
static const struct {
    const char *code;
    rule *find;
    const char *unless; /* codes of earlier rows that explain the same thing better */
} rules[] = {
    {"idle-polling", find_idle_polling, ""},          {"contended", find_contention, ""},
    {"unused-cores", find_unused_cores, "contended"}, {"growing-memory", find_growing_memory, ""},
    {"busy-waiting", find_busy_waiting, ""},          {"file-wait", find_file_wait, ""},
};

static bool any_found(const json_t *list, const char *codes)
{
    size_t i;
    const json_t *row;
    json_array_foreach (list, i, row)
        if (text_in_list(json_text_at(row, "code"), codes))
            return true;
    return false;
}

static void add_row(json_t *list, const struct run *run, const char *code,
                    const struct finding *finding)
{
    const char *id = json_text_at(run->summary, "id"), *path = run->recording.path;
    AUTO_BUFFER struct buffer command = {0};
    buffer_format(&command, "runprof-analyze %s ", finding->question);
    if (text_after(text_basename(path), id) || run->recording.anonymous)
        buffer_format(&command, "%.*s", SHORT_ID_LENGTH, id);
    else
        escape_shell(&command, path);
    json_t *row = json_add_object(list);
    json_set_text(row, "code", code);
    json_set_text(row, "message", finding->message);
    json_set_text(row, "command", command.data);
    json_set_number(row, "weight", finding->weight);
}

void findings_add(const struct facts *facts, struct answer *answer)
{
    json_t *list = json_list(answer->document, "findings");
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (any_found(list, rules[i].unless))
            continue;
        struct finding finding = rules[i].find(facts);
        if (finding.message)
            add_row(list, facts->run, rules[i].code, &finding);
        free(finding.message);
    }
    rows_sort(list, "weight");
    while (json_array_size(list) > MOST_FINDINGS)
        json_array_remove(list, MOST_FINDINGS);
    size_t i;
    json_t *row;
    json_array_foreach (list, i, row) {
        json_object_del(row, "weight");
        answer_field(answer, "Finding", "%s", json_text_at(row, "message"));
        answer_field(answer, "See", "%s", json_text_at(row, "command"));
    }
}
