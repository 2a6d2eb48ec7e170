#include "analyze/model/file_costs.h"

#include "proc/base/text.h"

static void add_counts(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct file_costs *costs = context;
    long index = row_number(row[FILE_SAMPLE_FILE], costs->files.count);
    if (index == NO_ROW)
        return;
    struct file_cost *file = &costs->files.items[index];
    costs->has_counts = file->is_counted = true;
    for (int kind = 0; kind < FILE_COUNT_KINDS; kind++)
        if (row[kind].number > 0 && isfinite(row[kind].number))
            file->counts[kind] += row[kind].number;
    file->size_bytes = fmax(file->size_bytes, row[FILE_SAMPLE_SIZE].number);
}

static void add_time(struct file_costs *costs, struct file_time time)
{
    struct file_cost *file = time.file == NO_ROW ? &costs->unknown : &costs->files.items[time.file];
    if (time.is_wait)
        file->wait_s += time.seconds;
    else
        file->cpu_s += time.seconds;
    if (time.work == WORK_DECOMPRESSING || time.work == WORK_PARSING)
        file->decode_s += time.seconds;
    /* The counts know of calls whose samples came too late to show their size. */
    double calls = file->counts[FILE_READS] + file->counts[FILE_WRITES];
    time.is_small |= file_bytes(file) < FILE_SMALL_CALL_BYTES * calls;
    *array_push(&costs->times) = time;
}

static enum file_work some_call(struct stack_work work)
{
    return work.call ? work.call : WORK_OTHER_CALL;
}

enum file_work file_work_of_cpu(const struct file_cost *file, struct stack_work work,
                                unsigned flags)
{
    if (!(flags & STACK_FLAG_AFTER_READ))
        return some_call(work);
    return work.call || file_cost_is_stream(file) ? WORK_NONE : work.decoding;
}

static void add_cpu(const struct weights *running, const struct stack_work *works,
                    struct file_costs *out)
{
    const number_array *all_s = &running->cpu_by_stack;
    AUTO_FREE double *named_s = allocate(all_s->count, sizeof *named_s);
    array_each (use, &running->file_cpu) {
        enum file_work work =
            file_work_of_cpu(&out->files.items[use->file], works[use->stack], use->flags);
        struct file_time time = {use->stack, use->file, work,
                                 .is_small = use->flags & STACK_FLAG_SMALL_CALL,
                                 .seconds = use->seconds};
        if (time.work) {
            add_time(out, time);
            named_s[use->stack] += use->seconds;
        }
    }
    for (size_t stack = 0; stack < all_s->count; stack++) {
        double seconds = all_s->items[stack] - named_s[stack];
        if (works[stack].call && seconds > 1e-6)
            add_time(out, (struct file_time){(long)stack, NO_ROW, works[stack].call,
                                             .seconds = seconds});
    }
}

struct error *file_costs_read(const struct weights *running, const struct weights *waiting,
                              struct file_costs *out)
{
    *out = (struct file_costs){0};
    array_each (path, &running->profile.files)
        array_push(&out->files)->path = *path;
    TRY(recording_scan(&running->run->recording, TABLE_FILE_SAMPLES,
                       ALL_COLUMNS & ~COLUMN(FILE_SAMPLE_TIME), add_counts, out));
    AUTO_FREE struct stack_work *works = file_work_by_stack(&running->profile);
    add_cpu(running, works, out);
    /* A journal may have grown between the two readings. */
    array_each (wait, &waiting->waits)
        if (wait->activity == ACTIVITY_FILE && wait->file < (long)out->files.count)
            add_time(out, (struct file_time){wait->stack, wait->file, some_call(works[wait->stack]),
                                             .is_wait = true, .seconds = wait->seconds});
    return NULL;
}

void file_costs_deinit(struct file_costs *costs)
{
    array_free(&costs->files);
    array_free(&costs->times);
}

void file_cost_add(struct file_cost *sum, const struct file_cost *part)
{
    for (int kind = 0; kind < FILE_COUNT_KINDS; kind++)
        sum->counts[kind] += part->counts[kind];
    sum->is_counted |= part->is_counted;
    sum->wait_s += part->wait_s;
    sum->cpu_s += part->cpu_s;
    sum->decode_s += part->decode_s;
}

bool file_cost_is_stream(const struct file_cost *file)
{
    return file->path && text_in_list(file->path, FILE_STREAMS);
}

double file_times_read(const struct file_cost *file)
{
    if (!(file->size_bytes > 0))
        return NAN;
    return file->counts[FILE_READ_BYTES] / fmax(file->size_bytes, file->counts[FILE_WRITE_BYTES]);
}
