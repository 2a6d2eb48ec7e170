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

static int by_sequence(const void *a, const void *b)
{
    return COMPARE((*(struct record *const *)a)->sequence, (*(struct record *const *)b)->sequence);
}

void ring_reader_take(struct ring_reader *reader, record_array *out)
{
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
    array_sort(out, by_sequence);
}

void ring_reader_close(struct ring_reader *reader)
{
    reader->ring->closed = true;
}
