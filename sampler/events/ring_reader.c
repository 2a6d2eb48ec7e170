#include "sampler/events/ring_reader.h"

#include <inttypes.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/base/map.h"
#include "proc/base/newer_calls.h"
#include "proc/base/text.h"
#include "proc/procfs.h"

/* Enough for some seconds in which the sampler is held up, as by a slow file system. */
enum { WORDS_PER_CORE = 8 };

/* The ring counts against the job's address space, and against our limit on file size. */
static uint32_t choose_words(double cores)
{
    uint32_t words = (uint32_t)fmax(ceil(cores), 1) * WORDS_PER_CORE;
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0)
        words = ring_words_within(limit.rlim_cur, words);
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0)
        while (words > 1 && ring_bytes(words) > limit.rlim_cur)
            words--;
    return words;
}

static struct file_table *add_file_table(int descriptor, size_t offset)
{
    struct rlimit size, space;
    if (getrlimit(RLIMIT_FSIZE, &size) != 0 || offset + FILE_TABLE_BYTES > size.rlim_cur ||
        getrlimit(RLIMIT_AS, &space) != 0 || !file_table_fits(space.rlim_cur) ||
        ftruncate(descriptor, (off_t)(offset + FILE_TABLE_BYTES)) != 0)
        return NULL;
    void *table = mmap(NULL, FILE_TABLE_BYTES, PROT_READ, MAP_SHARED, descriptor, (off_t)offset);
    return table == MAP_FAILED ? NULL : table;
}

uint64_t ring_reader_secret(void)
{
    double now = clock_now();
    uint64_t secret = hash_bytes(&now, sizeof now);
    random_bytes_try(&secret, sizeof secret);
    return secret;
}

/* Notes are done without where they would leave too little room for records. */
void ring_reader_follow_heap(struct ring_reader *reader)
{
    reader->ring->follows_heap = reader->follows_heap = true;
    reader->note_words = reader->blocks.words >= 2 * RING_NOTE_WORDS ? RING_NOTE_WORDS : 0;
    reader->ring->note_words = reader->note_words;
    for (uint32_t index = 0; index < reader->note_words; index++)
        reader->ring->states[index + 1].used = UINT64_MAX;
}

struct error *ring_reader_init(struct ring_reader *reader, double cores)
{
    uint32_t words = choose_words(cores);
    AUTO_CLOSE int descriptor = memory_file_create(RING_NAME);
    if (descriptor < 0 || fchmod(descriptor, 0600) != 0 ||
        ftruncate(descriptor, (off_t)ring_bytes(words)) != 0)
        return error_errno("cannot create shared memory");
    struct ring *ring =
        mmap(NULL, ring_bytes(words), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (ring == MAP_FAILED)
        return error_errno("cannot map shared memory");
    ring->magic = RING_MAGIC;
    ring->key = ring_reader_secret();
    ring->words = words;
    ring->reader = getpid();
    AUTO_FREE char *path = procfs_descriptor_path(descriptor);
    struct ring_blocks blocks = {(char *)ring + ring_header_bytes(words), words};
    *reader = (struct ring_reader){ring, blocks, descriptor,
                                   text_format("%s %016" PRIx64, path, ring->key),
                                   add_file_table(descriptor, ring_bytes(words))};
    descriptor = -1;
    return NULL;
}

void ring_reader_deinit(struct ring_reader *reader)
{
    munmap(reader->ring, ring_bytes(reader->blocks.words));
    if (reader->files)
        munmap(reader->files, FILE_TABLE_BYTES);
    close(reader->descriptor);
    free(reader->address);
    array_each (record, &reader->held)
        free(*record);
    array_free(&reader->held);
}

void ring_reader_set_period(struct ring_reader *reader, double period_s)
{
    reader->ring->period_us =
        (uint32_t)fmin(fmax(period_s * 1e6, RING_SHORTEST_PERIOD_US), UINT32_MAX);
}

static void take_record(struct ring_reader *reader, uint32_t word, unsigned shift,
                        record_array *out)
{
    const struct record *shared = ring_block(reader->blocks, (size_t)word * 64 + shift);
    size_t length = *(const volatile uint32_t *)&shared->length;
    if (length < sizeof *shared || length > (size_t)(64 - shift) * RING_BLOCK_BYTES) {
        length = 1;
    } else {
        struct record *copy = memcpy(reallocate(NULL, length, 1), shared, length);
        copy->length = (uint32_t)length;
        *array_push(out) = copy;
    }
    reader->ring->states[word].used &= ~(ring_bits(length) << shift);
}

static void take_notes(struct note_word *word, record_array *out)
{
    for (int group = 0; group < RING_NOTE_GROUPS; group++) {
        struct word_state *state = &word->states[group];
        uint64_t taken = state->ready ? atomic_exchange(&state->ready, 0) : 0;
        for (uint64_t left = taken; left; left &= left - 1) {
            struct heap_note note = word->notes[group][__builtin_ctzll(left)];
            struct record *record = allocate(1, sizeof *record + sizeof note.block);
            *record = (struct record){.length = sizeof *record + sizeof note.block,
                                      .kind = note.kind == RECORD_HEAP_BEGIN ? RECORD_HEAP_BEGIN
                                                                             : RECORD_HEAP_END,
                                      .sequence = note.sequence,
                                      .token = note.token,
                                      .time_ns = note.time_ns,
                                      .pid = note.pid,
                                      .tid = note.pid};
            memcpy(record + 1, &note.block, sizeof note.block);
            *array_push(out) = record;
        }
        if (taken)
            state->used &= ~taken;
    }
}

/* A block's end must not overtake its beginning, nor the hello of a child that still holds it. So
 * a record waits for the next call if an earlier one may yet be missing. */
static void hold_back(struct ring_reader *reader, uint64_t scanned_from, uint64_t fork_place,
                      size_t first_new, record_array *out)
{
    record_array due = reader->held;
    reader->held = (record_array){0};
    size_t kept = first_new;
    for (size_t i = first_new; i < out->count; i++) {
        struct record *record = out->items[i];
        bool is_of_block = record->kind == RECORD_HEAP_BEGIN || record->kind == RECORD_HEAP_END;
        bool waits = record->sequence >= scanned_from ||
                     (is_of_block && fork_place && record->sequence > fork_place);
        if (waits && !reader->is_closed)
            *array_push(&reader->held) = record;
        else
            out->items[kept++] = record;
    }
    out->count = kept;
    array_each (record, &due)
        *array_push(out) = *record;
    array_free(&due);
}

static int by_sequence(const void *a, const void *b)
{
    return COMPARE((*(struct record *const *)a)->sequence, (*(struct record *const *)b)->sequence);
}

void ring_reader_take(struct ring_reader *reader, record_array *out)
{
    uint64_t scanned_from = reader->ring->sequence;
    /* Once only, since the fork may have failed. */
    uint64_t fork_place =
        reader->ring->fork_place ? atomic_exchange(&reader->ring->fork_place, 0) : 0;
    size_t first_new = out->count;
    /* A record may be published behind the scan while one that depends on it lies ahead. The
     * second pass finds it. */
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t word = 0; word < reader->blocks.words; word++) {
            struct word_state *state = &reader->ring->states[word];
            uint64_t ready = state->ready ? atomic_exchange(&state->ready, 0) : 0;
            for (; ready; ready &= ready - 1)
                take_record(reader, word, (unsigned)__builtin_ctzll(ready), out);
        }
    }
    for (uint32_t index = 0; index < reader->note_words; index++)
        take_notes(ring_note_word(reader->blocks, index), out);
    if (reader->follows_heap) {
        hold_back(reader, scanned_from, fork_place, first_new, out);
        reader->ring->clock_ms = (uint32_t)(uint64_t)(clock_now() * 1e3);
    }
    array_sort(out, by_sequence);
}

void ring_reader_close(struct ring_reader *reader)
{
    reader->ring->closed = reader->is_closed = true;
}
