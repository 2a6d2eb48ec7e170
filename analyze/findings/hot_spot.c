/* The plain case: the function of the user's own code that takes the most time. */
#include <fnmatch.h>

#include "analyze/findings/rules.h"
#include "analyze/model/frames.h"
#include "analyze/model/place.h"
#include "proc/base/text.h"
#include "proc/generated_modules.h"

#define HOT_PERCENT 10
/* A line with this much of its function's time stands for it, and so does a call for its line. */
#define LINE_SHARE 0.7
#define R_ADVICE "Work on whole vectors in place of loops, or move the loop to Rcpp"

/* Patterns for the module and the function of a frame beneath the hot line. */
static const struct library_advice {
    const char *module, *function, *advice;
} library_advice[] = {
    {"*", "sqlite3_step",
     "The time is SQLite's: run EXPLAIN QUERY PLAN on the query, and add an index if it scans a "
     "whole table"},
    {"*", "sqlite3_prepare*", "SQLite is parsing statements: use one with parameters many times"},
    {"*", "*sre_*",
     "The time is a regular expression's: anchor it, avoid nested repeats, or use plain string "
     "methods"},
    {"libpcre*", "*", "The time is a regular expression's: anchor it, and avoid nested repeats"},
    {"*", "regexec", "The time is a regular expression's: anchor it, and avoid nested repeats"},
    {"*", "deflate", "The time is compression: try a lower level, or a faster format such as zstd"},
    {"*", "inflate", "The time is decompression: read the data once, or store it uncompressed"},
    {"liblzma*", "*", "The time is xz's: try a lower level, or a faster format such as zstd"},
    {"libbz2*", "*", "The time is bzip2's: try a faster format, such as zstd"},
    {"libblas.so*", "*gemm_",
     "The time is linear algebra: check that the BLAS is an optimised one, such as OpenBLAS"},
    {"lib*openblas*", "*",
     "The time is linear algebra: reuse results and factorisations, or use more cores"},
    {"libmkl*", "*",
     "The time is linear algebra: reuse results and factorisations, or use more cores"},
    {"numba/core/compiler.py", "compile_extra",
     "The time is numba's compiling: give the functions cache=True, so that later runs skip it"},
    {"copy.py", "deepcopy", "The time is deepcopy's: copy only the parts that change"},
    {"libgfortran*", "_gfortran_transfer_*",
     "The time is Fortran's I/O library: transfer whole arrays, unformatted"},
};

static const char *advice_for_frame(const struct frame *frame)
{
    for (size_t i = 0; i < COUNT_OF(library_advice); i++)
        if (fnmatch(library_advice[i].module, frame->module, 0) == 0 &&
            fnmatch(library_advice[i].function, frame->function, 0) == 0)
            return library_advice[i].advice;
    return NULL;
}

static bool has_advice(const struct frame *frame)
{
    return !frame->is_own && advice_for_frame(frame);
}

static bool is_r_without_lines(const struct frame *frame)
{
    return frame->kind == FRAME_R && text_equal(frame->module, R_GLOBAL_MODULE);
}

static bool has_no_lines(const struct frame *frame)
{
    return text_ends_with(frame->module, JAVA_MODULE) || text_ends_with(frame->module, NODE_MODULE);
}

/* The runtime's own function that leads into such code is not where the time goes. */
static bool ends_in_unnamed_code(const struct profile *profile, long stack)
{
    const struct frame *frame = profile_frame(profile, stack);
    return frame && (text_equal(frame->function, UNNAMED_CODE) ||
                     text_equal(frame->function, INTERPRETED_JAVA));
}

/* A library's advice, if it has over half of the time. */
static const char *advice_for(const struct profile *profile, const number_array *seconds,
                              const struct place *place)
{
    AUTO_FREE long *library = stacks_find_frame(profile, has_advice);
    AUTO_FREE double *frame_s = allocate(profile->frames.count, sizeof *frame_s);
    for (size_t stack = 0; stack < seconds->count; stack++)
        if (library[stack] != NO_ROW)
            frame_s[profile->stacks.items[library[stack]].frame] += seconds->items[stack];
    double half_s = seconds_sum(seconds) / 2;
    for (size_t i = 0; i < COUNT_OF(library_advice); i++) {
        double library_s = 0;
        for (size_t frame = 0; frame < profile->frames.count; frame++)
            if (frame_s[frame] > 0 &&
                advice_for_frame(&profile->frames.items[frame]) == library_advice[i].advice)
                library_s += frame_s[frame];
        if (library_s > half_s)
            return library_advice[i].advice;
    }
    if (place->call)
        return "Make that call less often, or on less data";
    if (place->frame->kind == FRAME_PYTHON)
        return "Do less work there, or move the loop into NumPy or compiled code";
    if (is_r_without_lines(place->frame))
        return R_ADVICE " (to see the line, use source(FILE, keep.source = TRUE))";
    if (place->frame->kind == FRAME_R)
        return R_ADVICE;
    if (frame_is_numbas(place->frame) && place->frame->line > 0)
        return "Do less work there, or try numba's parallel=True or fastmath=True";
    if (frame_is_numbas(place->frame))
        return "That includes the compiled functions that numba merged into it: run with "
               "NUMBA_DEBUGINFO=1 to see them and their lines";
    if (text_ends_with(place->frame->module, JULIA_MODULE))
        return "Do less work there, and check with @code_warntype that its types are inferred";
    if (has_no_lines(place->frame))
        return "Do less work there, or in the small functions that it calls, which count as part "
               "of "
               "it once they are inlined";
    if (place->frame->line > 0)
        return "Do less work there, and check that it is compiled with optimisation";
    return "Give it less work, or if the code is yours, compile it with -g to see the line";
}

/* The lines of a script's top level have no more in common than separate functions do. */
static uint64_t function_key(const struct frame *frame)
{
    bool is_top_level =
        text_equal(frame->function, "<module>") || text_equal(frame->function, R_TOP_LEVEL);
    return frame_key(frame, is_top_level ? RANK_LINE : RANK_FUNCTION);
}

/* Fills `out` with the seconds of the stacks that belong to the hottest function. */
static void keep_hottest_function(const struct profile *profile, const number_array *seconds,
                                  number_array *out)
{
    AUTO_FREE size_t *function_of = allocate(seconds->count, sizeof *function_of);
    AUTO_FREE double *function_s = allocate(seconds->count + 1, sizeof *function_s);
    struct map numbers = {0}; /* from 1; 0 is no function */
    size_t hottest = 0;
    for (size_t stack = 0; stack < seconds->count; stack++) {
        if (!(seconds->items[stack] > 0))
            continue;
        const struct frame *frame = place_of_stack(profile, (long)stack).frame;
        if (!frame || frame->kind == FRAME_MARKER ||
            (!frame->is_own && ends_in_unnamed_code(profile, (long)stack)))
            continue;
        uint64_t key = function_key(frame);
        if (!map_number(&numbers, key))
            map_set_number(&numbers, key, numbers.count + 1);
        size_t function = function_of[stack] = map_number(&numbers, key);
        function_s[function] += seconds->items[stack];
        if (function_s[function] > function_s[hottest])
            hottest = function;
    }
    map_deinit(&numbers);
    array_extend(out, seconds->count);
    for (size_t stack = 0; hottest && stack < seconds->count; stack++)
        if (function_of[stack] == hottest)
            out->items[stack] = seconds->items[stack];
}

static uint64_t call_key(const struct frame *call)
{
    return frame_key(call, frame_is_unnamed(call) ? RANK_MODULE : RANK_FUNCTION);
}

/* The part of the line's time that is in the call that `line` names. */
static double call_share(const struct profile *profile, const number_array *seconds,
                         const struct place *line)
{
    double call_s = 0;
    for (size_t stack = 0; stack < seconds->count; stack++) {
        if (!(seconds->items[stack] > 0))
            continue;
        struct place place = place_of_stack(profile, (long)stack);
        if (place.call && frame_key(place.frame, RANK_LINE) == frame_key(line->frame, RANK_LINE) &&
            call_key(place.call) == call_key(line->call))
            call_s += seconds->items[stack];
    }
    return call_s / line->seconds;
}

/* A line may make several calls, and the dearest must not get the time of all. */
static char *describe_line(const struct profile *profile, const number_array *seconds,
                           struct place line)
{
    double share = line.call ? call_share(profile, seconds, &line) : 1;
    if (share >= LINE_SHARE)
        return place_describe(&line);
    const struct frame *call = line.call;
    line.call = NULL;
    AUTO_FREE char *text = place_describe(&line);
    return text_format("%s, of which %s is in %s", text, human_share(share).text,
                       frame_is_unnamed(call) ? call->module : call->function);
}

static struct finding find_hot_spot(const struct facts *facts)
{
    const struct profile *profile = &facts->running.profile;
    AUTO_NUMBERS number_array seconds = {0};
    keep_hottest_function(profile, &facts->computing.wall_s, &seconds);
    double hot_s = seconds_sum(&seconds);
    if (!facts_is_notable(facts, hot_s, HOT_PERCENT))
        return NO_FINDING;
    struct place place = place_of_most(profile, &seconds);
    AUTO_FREE char *line = describe_line(profile, &seconds, place);
    struct finding finding = {
        .advice = text_copy(advice_for(profile, &seconds, &place)),
        .question = is_r_without_lines(place.frame) || has_no_lines(place.frame) ? "hot --own"
                                                                                 : "hot --by line",
        .frame = place.frame,
        .at_stake_s = hot_s};
    if (place.seconds >= LINE_SHARE * hot_s) {
        finding.at_stake_s = place.seconds;
        finding.evidence = text_format("It spends %s computing in %s.",
                                       facts_computing_share(facts, place.seconds).text, line);
    } else {
        finding.evidence =
            text_format("It spends %s computing in one function, and %s of that on one line: %s.",
                        facts_computing_share(facts, hot_s).text,
                        human_share(place.seconds / hot_s).text, line);
    }
    return finding;
}

const struct rule rule_hot_spot = {
    "hot-spot", find_hot_spot,
    "One function of your own code, with the library calls beneath it, computes for " TEXT_OF(
        HOT_PERCENT) "% of the run or more",
    "imports garbage-collection exceptions page-faults short-processes busy-waiting idle-polling "
    "gil lock serial-section imbalance throttled small-io file-metadata file-sync repeated-reads "
    "swapping idle-gpu",
    .is_plain = true};
