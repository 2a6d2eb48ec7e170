/* The functions of libc that read, write, sync and close descriptors. Each passes the call on as it
 * came, so errno and cancellation are libc's own. They are on the job's hottest paths: only a
 * descriptor's first use makes a system call. */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include "unwind/agent/files.h"
#include "unwind/agent/shield.h"

#define INLINED static inline __attribute__((always_inline))
#define SELDOM(condition) __builtin_expect(!!(condition), 0)
#define PARAMETERS (long a, long b, long c, long d, long e, long f)

enum {
    NOT_DIRECT = -1,
    /* For a descriptor that /proc does not show, so that it is not asked at every call. */
    NAMELESS = FILE_ENTRY_LIMIT,
    /* On a distant file system a size costs a request, so it is asked for only as the bytes read
     * pass this and each time that they double. */
    SIZE_AFTER_BYTES = 64 << 10,
};

typedef long six_arguments PARAMETERS;

struct file_table *file_table;
_Atomic uint16_t descriptor_entries[DESCRIPTOR_LIMIT];
THREAD_LOCAL struct thread_files thread_files;

static atomic_uint descriptor_end; /* none from here on has had an entry */

static __attribute__((noinline)) uint16_t learn(unsigned descriptor)
{
    uint16_t number = 0;
    agent.busy++;
    if (agent.active && file_table && !agent.ring->closed) {
        number = file_entry_of_descriptor((int)descriptor);
        unsigned end = descriptor_end;
        while (end <= descriptor &&
               !atomic_compare_exchange_weak(&descriptor_end, &end, descriptor + 1))
            continue;
        /* The child of a vfork has our variables, but descriptors of its own. */
        bool is_ours = raw_call(SYS_getpid, 0, 0, 0, 0, 0, 0) == agent.pid;
        /* Nothing would tell us when a number that is not open came into use. */
        if (is_ours && (number || file_is_open((int)descriptor)))
            descriptor_entries[descriptor] = number ? number : NAMELESS;
    }
    agent.busy--;
    return number;
}

INLINED uint16_t entry_of(long argument)
{
    unsigned descriptor = (unsigned)argument;
    if (SELDOM(descriptor >= DESCRIPTOR_LIMIT || !file_table || !agent.active))
        return 0;
    uint16_t number = descriptor_entries[descriptor];
    if (SELDOM(!number || number == NAMELESS))
        return number ? 0 : learn(descriptor);
    return number;
}

void files_forget(unsigned first, unsigned last)
{
    for (unsigned descriptor = first; descriptor <= last && descriptor < descriptor_end;
         descriptor++)
        if (descriptor_entries[descriptor])
            descriptor_entries[descriptor] = 0;
}

void files_after_system_call(long number, long first, long second)
{
    enum { CLOSE_RANGE = 436 };
    bool replaces = number == SYS_dup3;
#ifdef SYS_dup2
    replaces |= number == SYS_dup2;
#endif
    if (replaces)
        files_forget((unsigned)second, (unsigned)second);
    else if (number == SYS_close || number == CLOSE_RANGE)
        files_forget((unsigned)first, (unsigned)(number == SYS_close ? first : second));
}

void files_map(int ring_descriptor, size_t offset)
{
    void *table = mmap(NULL, FILE_TABLE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, ring_descriptor,
                       (off_t)offset);
    if (table == MAP_FAILED)
        return;
    madvise(table, FILE_TABLE_BYTES, MADV_DONTDUMP);
    file_table = table;
}

void files_unmap(void)
{
    struct file_table *table = file_table;
    /* Another thread could be counting, or the call that a signal handler has interrupted. */
    if (!table || agent.has_threads || agent.busy || thread_files.in_call)
        return;
    file_table = NULL;
    munmap(table, FILE_TABLE_BYTES);
}

static __attribute__((noinline)) void note_size(struct file_entry *entry, int descriptor)
{
    agent.busy++;
    uint64_t bytes = agent.active ? file_size_bytes(descriptor) : 0;
    agent.busy--;
    if (bytes > entry->size_bytes)
        entry->size_bytes = bytes;
}

INLINED void count(uint16_t number, enum file_count calls, int descriptor, long result)
{
    if (SELDOM(!number || !file_table))
        return;
    struct file_entry *entry = &file_table->entries[number];
    entry->counts[calls]++;
    if (SELDOM(result <= 0) || calls == FILE_SYNCS)
        return;
    uint64_t bytes = (uint64_t)result;
    if (calls == FILE_WRITES) {
        entry->counts[FILE_WRITE_BYTES] += bytes;
        return;
    }
    uint64_t before = atomic_fetch_add(&entry->counts[FILE_READ_BYTES], bytes);
    bool has_new_top_bit = (before ^ (before + bytes)) > before;
    if (has_new_top_bit && before + bytes >= SIZE_AFTER_BYTES)
        note_size(entry, descriptor);
    thread_files.new_bytes =
        bytes + (thread_files.last_read == number ? thread_files.new_bytes : 0);
    thread_files.last_read = number;
}

/* Inlined, so that a waiting stack shows the function that the job called and no other of ours.
 * `direct` is the system call for a function that an allocator may call before we have started,
 * when dlsym could not allocate, or that a job may find in us although its libc lacks it. */
INLINED long pass_on(struct next_function *next, long direct, bool needs_shield, long a, long b,
                     long c, long d, long e, long f)
{
    shielded_function *function = next->address;
    if (SELDOM(!function) && direct != NOT_DIRECT)
        return system_calls_make(direct, a, b, c, d, e, f);
    if (SELDOM(!function) && !(function = next_find(next)))
        return as_libc_result(-ENOSYS);
    if (needs_shield && SELDOM(agent_is_shielded) && shield_is_needed())
        return shield_call(&(struct shielded_call){function, {a, b, c, d, e, f}});
    return ((six_arguments *)(void *)function)(a, b, c, d, e, f);
}

#define COUNTING(name, calls, direct)                                                  \
    static long counting_##name PARAMETERS                                             \
    {                                                                                  \
        static NEXT_FUNCTION(next, name);                                              \
        uint16_t number = thread_files.in_call = entry_of(a);                          \
        long result = pass_on(&next, direct, (calls) != FILE_SYNCS, a, b, c, d, e, f); \
        count(number, calls, (int)a, result);                                          \
        thread_files.in_call = 0;                                                      \
        return result;                                                                 \
    }
#define COUNTED(name, calls, direct)                          \
    COUNTING(name, calls, direct)                             \
    EXPORTED long interposed_##name PARAMETERS __asm__(#name) \
        __attribute__((alias("counting_" #name)));
#define COUNTED_SINCE(version, name, calls) \
    COUNTING(name, calls, NOT_DIRECT)       \
    EXPORT_VERSION(counting_##name, name, #name "@" version);
#define READS(name) COUNTED(name, FILE_READS, NOT_DIRECT)
#define WRITES(name) COUNTED(name, FILE_WRITES, NOT_DIRECT)

#define COPIES(name, from, to, direct)                                \
    INTERPOSE(long, name, PARAMETERS)                                 \
    {                                                                 \
        static NEXT_FUNCTION(next, name);                             \
        uint16_t source = entry_of(from), target = entry_of(to);      \
        thread_files.in_call = target ? target : source;              \
        long result = pass_on(&next, direct, true, a, b, c, d, e, f); \
        count(source, FILE_READS, (int)(from), result);               \
        count(target, FILE_WRITES, (int)(to), result);                \
        thread_files.in_call = 0;                                     \
        return result;                                                \
    }

/* Before, since another thread may be given the number at once; and after, since one may have used
 * it meanwhile. */
#define FORGETS(name, first, last, direct)                             \
    static long forgetting_##name PARAMETERS                           \
    {                                                                  \
        static NEXT_FUNCTION(next, name);                              \
        unsigned from = (unsigned)(first), to = (unsigned)(last);      \
        files_forget(from, to);                                        \
        long result = pass_on(&next, direct, false, a, b, c, d, e, f); \
        files_forget(from, to);                                        \
        return result;                                                 \
    }
#define CLOSES(name, descriptor, direct)                      \
    FORGETS(name, descriptor, descriptor, direct)             \
    EXPORTED long interposed_##name PARAMETERS __asm__(#name) \
        __attribute__((alias("forgetting_" #name)));

/* fileno would set errno for a stream that has none. */
static int descriptor_of(long stream)
{
    return stream ? ((FILE *)stream)->_fileno : -1;
}

// clang-format off
COUNTED(read, FILE_READS, SYS_read) READS(__read) READS(__read_chk) READS(readv)
READS(pread) READS(pread64) READS(__pread64) READS(__pread_chk) READS(__pread64_chk)
READS(preadv) READS(preadv64)
COUNTED(write, FILE_WRITES, SYS_write) WRITES(__write) WRITES(writev)
WRITES(pwrite) WRITES(pwrite64) WRITES(__pwrite64)
WRITES(pwritev) WRITES(pwritev64)
COUNTED(fsync, FILE_SYNCS, NOT_DIRECT) COUNTED(fdatasync, FILE_SYNCS, NOT_DIRECT)
COPIES(sendfile, b, a, NOT_DIRECT) COPIES(sendfile64, b, a, NOT_DIRECT)
COPIES(copy_file_range, a, c, SYS_copy_file_range)

CLOSES(close, a, SYS_close) CLOSES(__close, a, SYS_close)
CLOSES(dup2, b, NOT_DIRECT) CLOSES(__dup2, b, NOT_DIRECT) CLOSES(dup3, b, NOT_DIRECT)
CLOSES(fclose, descriptor_of(a), NOT_DIRECT) CLOSES(pclose, descriptor_of(a), NOT_DIRECT)
CLOSES(freopen, descriptor_of(c), NOT_DIRECT) CLOSES(freopen64, descriptor_of(c), NOT_DIRECT)
CLOSES(closedir, a ? dirfd((DIR *)a) : -1, NOT_DIRECT)

/* With no default version: on an older glibc, the job may bring its own, or ask if there is one. */
COUNTED_SINCE("GLIBC_2.26", preadv2, FILE_READS) COUNTED_SINCE("GLIBC_2.26", preadv64v2, FILE_READS)
COUNTED_SINCE("GLIBC_2.26", pwritev2, FILE_WRITES)
COUNTED_SINCE("GLIBC_2.26", pwritev64v2, FILE_WRITES)
FORGETS(close_range, a, b, NOT_DIRECT) FORGETS(closefrom, (int)a < 0 ? 0 : a, -1, NOT_DIRECT)
EXPORT_VERSION(forgetting_close_range, close_range, "close_range@GLIBC_2.34");
EXPORT_VERSION(forgetting_closefrom, closefrom, "closefrom@GLIBC_2.34");
// clang-format on
