#include "analyze/findings/findings.h"

#include "analyze/findings/rules.h"
#include "proc/base/escape.h"
#include "proc/base/text.h"
#include "writer/store.h"

enum { MOST_FINDINGS = 3 };

struct candidate {
    const struct rule *rule;
    struct finding finding;
    double cost_s;
    size_t row;
    bool yields;
};
typedef ARRAY(struct candidate) candidate_list;

static void apply_rules(const struct facts *facts, candidate_list *out)
{
    for (size_t row = 0; rule_table[row]; row++) {
        struct finding finding = rule_table[row]->find(facts);
        if (!finding.evidence)
            continue;
        if (finding.at_stake_s > facts->wall_s)
            finding.at_stake_s = facts->wall_s;
        double cost_s = known_or(finding.at_stake_s, finding.weight * facts->wall_s);
        *array_push(out) = (struct candidate){rule_table[row], finding, cost_s, row};
    }
}

static bool is_explained(const struct candidate *general, const candidate_list *candidates)
{
    const char *codes = general->rule->yields_to;
    double explained_s = 0;
    array_each (other, candidates)
        if (codes && other != general && !other->finding.explains_none &&
            text_in_list(other->rule->code, codes))
            explained_s += other->cost_s;
    return explained_s > 0 && explained_s >= general->cost_s / (general->rule->is_plain ? 4 : 2);
}

static int costliest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = COMPARE(b->cost_s, a->cost_s);
    return order ? order : COMPARE(a->row, b->row);
}

static void move_plain_back(candidate_list *candidates)
{
    for (size_t i = 0; i + 1 < candidates->count; i++) {
        struct candidate plain = candidates->items[i], next = candidates->items[i + 1];
        bool goes_first =
            next.yields || next.finding.precedes_plain || isnan(next.finding.at_stake_s);
        if (plain.rule->is_plain && goes_first) {
            candidates->items[i] = next;
            candidates->items[i + 1] = plain;
        }
    }
}

static char *command_for(const struct run *run, const char *question)
{
    const char *id = json_text_at(run->summary, "id"), *path = run->recording.path;
    struct buffer command = {0};
    buffer_format(&command, "runprof-analyze %s ", question);
    if (text_after(text_basename(path), id) || run->recording.anonymous)
        buffer_format(&command, "%.*s", SHORT_ID_LENGTH, id);
    else
        escape_shell(&command, path);
    return buffer_take(&command);
}

static char *message_of(const struct finding *finding)
{
    if (isnan(finding->at_stake_s))
        return text_format("%s %s.", finding->evidence, finding->advice);
    return text_format("%s %s; up to %s is at stake.", finding->evidence, finding->advice,
                       human_seconds(finding->at_stake_s).text);
}

void findings_visit(const struct facts *facts, finding_visitor *visit, void *context)
{
    candidate_list candidates = {0};
    apply_rules(facts, &candidates);
    array_each (candidate, &candidates)
        candidate->yields = is_explained(candidate, &candidates);
    array_sort(&candidates, costliest_first);
    move_plain_back(&candidates);
    size_t given = 0;
    array_each (candidate, &candidates) {
        if (!candidate->yields && given++ < MOST_FINDINGS)
            visit(context, candidate->rule, &candidate->finding);
        free(candidate->finding.evidence);
        free(candidate->finding.advice);
    }
    array_free(&candidates);
}

struct adding {
    const struct run *run;
    struct answer *answer;
};

static void add_finding(void *context, const struct rule *rule, const struct finding *finding)
{
    const struct adding *adding = context;
    struct answer *answer = adding->answer;
    AUTO_FREE char *message = message_of(finding);
    AUTO_FREE char *command = command_for(adding->run, finding->question);
    json_t *row = json_add_object(json_list(answer->document, "findings"));
    json_set_text(row, "code", rule->code);
    json_set_text(row, "message", message);
    json_set_text(row, "command", command);
    json_set_number(row, "at_stake_s", round(finding->at_stake_s * 1e3) / 1e3);
    answer_field(answer, "Finding", "%s", message);
    answer_field(answer, "See", "%s", command);
    (*array_last(&answer->sections))->needs_store = true;
}

void findings_add(const struct facts *facts, struct answer *answer)
{
    json_list(answer->document, "findings");
    findings_visit(facts, add_finding, &(struct adding){facts->run, answer});
}
