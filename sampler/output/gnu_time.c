#include "sampler/output/gnu_time.h"

#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/text.h"
#include "writer/summary/summary.h"

/* Scripts parse these texts, so they match GNU time's to the letter. */
const char gnu_default_format[] =
    "%Uuser %Ssystem %Eelapsed %PCPU (%Xavgtext+%Davgdata %Mmaxresident)k\n%Iinputs+%Ooutputs "
    "(%Fmajor+%Rminor)pagefaults %Wswaps";
const char gnu_posix_format[] = "real %e\nuser %U\nsys %S";
const char gnu_verbose_format[] = "\tCommand being timed: \"%C\"\n"
                                  "\tUser time (seconds): %U\n"
                                  "\tSystem time (seconds): %S\n"
                                  "\tPercent of CPU this job got: %P\n"
                                  "\tElapsed (wall clock) time (h:mm:ss or m:ss): %E\n"
                                  "\tAverage shared text size (kbytes): %X\n"
                                  "\tAverage unshared data size (kbytes): %D\n"
                                  "\tAverage stack size (kbytes): %p\n"
                                  "\tAverage total size (kbytes): %K\n"
                                  "\tMaximum resident set size (kbytes): %M\n"
                                  "\tAverage resident set size (kbytes): %t\n"
                                  "\tMajor (requiring I/O) page faults: %F\n"
                                  "\tMinor (reclaiming a frame) page faults: %R\n"
                                  "\tVoluntary context switches: %w\n"
                                  "\tInvoluntary context switches: %c\n"
                                  "\tSwaps: %W\n"
                                  "\tFile system inputs: %I\n"
                                  "\tFile system outputs: %O\n"
                                  "\tSocket messages sent: %s\n"
                                  "\tSocket messages received: %r\n"
                                  "\tSignals delivered: %k\n"
                                  "\tPage size (bytes): %Z\n"
                                  "\tExit status: %x";

static long microseconds(struct timeval time)
{
    return time.tv_sec * 1000000 + time.tv_usec;
}

static void add_hundredths(struct buffer *out, long us)
{
    buffer_format(out, "%ld.%02ld", us / 1000000, us % 1000000 / 10000);
}

static void add_clock_time(struct buffer *out, long us)
{
    long seconds = us / 1000000;
    if (seconds >= 3600)
        buffer_format(out, "%ld:%02ld:%02ld", seconds / 3600, seconds % 3600 / 60, seconds % 60);
    else
        buffer_format(out, "%ld:%02ld.%02ld", seconds / 60, seconds % 60, us % 1000000 / 10000);
}

static void add_command(struct buffer *out, const json_t *summary)
{
    size_t i;
    const json_t *word;
    json_array_foreach (json_object_get(summary, "command"), i, word)
        buffer_format(out, "%s%s", i ? " " : "", json_as_text(word));
}

static bool add_count(struct buffer *out, char letter, const struct job *job)
{
    const struct rusage *usage = &job->usage;
    /* Linux keeps no averages of size, so X, D, p, K and t are always 0. */
    static const char letters[] = "FIMORWckrswxZXDpKt";
    const long counts[sizeof letters] = {
        usage->ru_majflt,      usage->ru_inblock, usage->ru_maxrss, usage->ru_oublock,
        usage->ru_minflt,      usage->ru_nswap,   usage->ru_nivcsw, usage->ru_nsignals,
        usage->ru_msgrcv,      usage->ru_msgsnd,  usage->ru_nvcsw,  WEXITSTATUS(job->status),
        sysconf(_SC_PAGESIZE),
    };
    const char *found = strchr(letters, letter);
    if (found)
        buffer_format(out, "%ld", counts[found - letters]);
    return found;
}

static void add_letter(struct buffer *out, char letter, const struct job *job,
                       const json_t *summary)
{
    long elapsed_us = (long)((job->end_s - job->start_s) * 1e6);
    long user_us = microseconds(job->usage.ru_utime), system_us = microseconds(job->usage.ru_stime);
    if (letter == '%')
        buffer_add_char(out, '%');
    else if (letter == 'C')
        add_command(out, summary);
    else if (letter == 'E')
        add_clock_time(out, elapsed_us);
    else if (letter == 'e')
        add_hundredths(out, elapsed_us);
    else if (letter == 'U')
        add_hundredths(out, user_us);
    else if (letter == 'S')
        add_hundredths(out, system_us);
    else if (letter == 'P' && elapsed_us > 0)
        buffer_format(out, "%ld%%", (user_us + system_us) * 100 / elapsed_us);
    else if (letter == 'x' && !job->pid)
        buffer_add_char(out, '?'); /* only its parent learns an attached process's status */
    else if (!add_count(out, letter, job))
        buffer_format(out, "?%c", letter == 'P' ? '%' : letter);
}

static void add_escape(struct buffer *out, char letter)
{
    if (letter == 'n')
        buffer_add_char(out, '\n');
    else if (letter == 't')
        buffer_add_char(out, '\t');
    else if (letter == '\\')
        buffer_add_char(out, '\\');
    else
        buffer_format(out, "?\\%.1s", &letter);
}

/* `text` follows "%{". Returns NULL if the braces hold no metric. */
static const json_t *find_metric(const char *text, const json_t *summary, size_t *length)
{
    *length = strcspn(text, "}");
    AUTO_FREE char *name = text_slice(text, *length);
    return text[*length] ? json_object_get(json_object_get(summary, "metrics"), name) : NULL;
}

struct error *gnu_time_check(const char *format, const json_t *summary)
{
    for (const char *c = format; (c = strpbrk(c, "%\\")) && c[1]; c += 2) {
        size_t length;
        if (text_after(c, "%{") && !find_metric(c + 2, summary, &length))
            return error_format("the format's %.*s is not a metric (see runprof-analyze metrics)",
                                (int)length + 3, c);
    }
    return NULL;
}

void gnu_time_format(struct buffer *out, const char *format, bool quiet, const struct job *job,
                     const json_t *summary)
{
    if (!quiet && format != gnu_posix_format && WIFSIGNALED(job->status))
        buffer_format(out, "Command terminated by signal %d\n", WTERMSIG(job->status));
    else if (!quiet && format != gnu_posix_format && WEXITSTATUS(job->status))
        buffer_format(out, "Command exited with non-zero status %d\n", WEXITSTATUS(job->status));
    for (const char *c = format; *c; c++) {
        size_t length;
        if (text_equal(c, "%")) {
            buffer_add_char(out, '?');
            return;
        }
        if (text_after(c, "%{")) {
            buffer_add_text(
                out, plain_number(json_as_number(find_metric(c + 2, summary, &length))).text);
            /* The format has been checked, so a closing brace follows the name. */
            c += strlen("%{") + length;
        } else if (*c == '%') {
            add_letter(out, *++c, job, summary);
        } else if (*c == '\\') {
            add_escape(out, c[1]);
            if (c[1])
                c++;
        } else {
            buffer_add_char(out, *c);
        }
    }
    buffer_add_char(out, '\n');
}
