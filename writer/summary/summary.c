#include "writer/summary/summary.h"

#include <math.h>
#include <signal.h>

#include "proc/base/clock.h"
#include "proc/base/escape.h"
#include "proc/base/text.h"

json_t *summary_create(const char *id, const char *name)
{
    json_t *summary = json_pack("{s:s,s:o,s:[],s:n,s:n,s:{},s:b,s:n,s:n,s:{},s:[]}", "id", id,
                                "name", json_from_text(name), "command", "host", "started", "tags",
                                "complete", false, "exit_status", "signal", "metrics", "warnings");
    if (!summary)
        allocate_fail();
    summary_set_metric(summary, METRIC_WALL, NAN);
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (metric_in_summary(metric))
            summary_set_metric(summary, metric, NAN);
    return summary;
}

void summary_set_started(json_t *summary, double unix_s)
{
    json_set_text(summary, "started", clock_iso(unix_s).text);
    json_set_number(summary, "started_unix_us", floor(unix_s * 1e6));
}

double summary_number(const json_t *summary, const char *section, const char *key)
{
    return json_number_at(json_object_get(summary, section), key);
}

double summary_metric(const json_t *summary, enum metric metric)
{
    return summary_number(summary, "metrics", metric_table[metric].name);
}

void summary_set_metric(json_t *summary, enum metric metric, double value)
{
    enum unit unit = metric_table[metric].unit;
    double steps = unit == UNIT_BYTES || unit == UNIT_COUNT ? 1 : 1e6;
    json_set_number(json_section(summary, "metrics"), metric_table[metric].name,
                    round(value * steps) / steps);
}

void summary_set_idle(json_t *summary, const struct idle_figures *idle)
{
    summary_set_metric(summary, METRIC_STARTUP, idle->startup_s);
    summary_set_metric(summary, METRIC_IDLE_SHARE, idle->share);
    summary_set_metric(summary, METRIC_IDLE_CPU, idle->cpu_percent);
    summary_set_metric(summary, METRIC_IDLE_WAKEUPS, idle->wakeups_per_s);
}

double summary_idle_below_percent(const json_t *summary)
{
    double percent = summary_number(summary, "sampling", "idle_below_percent");
    return percent > 0 ? percent : IDLE_BELOW_PERCENT;
}

bool summary_complete(const json_t *summary)
{
    return json_is_true(json_object_get(summary, "complete"));
}

bool summary_was_throttled(const json_t *summary)
{
    return summary_metric(summary, METRIC_THROTTLED) >
           fmax(0.1, 0.02 * summary_metric(summary, METRIC_WALL));
}

void summary_warn(json_t *summary, const char *code, const char *format, ...)
{
    AUTO_BUFFER struct buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    json_t *warning = json_add_object(json_list(summary, "warnings"));
    json_set_text(warning, "code", code);
    json_set_text(warning, "message", buffer_text(&message));
}

bool summary_has_warning(const json_t *summary, const char *code)
{
    size_t i;
    const json_t *warning;
    json_array_foreach (json_object_get(summary, "warnings"), i, warning)
        if (text_equal(json_text_at(warning, "code"), code))
            return true;
    return false;
}

void summary_command(const json_t *summary, struct buffer *out)
{
    size_t i;
    const json_t *word;
    json_array_foreach (json_object_get(summary, "command"), i, word) {
        buffer_add_text(out, i ? " " : "");
        escape_shell(out, json_as_text(word));
    }
}

static const char *signal_name(double number)
{
#define NAMED(signal) [signal] = #signal
    static const char *const names[] = {
        NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),  NAMED(SIGTRAP),
        NAMED(SIGABRT), NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL), NAMED(SIGUSR1),
        NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM), NAMED(SIGTERM),
        NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGSYS),
    };
    return number > 0 && number <= SIGSYS ? names[(int)number] : NULL;
}

enum outcome summary_outcome(const json_t *summary)
{
    double status = json_number_at(summary, "exit_status");
    if (!isnan(json_number_at(summary, "signal")))
        return OUTCOME_KILLED;
    if (!(status > 0) && json_is_true(json_object_get(summary, "failed")))
        return OUTCOME_FAILED;
    if (!isnan(status))
        return OUTCOME_EXITED;
    return summary_complete(summary) ? OUTCOME_RECORDED : OUTCOME_UNFINISHED;
}

static struct short_text plain_outcome_word(const json_t *summary)
{
    double signal = json_number_at(summary, "signal");
    switch (summary_outcome(summary)) {
    case OUTCOME_KILLED:
        if (signal_name(signal))
            return short_text_format("%s", signal_name(signal));
        return short_text_format("signal %.0f", signal);
    case OUTCOME_EXITED:
        return short_text_format("exit %.0f", json_number_at(summary, "exit_status"));
    case OUTCOME_FAILED:
        return short_text_format("failed");
    case OUTCOME_RECORDED:
        return short_text_format("recorded");
    default:
        return short_text_format("unfinished");
    }
}

struct short_text summary_outcome_word(const json_t *summary)
{
    const json_t *section = json_object_get(summary, "out_of_memory");
    if (!section)
        return plain_outcome_word(summary);
    return short_text_format("%s (" OUT_OF_MEMORY "%s)", plain_outcome_word(summary).text,
                             json_is_true(json_object_get(section, "certain")) ? "" : "?");
}

struct short_text outcome_phrase(enum outcome outcome, const char *word)
{
    return short_text_format("%s%s", outcome == OUTCOME_KILLED ? "killed by " : "", word);
}
