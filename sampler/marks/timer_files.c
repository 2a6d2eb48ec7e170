#include "sampler/marks/timer_files.h"

#include <glob.h>
#include <math.h>
#include <sys/stat.h>

#include "proc/base/clock.h"
#include "proc/base/side_thread.h"
#include "proc/base/text.h"
#include "proc/base/wakeup.h"
#include "sampler/info/context.h"
#include "sampler/marks/timer_file_read.h"
#include "sampler/repeat/combinations.h"

#define PATIENCE_S 10.0
#define RECHECK_S 0.1
/* How far a file server's clock may be behind ours. */
#define CLOCK_SKEW_S 120.0
/* A tool that copies a file's time may round it. */
#define SAME_TIME_S 1e-5

struct match {
    char *path;
    bool is_per_rank;
    struct stat status;
    struct timer_file contents;
    struct error *error;
};
typedef ARRAY(struct match) match_list;

struct timer_files {
    text_array globs, own_globs; /* for the job's files; for this rank's */
    long rank;
    double launch_unix_s;
    match_list before, fresh;
    size_t stale;
    struct side_thread thread;
    struct wakeup wakeup;
    atomic_bool finished;
};

static double changed_s(const struct match *match)
{
    return (double)match->status.st_mtim.tv_sec + (double)match->status.st_mtim.tv_nsec / 1e9;
}

/* CIME compresses some of its files, and not always. */
static void add_matches(const text_array *globs, bool is_per_rank, match_list *out)
{
    array_each (pattern, globs) {
        AUTO_FREE char *compressed = text_format("%s.gz", *pattern);
        glob_t found = {0};
        glob(*pattern, GLOB_BRACE | GLOB_TILDE, NULL, &found);
        if (!text_ends_with(*pattern, "*"))
            glob(compressed, GLOB_BRACE | GLOB_TILDE | GLOB_APPEND, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            struct stat status;
            if (stat(found.gl_pathv[i], &status) == 0 && S_ISREG(status.st_mode))
                *array_push(out) =
                    (struct match){text_copy(found.gl_pathv[i]), is_per_rank, status};
        }
        globfree(&found);
    }
}

static void find_all(const struct timer_files *files, match_list *out)
{
    add_matches(&files->own_globs, true, out);
    add_matches(&files->globs, false, out);
}

static int newest_first(const void *a, const void *b)
{
    int order = COMPARE(changed_s(b), changed_s(a));
    return order ? order : strcmp(((const struct match *)b)->path, ((const struct match *)a)->path);
}

/* Whether it was there before the launch, though it may have been moved or compressed since. */
static bool is_stale(const struct timer_files *files, const struct match *match)
{
    const struct match *before = files->before.items;
    double time_s = changed_s(match);
    for (size_t i = bisect(k, 0, files->before.count, changed_s(&before[k]) > time_s + SAME_TIME_S);
         i < files->before.count && changed_s(&before[i]) > time_s - SAME_TIME_S; i++) {
        const char *added = text_after(match->path, before[i].path);
        if ((added && text_equal(added, ".gz")) ||
            (match->status.st_ino == before[i].status.st_ino &&
             match->status.st_size == before[i].status.st_size))
            return true;
    }
    return time_s < files->launch_unix_s - CLOCK_SKEW_S;
}

static void read_fresh_files(void *argument)
{
    struct timer_files *files = argument;
    AUTO_FREE match_list all = {0};
    find_all(files, &all);
    array_sort(&all, newest_first);
    array_each (match, &all) {
        if (is_stale(files, match)) {
            files->stale++;
            free(match->path);
            continue;
        }
        match->error = timer_file_read(match->path, &match->contents);
        *array_push(&files->fresh) = *match;
    }
    files->finished = true;
    wakeup_send(&files->wakeup);
}

struct error *timer_files_create(const struct options *options, const json_t *description,
                                 const struct rank_info *rank_info, struct timer_files **out)
{
    struct timer_files *files = *out = allocate(1, sizeof *files);
    array_each (given, &options->timers) {
        if (!**given)
            return error_format("the glob must not be empty");
        bool is_per_rank = strstr(*given, "%r");
        AUTO_FREE char *filled = combinations_fill(&options->settings, *given), *pattern = NULL;
        const struct rank_info whole_job = {.job = rank_info->job, .rank = -1};
        TRY(context_expand(filled, description, is_per_rank ? rank_info : &whole_job, &pattern));
        text_array *globs = is_per_rank ? &files->own_globs : &files->globs;
        if (is_per_rank || rank_info->rank <= 0)
            *array_push(globs) = text_copy(pattern);
    }
    if (!files->globs.count && !files->own_globs.count) {
        free(files);
        *out = NULL;
        return NULL;
    }
    files->rank = rank_info->rank;
    files->launch_unix_s = clock_seconds(CLOCK_REALTIME);
    find_all(files, &files->before);
    array_sort(&files->before, newest_first);
    return NULL;
}

/* The timers that have been recorded. */
struct taken {
    struct recorder *recorder;
    const struct secrets *secrets;
    struct names labels;
    number_array max_s;
    bool has_throughput;
};

static void add_timer(struct taken *taken, const char *label, struct timer_figures figures)
{
    AUTO_FREE char *safe = redact_text(taken->secrets, label);
    union cell row[TIMER_COLUMNS] = {
        [TIMER_LABEL] = {.text = safe},        [TIMER_COUNT] = {figures.count},
        [TIMER_RANKS] = {figures.ranks},       [TIMER_MIN] = {figures.min_s},
        [TIMER_MIN_RANK] = {figures.min_rank}, [TIMER_MEAN] = {figures.mean_s},
        [TIMER_MAX] = {figures.max_s},         [TIMER_MAX_RANK] = {figures.max_rank}};
    recorder_add(taken->recorder, TABLE_TIMERS, row);
    names_intern(&taken->labels, label);
    *array_push(&taken->max_s) = figures.max_s;
}

static void add_throughput(struct taken *taken, double throughput)
{
    long label = recorder_add(taken->recorder, TABLE_LABELS, &(union cell){.text = THROUGHPUT});
    union cell row[VALUE_COLUMNS] = {
        [VALUE_TIME] = {NAN}, [VALUE_LABEL] = {(double)label}, [VALUE_NUMBER] = {throughput}};
    recorder_add(taken->recorder, TABLE_VALUES, row);
    taken->has_throughput = true;
}

static void take_file(struct taken *taken, const struct match *match, long rank)
{
    const char *name = text_basename(match->path);
    size_t outdated = 0, beyond = 0, index;
    array_each (timer, &match->contents.timers) {
        struct timer_figures figures = timer->figures;
        /* A program that reports for itself alone calls itself rank 0. Its slowest thread counts.
         */
        if (match->is_per_rank && rank >= 0 && !(figures.ranks > 1))
            figures = (struct timer_figures){
                figures.count, 1,           figures.max_s, (double)rank, figures.max_s,
                figures.max_s, (double)rank};
        if (names_find(&taken->labels, timer->label, &index))
            outdated += taken->max_s.items[index] != figures.max_s;
        else if (taken->max_s.count < TIMER_LIMIT)
            add_timer(taken, timer->label, figures);
        else
            beyond++;
    }
    if (!isnan(match->contents.throughput) && !taken->has_throughput)
        add_throughput(taken, match->contents.throughput);
    if (outdated)
        recorder_warn_about(taken->recorder, "timers-dropped", name,
                            "left out of %s: timers that a newer file has too (%zu)", name,
                            outdated);
    else if (beyond)
        recorder_warn_about(taken->recorder, "timers-dropped", name,
                            "left out of %s: timers beyond the limit of %d (%zu)", name,
                            TIMER_LIMIT, beyond);
    else if (match->contents.unstopped)
        recorder_warn_about(taken->recorder, "timers-dropped", name,
                            "left out of %s: timers that had not stopped (%zu)", name,
                            match->contents.unstopped);
}

static void warn_of_none(const struct timer_files *files, struct recorder *recorder,
                         const struct secrets *secrets)
{
    const text_array *globs = files->own_globs.count ? &files->own_globs : &files->globs;
    AUTO_FREE char *pattern = redact_text(secrets, globs->items[0]);
    const char *cause = "no file matches";
    if (files->fresh.count)
        cause = "no timing profile of CIME's and no statistics file of GPTL's matches";
    else if (files->stale)
        cause = "only files from before this run match";
    recorder_warn(recorder, "no-timers", "--timers: %s '%s'%s", cause, pattern,
                  files->globs.count + files->own_globs.count > 1 ? " or the other globs" : "");
}

static bool read_in_time(struct timer_files *files)
{
    wakeup_init(&files->wakeup);
    files->thread = (struct side_thread){"runprof-timers", read_fresh_files, files};
    double deadline_s = clock_now() + PATIENCE_S;
    bool started = side_thread_start(&files->thread);
    while (started && !files->finished && !files->thread.failed && clock_now() < deadline_s)
        wakeup_sleep(&files->wakeup, RECHECK_S);
    return files->finished;
}

void timer_files_finish(struct timer_files *files, struct recorder *recorder,
                        const struct secrets *secrets)
{
    if (!read_in_time(files)) {
        recorder_warn(recorder, "no-timers", "--timers: the files could not be read within %s",
                      human_seconds(PATIENCE_S).text);
        return;
    }
    struct taken taken = {recorder, secrets};
    taken.has_throughput = recorder_has_own_metric(recorder, THROUGHPUT);
    size_t failures = 0;
    array_each (match, &files->fresh) {
        if (match->error) {
            recorder_warn_about(recorder, "timers-dropped", match->path, "--timers: %s",
                                match->error->message);
            failures++;
        } else {
            take_file(&taken, match, files->rank);
        }
    }
    if (!taken.max_s.count && !failures)
        warn_of_none(files, recorder, secrets);
    names_deinit(&taken.labels);
    array_free(&taken.max_s);
}
