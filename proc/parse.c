#include "proc/parse.h"

#include <errno.h>
#include <math.h>
#include <signal.h>

#include "proc/base/map.h"
#include "proc/base/text.h"

/* Fields of `stat`, numbered as in proc(5). */
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINOR,
    STAT_CHILDREN_MINOR,
    STAT_MAJOR,
    STAT_CHILDREN_MAJOR,
    STAT_USER,
    STAT_SYSTEM,
    STAT_CHILDREN_USER,
    STAT_CHILDREN_SYSTEM,
    STAT_THREADS = 20,
    STAT_START = 22,
    STAT_CODE_START = 26,
    STAT_CODE_END,
    STAT_STACK_START,
    STAT_IGNORED_SIGNALS = 33,
    STAT_EXIT_CODE = 52,
};

enum {
    FLAG_EXITING = 0x4,
    FLAG_FORKED_WITHOUT_EXEC = 0x40,
    FLAG_SIGNALED = 0x400,
    ARGUMENT_LIMIT = 256
};

static void copy_name(char *name, const char *text, size_t length)
{
    length = length < TASK_NAME_BYTES ? length : TASK_NAME_BYTES - 1;
    memcpy(name, text, length);
    name[length] = '\0';
}

/* Several times faster than strtoull, and these files are read thousands of times a second. */
static bool take_number(const char **text, uint64_t *out)
{
    const char *c = *text;
    while (*c == ' ' || *c == '\t' || *c == '-')
        c++;
    if (*c < '0' || *c > '9')
        return false;
    for (*out = 0; *c >= '0' && *c <= '9'; c++)
        *out = *out * 10 + (uint64_t)(*c - '0');
    *text = c;
    return true;
}

/* `rest` follows STAT_IGNORED_SIGNALS. */
static int parse_wait_status(const char *rest)
{
    uint64_t value = 0;
    for (int i = STAT_IGNORED_SIGNALS; i < STAT_EXIT_CODE; i++)
        if (!take_number(&rest, &value))
            return 0;
    return (int)(value & 0xffff);
}

bool parse_stat(const char *text, double ticks_per_s, struct process_stat *out)
{
    /* The name may hold anything, brackets too, but nothing after it does. */
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close || close < open || close[1] != ' ' || !close[2])
        return false;
    uint64_t field[STAT_IGNORED_SIGNALS + 1];
    const char *rest = close + 3;
    for (int i = STAT_PARENT; i <= STAT_IGNORED_SIGNALS; i++)
        if (!take_number(&rest, &field[i]))
            return false;
    /* The kernel puts 0 or 1 for addresses that we may not see. */
    bool shows_layout = field[STAT_CODE_END] > 1 && field[STAT_STACK_START];
    *out = (struct process_stat){
        .state = close[2],
        .parent = (pid_t)field[STAT_PARENT],
        .forked = field[STAT_FLAGS] & FLAG_FORKED_WITHOUT_EXEC,
        .loading = field[STAT_CODE_END] == 0 && !(field[STAT_FLAGS] & FLAG_EXITING),
        .exiting = field[STAT_FLAGS] & FLAG_EXITING,
        .signaled = field[STAT_FLAGS] & FLAG_SIGNALED,
        .wait_status = field[STAT_FLAGS] & FLAG_EXITING ? parse_wait_status(rest) : 0,
        .ignores_sigchld = field[STAT_IGNORED_SIGNALS] & (1U << (SIGCHLD - 1)),
        .threads = (long)field[STAT_THREADS],
        .start_ticks = field[STAT_START],
        .layout = shows_layout ? hash_bytes(&field[STAT_CODE_START], 3 * sizeof *field) : 0,
        .stack_start = shows_layout ? field[STAT_STACK_START] : 0,
        .user_s = (double)field[STAT_USER] / ticks_per_s,
        .system_s = (double)field[STAT_SYSTEM] / ticks_per_s,
        .minor_faults = (double)field[STAT_MINOR],
        .major_faults = (double)field[STAT_MAJOR],
        .children_user_s = (double)field[STAT_CHILDREN_USER] / ticks_per_s,
        .children_system_s = (double)field[STAT_CHILDREN_SYSTEM] / ticks_per_s,
        .children_minor_faults = (double)field[STAT_CHILDREN_MINOR],
        .children_major_faults = (double)field[STAT_CHILDREN_MAJOR],
    };
    copy_name(out->name, open + 1, (size_t)(close - open - 1));
    return true;
}

struct wanted_key {
    const char *key;
    double *value;
};

static uint64_t length_bit(size_t length)
{
    return (uint64_t)1 << (length % 64);
}

/* "12", or "12 kB" as bytes. */
static double parse_amount(const char *text)
{
    uint64_t number;
    if (!take_number(&text, &number))
        return NAN;
    bool in_kib = text[0] == ' ' && text[1] == 'k';
    return (double)number * (in_kib ? KIB : 1);
}

/* Sets each wanted value to the sum of its "key: number [kB]" lines, or to unknown. The keys are
 * those of `extras` and those that the metric table gives for `source`. */
static void parse_keyed(const char *text, enum metric_source source, double *values,
                        const struct wanted_key *extras, size_t count)
{
    struct wanted_key wanted[SERIES_COUNT + 8];
    for (size_t i = 0; i < count; i++)
        wanted[i] = extras[i];
    for (int metric = 0; metric < SERIES_COUNT; metric++)
        if (metric_table[metric].source == source)
            wanted[count++] = (struct wanted_key){metric_table[metric].key, &values[metric]};
    /* Most lines are not wanted, and the length of their key says so at once. */
    size_t lengths[COUNT_OF(wanted)];
    uint64_t any_length = 0;
    for (size_t i = 0; i < count; i++) {
        *wanted[i].value = NAN;
        lengths[i] = strlen(wanted[i].key);
        any_length |= length_bit(lengths[i]);
    }
    for (const char *line = text, *end; *line; line = end + (*end != '\0')) {
        end = strchrnul(line, '\n');
        const char *colon = memchr(line, ':', (size_t)(end - line));
        if (!colon)
            continue;
        size_t length = (size_t)(colon - line);
        if (!(any_length & length_bit(length)))
            continue;
        /* Several metrics may want one key. */
        for (size_t i = 0; i < count; i++)
            if (lengths[i] == length && wanted[i].key[length - 1] == line[length - 1] &&
                memcmp(wanted[i].key, line, length) == 0)
                *wanted[i].value = known_sum(*wanted[i].value, parse_amount(colon + 1));
    }
}

void parse_status(const char *text, struct process_status *out)
{
    const struct wanted_key extras[] = {
        {"RssAnon", &out->anonymous_rss_bytes},
        {"RssShmem", &out->shmem_rss_bytes},
        {"VmSize", &out->virtual_bytes},
        {"VmLib", &out->library_bytes},
        {"Uid", &out->uid},
    };
    metrics_set_unknown(out->values, SERIES_COUNT);
    parse_keyed(text, SOURCE_STATUS, out->values, extras, COUNT_OF(extras));
    const char *name = text_after(text, "Name:\t"), *state = strstr(text, "\nState:\t");
    copy_name(out->name, name ? name : "", name ? strcspn(name, "\n") : 0);
    out->state = (char)(state ? state[strlen("\nState:\t")] : '?');
}

bool parse_schedstat(const char *text, struct schedstat *out)
{
    uint64_t run_ns, wait_ns, times_run;
    if (!take_number(&text, &run_ns) || !take_number(&text, &wait_ns) ||
        !take_number(&text, &times_run))
        return false;
    *out = (struct schedstat){(double)run_ns / 1e9, (double)wait_ns / 1e9, times_run};
    return true;
}

void parse_io(const char *text, double values[SERIES_COUNT])
{
    parse_keyed(text, SOURCE_IO, values, NULL, 0);
}

void parse_rollup(const char *text, struct rollup *out)
{
    double clean, dirty;
    const struct wanted_key extras[] = {
        {"Rss", &out->rss_bytes},
        {"Anonymous", &out->anonymous_rss_bytes},
        {"Swap", &out->swap_bytes},
        {"SwapPss", &out->swap_share_bytes},
        {"Shared_Hugetlb", &out->shared_hugetlb_bytes},
        {"Private_Clean", &clean},
        {"Private_Dirty", &dirty},
    };
    metrics_set_unknown(out->values, SERIES_COUNT);
    parse_keyed(text, SOURCE_ROLLUP, out->values, extras, COUNT_OF(extras));
    out->values[METRIC_USS] = clean + dirty;
}

int read_stat(struct procfs *fs, struct task_id task, struct kept_file *kept,
              struct process_stat *out)
{
    int code = procfs_read(fs, task, "stat", kept);
    if (code)
        return code;
    return parse_stat(fs->text.data, fs->ticks_per_s, out) ? 0 : EINVAL;
}

int read_status(struct procfs *fs, struct task_id task, struct kept_file *kept,
                struct process_status *out)
{
    int code = procfs_read(fs, task, "status", kept);
    parse_status(code ? "" : fs->text.data, out);
    return code;
}

int read_schedstat(struct procfs *fs, struct task_id task, struct kept_file *kept,
                   struct schedstat *out)
{
    int code = procfs_read(fs, task, "schedstat", kept);
    if (code)
        return code;
    return parse_schedstat(fs->text.data, out) ? 0 : EINVAL;
}

int read_io(struct procfs *fs, struct task_id task, struct kept_file *kept,
            double values[SERIES_COUNT])
{
    int code = procfs_read(fs, task, "io", kept);
    parse_io(code ? "" : fs->text.data, values);
    return code;
}

int read_rollup(struct procfs *fs, struct task_id task, const char *file, struct rollup *out)
{
    /* Never kept open: a descriptor stays with the address space that exec replaces. */
    int code = procfs_read_list(fs, task, file, NULL);
    parse_rollup(code ? "" : fs->text.data, out);
    if (code)
        return code;
    /* A process that has let go of its memory shows an empty file. */
    return isnan(out->values[METRIC_PSS]) ? ESRCH : 0;
}

double read_cpu_seconds(struct procfs *fs, pid_t pid)
{
    if (!fs->stand_in)
        return procfs_cpu_clock(pid);
    struct process_stat stat;
    if (read_stat(fs, whole_process(pid), NULL, &stat))
        return NAN;
    return stat.user_s + stat.system_s;
}

int read_arguments(struct procfs *fs, struct task_id task, text_array *out)
{
    int code = procfs_read(fs, task, "cmdline", NULL);
    if (code)
        return code;
    /* A program that rewrites its title pads it with NULs. */
    size_t length = fs->text.length;
    while (length && !fs->text.data[length - 1])
        length--;
    for (size_t at = 0; at < length && out->count < ARGUMENT_LIMIT;
         at += strlen(fs->text.data + at) + 1)
        *array_push(out) = text_copy(fs->text.data + at);
    return 0;
}
