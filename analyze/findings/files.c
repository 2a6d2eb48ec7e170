/* Findings about files. */
#include "analyze/findings/rules.h"
#include "analyze/model/file_groups.h"
#include "analyze/model/place.h"
#include "proc/base/text.h"

#define WAIT_PERCENT 40
#define METADATA_PERCENT 30
#define CAUSE_PERCENT 20
#define TIMES_READ 3
#define FEWEST_SYNCS 10

/* The time for one cause. */
struct file_cause {
    double wall_s;
    double saved_s; /* the part of that which a fix would save */
    double decompressing_s;
    struct file_cost sum;             /* of the files that it touches */
    const struct file_cost *heaviest; /* of them; NULL if none is known */
    char *files, *place;              /* in words */
    const struct frame *frame;        /* of that place, or NULL */
    long stack;                       /* the heaviest at that place */
};

static void cause_deinit(struct file_cause *cause)
{
    free(cause->files);
    free(cause->place);
}
#define AUTO_CAUSE __attribute__((cleanup(cause_deinit)))

/* The share of that time which a fix would save. `file` is NULL if it is unknown. */
typedef double saving(const struct file_time *time, const struct file_cost *file);

/* Waits count as far as the job did nothing else, and CPU time by how many cores were busy. */
static double as_wall_s(const struct facts *facts, const struct file_time *time)
{
    if (time->is_wait)
        return time->seconds * fmin(1, known_or(facts->metrics[METRIC_IO_WAIT], 0) /
                                           facts->waiting.activity_s[ACTIVITY_FILE]);
    return time->seconds * facts->computing.wall_s.items[time->stack] /
           facts->running.seconds.items[time->stack];
}

static void describe(const struct facts *facts, const double *file_s, const number_array *stack_s,
                     struct file_cause *cause)
{
    const struct file_costs *costs = &facts->files;
    for (size_t i = 0; i < costs->files.count; i++) {
        if (!(file_s[i] > 0))
            continue;
        file_cost_add(&cause->sum, &costs->files.items[i]);
        if (!cause->heaviest || file_s[i] > file_s[cause->heaviest - costs->files.items])
            cause->heaviest = &costs->files.items[i];
    }
    AUTO_FREE char *most = files_name_most(costs, file_s, cause->wall_s);
    cause->files = most ? text_format(", most of it for %s", most) : text_copy("");
    struct place place = place_of_most(&facts->running.profile, stack_s);
    AUTO_FREE char *where = place_describe(&place);
    cause->frame = place.frame;
    cause->stack = place.stack;
    if (!place.frame || place.frame->kind == FRAME_MARKER)
        cause->place = text_copy("");
    else
        cause->place =
            text_format(" %s is at %s.",
                        place.seconds > cause->wall_s / 2 ? "That" : "The largest part", where);
}

/* Whether a fix would save that share of the run. */
static bool find_cause(const struct facts *facts, saving *saves, double percent,
                       struct file_cause *out)
{
    const struct file_costs *costs = &facts->files;
    AUTO_FREE double *file_s = allocate(costs->files.count, sizeof *file_s);
    AUTO_NUMBERS number_array stack_s = {0};
    array_extend(&stack_s, facts->running.seconds.count);
    *out = (struct file_cause){0};
    array_each (time, &costs->times) {
        const struct file_cost *file =
            time->file == NO_ROW ? NULL : &costs->files.items[time->file];
        double saved = file && file_cost_is_stream(file) ? 0 : saves(time, file);
        double wall_s = as_wall_s(facts, time);
        if (!(saved > 0 && wall_s > 0))
            continue;
        out->wall_s += wall_s;
        out->saved_s += saved * wall_s;
        out->decompressing_s += time->work == WORK_DECOMPRESSING ? wall_s : 0;
        stack_s.items[time->stack] += wall_s;
        if (file)
            file_s[time->file] += wall_s;
    }
    if (!facts_is_notable(facts, out->saved_s, percent))
        return false;
    describe(facts, file_s, &stack_s, out);
    return true;
}

static bool is_within(const struct facts *facts, long stack, const char *library)
{
    frame_path path = {0};
    bool found = false;
    if (stack != NO_ROW)
        profile_path(&facts->running.profile, stack, false, &path);
    array_each (frame, &path)
        found |= strstr(text_basename((*frame)->module), library) != NULL;
    array_free(&path);
    return found;
}

/* The evidence is "It spends SHARE, or TIME, DOING, most of it for FILES. PLACE". */
static struct finding finding_of(const struct facts *facts, const struct file_cause *cause,
                                 const char *doing, const char *advice)
{
    return (struct finding){
        .evidence = text_format(
            "It spends %s, or %s, %s%s.%s", facts_computing_share(facts, cause->wall_s).text,
            human_seconds(cause->wall_s).text, doing, cause->files, cause->place),
        .advice = text_copy(advice),
        .question = "files",
        .frame = cause->frame,
        .at_stake_s = cause->saved_s};
}

static double saves_waiting(const struct file_time *time, const struct file_cost *file)
{
    (void)file;
    return time->is_wait;
}

static struct finding find_file_wait(const struct facts *facts)
{
    AUTO_CAUSE struct file_cause cause;
    if (!find_cause(facts, saves_waiting, WAIT_PERCENT, &cause))
        return NO_FINDING;
    return finding_of(facts, &cause, "only waiting for files",
                      "Move less data, or keep it on a faster file system, such as the node's own");
}

static double saves_small_calls(const struct file_time *time, const struct file_cost *file)
{
    /* A wait is for the storage, whatever the size, unless the calls are very many. */
    enum { MANY_CALLS = 1000 };
    return file && time->work == WORK_TRANSFER && time->is_small &&
           (!time->is_wait || file_calls(file) >= MANY_CALLS);
}

static struct finding find_small_io(const struct facts *facts)
{
    AUTO_CAUSE struct file_cause cause;
    if (!find_cause(facts, saves_small_calls, CAUSE_PERCENT, &cause))
        return NO_FINDING;
    const double *counts = cause.sum.counts;
    double calls = counts[FILE_READS] + counts[FILE_WRITES];
    double mean_bytes = file_bytes(&cause.sum) / calls;
    const char *verb = counts[FILE_READS] > counts[FILE_WRITES] ? "reads" : "writes";
    if (fmin(counts[FILE_READS], counts[FILE_WRITES]) > calls / 10)
        verb = "reads and writes";
    AUTO_FREE char *doing =
        cause.heaviest->is_counted && mean_bytes < FILE_SMALL_CALL_BYTES
            ? text_format("in %s %s of %s on average", human(UNIT_COUNT, calls).text, verb,
                          human_bytes(mean_bytes).text)
            : text_format("in reads or writes of under %s",
                          human_bytes(FILE_SMALL_CALL_BYTES).text);
    return finding_of(facts, &cause, doing,
                      "Read and write in large blocks, or through a buffer that is seldom flushed");
}

static double saves_metadata(const struct file_time *time, const struct file_cost *file)
{
    (void)file;
    return time->work == WORK_METADATA;
}

static struct finding find_file_metadata(const struct facts *facts)
{
    AUTO_CAUSE struct file_cause cause;
    if (!find_cause(facts, saves_metadata, METADATA_PERCENT, &cause))
        return NO_FINDING;
    return finding_of(facts, &cause, "looking up, opening, listing or removing files",
                      "Use fewer and larger files, keep them open, and look each up only once");
}

static double saves_syncs(const struct file_time *time, const struct file_cost *file)
{
    (void)file;
    return time->work == WORK_SYNC;
}

static struct finding find_file_sync(const struct facts *facts)
{
    /* A few syncs wait for the data itself, which is no fault of syncing. */
    double syncs = 0;
    array_each (file, &facts->files.files)
        syncs += file->counts[FILE_SYNCS];
    AUTO_CAUSE struct file_cause cause = {0};
    if (syncs < FEWEST_SYNCS || !find_cause(facts, saves_syncs, CAUSE_PERCENT, &cause))
        return NO_FINDING;
    AUTO_FREE char *doing =
        text_format("forcing writes to storage %s times", human(UNIT_COUNT, syncs).text);
    return finding_of(facts, &cause, doing,
                      is_within(facts, cause.stack, "sqlite")
                          ? "Commit many changes in one transaction"
                          : "Sync once after many writes, or only when a result is complete");
}

static double saves_rereading(const struct file_time *time, const struct file_cost *file)
{
    if (!file || time->work == WORK_SYNC || !(file_times_read(file) >= TIMES_READ))
        return 0;
    return (1 - 1 / file_times_read(file)) * file->counts[FILE_READ_BYTES] / file_bytes(file);
}

static const char *rereading_advice(const struct facts *facts, const struct file_cause *cause)
{
    if (is_within(facts, cause->stack, "hdf5") || is_within(facts, cause->stack, "netcdf"))
        return "Read whole chunks at once, enlarge the chunk cache, or rechunk the file to suit";
    if (is_within(facts, cause->stack, "sqlite"))
        return "Add an index, so that a query need not scan the table";
    return "Read it once and keep the result";
}

/* An index saves the whole of a scan, of which reading is only a part: all of SQLite's time beneath
 * the lines that read the file again. */
static double scanning_s(const struct facts *facts)
{
    const struct profile *profile = &facts->running.profile;
    const number_array *wall_s = &facts->computing.wall_s;
    AUTO_FREE bool *rereads = allocate(profile->frames.count, sizeof *rereads);
    array_each (time, &facts->files.times) {
        if (time->file == NO_ROW || !saves_rereading(time, &facts->files.files.items[time->file]))
            continue;
        const struct frame *line = place_of_stack(profile, time->stack).frame;
        if (line)
            rereads[line - profile->frames.items] = true;
    }
    double seconds = 0;
    for (size_t stack = 0; stack < wall_s->count; stack++) {
        if (!(wall_s->items[stack] > 0))
            continue;
        const struct frame *line = place_of_stack(profile, (long)stack).frame;
        if (line && rereads[line - profile->frames.items] &&
            is_within(facts, (long)stack, "sqlite"))
            seconds += wall_s->items[stack];
    }
    return seconds;
}

static struct finding find_repeated_reads(const struct facts *facts)
{
    AUTO_CAUSE struct file_cause cause;
    if (!find_cause(facts, saves_rereading, CAUSE_PERCENT, &cause))
        return NO_FINDING;
    const struct file_cost *file = cause.heaviest;
    if (is_within(facts, cause.stack, "sqlite")) {
        cause.wall_s = fmax(cause.wall_s, scanning_s(facts));
        cause.saved_s = fmax(cause.saved_s, cause.wall_s * (1 - 1 / file_times_read(file)));
    }
    bool is_alone = file->cpu_s + file->wait_s > 0.9 * (cause.sum.cpu_s + cause.sum.wait_s);
    return (struct finding){
        .evidence =
            text_format("%s (%s) is read %.0f times over%s, which %stakes %s, or %s.%s", file->path,
                        human_bytes(file->size_bytes).text, file_times_read(file),
                        cause.decompressing_s > cause.wall_s / 4 ? " and decompressed" : "",
                        is_alone ? "" : "with other such files ",
                        facts_computing_share(facts, cause.wall_s).text,
                        human_seconds(cause.wall_s).text, cause.place),
        .advice = text_copy(rereading_advice(facts, &cause)),
        .question = "files",
        .frame = cause.frame,
        .at_stake_s = cause.saved_s};
}

// clang-format off
const struct rule rule_file_wait = {
    "file-wait", find_file_wait,
    "It only waits for files for " TEXT_OF(WAIT_PERCENT) "% of the run or more",
    "small-io file-metadata file-sync repeated-reads"};
const struct rule rule_small_io = {
    "small-io", find_small_io,
    "Reads and writes of under " TEXT_OF(FILE_SMALL_CALL_BYTES) " bytes take "
    TEXT_OF(CAUSE_PERCENT) "% of the run or more"};
const struct rule rule_file_metadata = {
    "file-metadata", find_file_metadata,
    "Looking up, opening, listing and removing files take " TEXT_OF(METADATA_PERCENT)
    "% of the run or more"};
const struct rule rule_file_sync = {
    "file-sync", find_file_sync,
    TEXT_OF(FEWEST_SYNCS) " or more calls of fsync or fdatasync take " TEXT_OF(CAUSE_PERCENT)
    "% of the run or more"};
const struct rule rule_repeated_reads = {
    "repeated-reads", find_repeated_reads,
    "Files are read " TEXT_OF(TIMES_READ) " times over or more, and reading and decoding them again "
    "takes " TEXT_OF(CAUSE_PERCENT) "% of the run or more"};
// clang-format on
