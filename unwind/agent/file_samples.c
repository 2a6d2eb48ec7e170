/* Which file a sample's CPU time is for. A timer that expires in the kernel signals as the call
 * returns, when the registers still hold its arguments. That serves the calls that are not counted:
 * those of stdio, and those that take a path. */
#include <fcntl.h>

#include "proc/activity.h"
#include "unwind/agent/files.h"

enum {
    /* A thread may be working on what it read for this long, and this much longer for each byte. */
    PATIENCE_NS = 20000000,
    PATIENCE_PER_BYTE_NS = 100,
};

enum argument { NO_FILE, DATA, DESCRIPTOR, PATH, PATH_AT };

static enum argument first_argument_of(long number)
{
    enum { OPENAT2 = 437, FACCESSAT2 = 439 };
    // clang-format off
    switch (number) {
    case SYS_read: case SYS_write: case SYS_pread64: case SYS_pwrite64: case SYS_readv:
    case SYS_writev:
        return DATA;
    case SYS_lseek: case SYS_fstat: case SYS_getdents64: case SYS_ftruncate: case SYS_fallocate:
    case SYS_fchmod: case SYS_fchown: case SYS_fsync: case SYS_fdatasync:
        return DESCRIPTOR;
    case SYS_openat: case SYS_newfstatat: case SYS_statx: case SYS_faccessat: case SYS_unlinkat:
    case SYS_renameat: case SYS_renameat2: case SYS_mkdirat: case SYS_readlinkat: case SYS_fchmodat:
    case SYS_fchownat: case SYS_linkat: case SYS_utimensat: case OPENAT2: case FACCESSAT2:
        return PATH_AT;
#ifdef SYS_open /* Newer machines have only the successors of these. */
    case SYS_open: case SYS_creat: case SYS_stat: case SYS_lstat: case SYS_access: case SYS_unlink:
    case SYS_rename: case SYS_mkdir: case SYS_rmdir: case SYS_readlink: case SYS_chmod:
#endif
    case SYS_truncate: case SYS_statfs: case SYS_getxattr: case SYS_lgetxattr:
        return PATH;
    default:
        return NO_FILE;
    }
    // clang-format on
}

static uint16_t entry_of_path(int directory, uint64_t address)
{
    char name[FILE_PATH_BYTES] = "";
    if (address && !sample_copy_memory(name, address, sizeof name - 1))
        return 0;
    return file_entry_of_name(directory, name);
}

static bool ended_call(const ucontext_t *context, struct ended_call *out)
{
    unsigned char code[ARCH_CALL_CODE_BYTES];
    return arch_may_have_ended_call(context) &&
           sample_copy_memory(code, arch_instruction(context) - sizeof code, sizeof code) ==
               sizeof code &&
           arch_ended_call(context, code, out);
}

static void find_by_registers(const ucontext_t *context, const struct ended_call *call,
                              struct sample *sample)
{
    enum argument argument = first_argument_of(call->number);
    if (argument == DATA || argument == DESCRIPTOR)
        sample->file_entry = file_entry_of_descriptor((int)call->first);
    else if (argument == PATH)
        sample->file_entry = entry_of_path(AT_FDCWD, call->first);
    else if (argument == PATH_AT)
        sample->file_entry = entry_of_path((int)call->first, call->second);
    long result = arch_call_result(context);
    if (argument == DATA && result > 0 && result < FILE_SMALL_CALL_BYTES)
        sample->file_flags = STACK_FLAG_SMALL_CALL;
}

/* Our own system calls, as for a file's name, are not the job's. */
static bool is_in_agent(uint64_t address)
{
    /* The linker puts these before and after the code. */
    extern const char agent_start_address[] __asm__("__ehdr_start")
        __attribute__((visibility("hidden")));
    extern const char agent_end_address[] __asm__("_DYNAMIC") __attribute__((visibility("hidden")));
    return address >= (uintptr_t)agent_start_address && address < (uintptr_t)agent_end_address;
}

void files_describe_sample(const ucontext_t *context, uint64_t cpu_ns, struct sample *sample)
{
    struct thread_files *own = &thread_files;
    sample->file_entry = sample->file_flags = 0;
    if (!file_table || is_in_agent(arch_instruction(context)))
        return;
    if (own->new_bytes)
        own->patience_ns = (int64_t)(PATIENCE_NS + PATIENCE_PER_BYTE_NS * own->new_bytes);
    else
        own->patience_ns -= (int64_t)cpu_ns;
    own->new_bytes = 0;

    /* `in_call` alone will not do: a handler may be running, or may have jumped out of the call. */
    struct ended_call call = {0};
    bool is_in_kernel = ended_call(context, &call);
    bool is_for_file = call.number < 0 || first_argument_of(call.number) == DATA ||
                       call.number == SYS_fsync || call.number == SYS_fdatasync;
    if (is_in_kernel)
        find_by_registers(context, &call, sample);
    if (is_in_kernel && own->in_call && (is_for_file || !sample->file_entry)) {
        sample->file_entry = own->in_call;
    } else if (!is_in_kernel && own->patience_ns > 0) {
        sample->file_entry = own->last_read;
        sample->file_flags = STACK_FLAG_AFTER_READ;
    }
}
