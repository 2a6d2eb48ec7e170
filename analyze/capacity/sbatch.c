#include "analyze/capacity/sbatch.h"

#include <math.h>

#include "proc/base/text.h"

#define MEMORY_MARGIN 0.2
/* Over the most that it may have held, which is itself too much as a rule. */
#define CEILING_MARGIN 0.1
#define LEAST_MARGIN_BYTES (8 * MIB)
/* Programs can be dropped and read again, but a job with no room for them crawls. Mapped files past
 * this much are taken to be data. */
#define MOST_PROGRAM_BYTES (64 * MIB)
#define TIME_MARGIN 0.5
/* Rounding adds at most one part in this many. */
#define MEMORY_STEPS 32

static void add_memory_parts(const struct memory_need *need, struct buffer *out)
{
    const struct {
        double bytes;
        const char *words;
    } parts[] = {
        {need->process_bytes, "in its processes"},
        {need->tmpfs_bytes, "in tmpfs or /dev/shm"},
        {need->kernel_bytes, "for the kernel"},
        {need->profiler_bytes, "for runprof"},
        {memory_need_others(need), "more in its cgroup"},
    };
    const char *separator = " (";
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].bytes >= 0.005 * memory_need_bytes(need)) {
            buffer_format(out, "%s%s %s", separator, human_bytes(parts[i].bytes).text,
                          parts[i].words);
            separator = ", ";
        }
    }
    buffer_add_char(out, ')');
}

static void set_memory(const struct needs *needs, json_t *entry, struct buffer *why)
{
    const struct memory_need *need = &needs->memory;
    double bytes = memory_need_bytes(need),
           program_bytes = fmin(need->mapped_bytes, MOST_PROGRAM_BYTES);
    double margin_bytes = fmax(MEMORY_MARGIN * bytes, fmax(program_bytes, LEAST_MARGIN_BYTES));
    double ceiling_bytes = (1 + CEILING_MARGIN) * memory_need_ceiling(need);
    double mib = fmax(bytes + margin_bytes, ceiling_bytes) / MIB;
    double step = fmax(1, exp2(floor(log2(mib))) / MEMORY_STEPS);
    mib = ceil(mib / step) * step;
    json_set_text(entry, "mem",
                  fmod(mib, KIB) == 0 ? short_text_format("%.0fG", mib / KIB).text
                                      : short_text_format("%.0fM", mib).text);
    json_set_number(entry, "memory_bytes", mib * MIB);
    json_set_number(entry, "needed_memory_bytes", round(bytes));
    if (needs->tasks > 1)
        buffer_format(why, "The %s on its %snode needed ",
                      need->ranks > 1 ? short_text_format("%.0f ranks", need->ranks).text : "rank",
                      needs->nodes > 1 ? "fullest " : "");
    else
        buffer_add_text(why, needs->runs > 1 ? "The largest run needed " : "It needed ");
    buffer_add_text(why, human_bytes(bytes).text);
    add_memory_parts(need, why);
    if (need->ranks > 1)
        buffer_add_text(why, " if they peak together");
    if (ceiling_bytes > bytes + margin_bytes)
        buffer_format(why,
                      ", but not all could be measured. This is the most that it may have been, "
                      "%s, plus %.0f%%.",
                      human_bytes(memory_need_ceiling(need)).text, 100 * CEILING_MARGIN);
    else if (margin_bytes == MEMORY_MARGIN * bytes)
        buffer_format(why, ", plus %.0f%%.", 100 * MEMORY_MARGIN);
    else
        buffer_format(why, ", plus %s to keep its programs in memory.",
                      human_bytes(margin_bytes).text);
    buffer_add_text(why, " File cache is left out, since the kernel gives it back.");
    if (need->mapped_bytes > margin_bytes)
        buffer_format(why, " It also mapped %s of files; add what it reads more than once.",
                      human_bytes(need->mapped_bytes).text);
}

static void set_cores(const struct needs *needs, json_t *entry, struct buffer *why)
{
    const struct core_need *need = &needs->cores;
    double cores = needs->cores_per_task > 0 ? needs->cores_per_task : need->cores;
    json_set_number(entry, "cpus_per_task", cores);
    const char *who = needs->runs > 1 ? "The busiest run" : "It";
    who = needs->tasks > 1 ? "The busiest rank" : who;
    if (need->cores > 1)
        buffer_format(why, "%s had work for %.0f cores %s of the time, and used %s on average.",
                      who, need->cores, human_share(need->share).text,
                      human_number(need->mean).text);
    else
        buffer_format(why, "%s used %s of a core on average.", who, human_share(need->mean).text);
    if (need->most > need->cores && need->slowdown >= 0.01)
        buffer_format(why, " It briefly had work for %.0f, so on %.0f it should take %s longer.",
                      need->most, need->cores, human_share(need->slowdown).text);
    if (cores < need->cores)
        buffer_add_text(why, " That step had fewer tasks, and can use the cores of the others.");
    else if (floor(need->given) > cores)
        buffer_format(why, " That frees %.0f of the %.0f that it was given.",
                      floor(need->given) - cores, floor(need->given));
    if (!isnan(need->ready))
        buffer_format(why, " It had %.0f threads ready to run, so more cores may make it faster.",
                      need->ready);
    if (needs->starts_own_ranks)
        buffer_add_text(why, " These are for all of mpirun's ranks together; put runprof inside "
                             "mpirun to get lines by task.");
}

static void set_gpus(const struct needs *needs, json_t *entry, struct buffer *why)
{
    const struct gpu_need *need = &needs->gpus;
    const char *where = needs->nodes > 1 ? " on a node" : "";
    json_set_number(entry, "gpus_per_node", known_or(need->used, need->allotted));
    if (isnan(need->used))
        buffer_add_text(why, "Its use of GPUs was not measured, so ask for the same as before.");
    else if (need->used == 0 && need->allotted > 0)
        buffer_format(why, "It never used the %s allotted%s.",
                      need->allotted > 1 ? short_text_format("%.0f GPUs", need->allotted).text
                                         : "GPU",
                      where);
    else if (need->used > 0 && need->allotted > need->used)
        buffer_format(why, "It used %.0f of the %.0f allotted%s.", need->used, need->allotted,
                      where);
    else if (need->used > 0)
        buffer_format(why, "It used %.0f%s.", need->used, where);
    if (need->bytes > 0)
        buffer_format(why, " It held up to %s on one, so choose a type with %s or more.",
                      human_bytes(need->bytes).text,
                      human_bytes(fmin(need->bytes * (1 + MEMORY_MARGIN), need->total_bytes)).text);
    if (need->is_mig)
        buffer_add_text(
            why, " A MIG instance counts as one; your site names its type, as in gpu:TYPE:1.");
}

static void set_time(const struct needs *needs, json_t *entry, struct buffer *why)
{
    double slowdown = needs->cores.slowdown;
    double minutes = fmax(1, ceil(needs->wall_s * (1 + slowdown) * (1 + TIME_MARGIN) / 60));
    if (minutes > 60)
        minutes = 5 * ceil(minutes / 5);
    json_set_text(
        entry, "time",
        short_text_format("%02.0f:%02.0f:00", floor(minutes / 60), fmod(minutes, 60)).text);
    json_set_number(entry, "time_s", 60 * minutes);
    if (needs->runs > 1)
        buffer_format(why, "The runs took from %s to ", human_seconds(needs->shortest_s).text);
    else if (needs->steps > 1)
        buffer_format(why, "From first to last, its %zu steps took ", needs->steps);
    else
        buffer_add_text(why, "It took ");
    buffer_add_text(why, human_seconds(needs->wall_s).text);
    if (slowdown >= 0.01)
        buffer_format(why, ", plus %s for fewer cores", human_share(slowdown).text);
    buffer_format(why, ", plus %.0f%%, rounded up.", 100 * TIME_MARGIN);
    if (needs->wider_job)
        buffer_format(why, " Its job ran other steps too; select job=%s to cover them all.",
                      needs->wider_job);
}

static void set_tasks(const struct needs *needs, json_t *entry, struct buffer *why)
{
    if (needs->tasks == 1)
        return;
    json_set_number(entry, "nodes", needs->nodes);
    json_set_number(entry, "ntasks", needs->tasks);
    json_set_number(entry, "ntasks_per_node", needs->tasks_per_node);
    buffer_format(why,
                  "As it ran: %.0f ranks on %.0f node%s. Memory and GPUs are for each node, so "
                  "they change with the ranks on it.",
                  needs->tasks, needs->nodes, text_plural(needs->nodes));
}

static const struct topic {
    const char *key, *label;
    void (*set)(const struct needs *needs, json_t *entry, struct buffer *why);
} topics[] = {
    {"tasks", "Tasks", set_tasks}, {"memory", "Memory", set_memory}, {"cores", "Cores", set_cores},
    {"gpus", "GPUs", set_gpus},    {"time", "Time", set_time},
};

static void write_lines(const struct needs *needs, const json_t *entry, json_t *lines)
{
    if (needs->tasks > 1) {
        lines_add(lines, "#SBATCH --nodes=%.0f", needs->nodes);
        lines_add(lines, "#SBATCH --ntasks=%.0f", needs->tasks);
        lines_add(lines, "#SBATCH --ntasks-per-node=%.0f", needs->tasks_per_node);
    }
    lines_add(lines, "#SBATCH --mem=%s", json_text_at(entry, "mem"));
    lines_add(lines, "#SBATCH --cpus-per-task=%.0f", json_number_at(entry, "cpus_per_task"));
    double gpus = json_number_at(entry, "gpus_per_node");
    if (gpus > 0)
        lines_add(lines, "#SBATCH --gres=gpu:%.0f", gpus);
    else if (isnan(gpus))
        lines_add(lines, "# Keep the script's line for GPUs");
    else if (needs->gpus.allotted > 0)
        lines_add(lines, "# No GPU: remove the script's --gres or --gpus");
    lines_add(lines, "#SBATCH --time=%s", json_text_at(entry, "time"));
}

static json_t *add_entry(const char *name, struct answer *answer)
{
    static const char *const figures[] = {
        "mem",     "cpus_per_task",   "time",         "gpus_per_node",       "nodes",
        "ntasks",  "ntasks_per_node", "memory_bytes", "needed_memory_bytes", "time_s",
        "withheld"};
    json_t *entry = json_add_object(json_list(answer->document, "sbatch"));
    json_set_text(entry, "name", name);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        json_set_text(entry, figures[i], NULL);
    json_list(entry, "lines");
    json_section(entry, "reasons");
    return entry;
}

void sbatch_add(const char *name, const char *caption, const struct needs *needs,
                struct answer *answer)
{
    json_t *entry = add_entry(name, answer);
    json_set_text(entry, "caption", caption);
    json_set_number(entry, "runs", (double)needs->runs);
    if (needs->gap.code) {
        json_object_set_new(entry, "withheld", json_object());
        json_set_text(json_section(entry, "withheld"), "code", needs->gap.code);
        json_set_text(json_section(entry, "withheld"), "message", needs->gap.words);
        answer_paragraph(answer, "No #SBATCH lines for %s. %s", caption, needs->gap.words);
        return;
    }
    json_t *reasons = json_section(entry, "reasons");
    for (const struct topic *topic = topics; topic < topics + COUNT_OF(topics); topic++) {
        AUTO_BUFFER struct buffer why = {0};
        topic->set(needs, entry, &why);
        if (why.length)
            json_set_text(reasons, topic->key, why.data);
    }
    write_lines(needs, entry, json_list(entry, "lines"));
    AUTO_FREE char *heading = text_format("What to ask for to run %s", caption);
    json_array_extend(answer_lines(answer, heading), json_list(entry, "lines"));
    /* sbatch silently skips a line that is indented. */
    (*array_last(&answer->sections))->is_flush = true;
    for (const struct topic *topic = topics; topic < topics + COUNT_OF(topics); topic++)
        if (json_object_get(reasons, topic->key))
            answer_field(answer, topic->label, "%s", json_text_at(reasons, topic->key));
    if (needs->left_out)
        answer_field(answer, "Left out", "%zu run%s that failed or %s only partly recorded.",
                     needs->left_out, text_plural((double)needs->left_out),
                     needs->left_out > 1 ? "were" : "was");
}
