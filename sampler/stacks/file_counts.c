#include "sampler/stacks/file_counts.h"

#include "proc/base/text.h"

#define SHORTEST_PERIOD_S 0.5
/* Rows come less often as a run of many busy files ages: about this many while its age triples. */
#define ROWS_PER_AGE 50000.0

static struct recorded_file *file_of(struct file_counts *counts, uint32_t entry)
{
    array_extend(&counts->files, entry + 1);
    return &counts->files.items[entry];
}

long file_counts_row(struct file_counts *counts, uint32_t entry)
{
    if (!counts->table || !entry || entry >= FILE_ENTRY_LIMIT)
        return NO_ROW;
    struct recorded_file *file = file_of(counts, entry);
    if (!file->row) {
        const volatile struct file_entry *shared = &counts->table->entries[entry];
        size_t start = shared->path_start, length = shared->path_length;
        if (!length || length > FILE_PATH_BYTES || start + length > FILE_TEXT_BYTES)
            return NO_ROW;
        AUTO_FREE char *path = text_slice(counts->table->text + start, length);
        file->row = stack_rows_counted_file(counts->rows, counts->secrets, path) + 1;
    }
    return file->row - 1;
}

static bool record_entry(struct file_counts *counts, uint32_t entry, double now_s)
{
    const struct file_entry *shared = &counts->table->entries[entry];
    struct recorded_file *file = file_of(counts, entry);
    union cell row[FILE_SAMPLE_COLUMNS];
    bool has_changed = false;
    for (int kind = 0; kind < FILE_COUNT_KINDS; kind++) {
        uint64_t count = shared->counts[kind];
        uint64_t more = count > file->counts[kind] ? count - file->counts[kind] : 0;
        row[kind].number = (double)more;
        file->counts[kind] += more;
        has_changed |= more > 0;
    }
    if (!has_changed)
        return false;
    row[FILE_SAMPLE_TIME].number = now_s;
    row[FILE_SAMPLE_FILE].number = (double)file_counts_row(counts, entry);
    row[FILE_SAMPLE_SIZE].number = shared->size_bytes ? (double)shared->size_bytes : NAN;
    recorder_add(counts->rows->recorder, TABLE_FILE_SAMPLES, row);
    return true;
}

void file_counts_record(struct file_counts *counts, double now_s, bool is_last)
{
    if (!counts->table || (now_s < counts->due_s && !is_last))
        return;
    uint32_t last = counts->table->entry_count;
    double rows = 0;
    for (uint32_t entry = 1; entry <= last && entry < FILE_ENTRY_LIMIT; entry++)
        rows += record_entry(counts, entry, now_s);
    counts->due_s = now_s + fmax(SHORTEST_PERIOD_S, now_s * rows / ROWS_PER_AGE);
}
