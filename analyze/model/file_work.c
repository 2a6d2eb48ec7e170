#include "analyze/model/file_work.h"

#include "proc/base/text.h"
#include "proc/base/units.h"

static bool is_in_libc(const struct frame *frame)
{
    const char *name = text_basename(frame->module);
    return text_after(name, "libc.so") || text_after(name, "libc-") ||
           text_after(name, "libpthread") || text_after(name, "ld-");
}

/* glibc has many names for one function, such as __GI___open64_nocancel. */
static char *plain_name(const char *name)
{
    static const char *const prefixes[] = {"GI_", "libc_"};
    name += strspn(name, "_");
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_after(name, prefixes[i]))
            name += strlen(prefixes[i]) + strspn(name + strlen(prefixes[i]), "_");
    return text_slice(name, strcspn(name, "_0123456789@"));
}

static enum file_work call_of(const struct frame *frame)
{
    if (!is_in_libc(frame))
        return WORK_NONE;
    AUTO_FREE char *name = plain_name(frame->function);
    if (text_in_list(name, "read write pread pwrite readv writev preadv pwritev lseek llseek "
                           "sendfile") ||
        strstr(frame->function, "copy_file_range"))
        return WORK_TRANSFER;
    if (text_in_list(name, "fsync fdatasync sync syncfs msync"))
        return WORK_SYNC;
    bool is_metadata = text_in_list(
        name, "open openat creat close stat lstat fstat fstatat statx xstat lxstat fxstat fxstatat "
              "statfs access faccessat getdents readlink readlinkat unlink unlinkat rename "
              "renameat mkdir mkdirat rmdir link linkat symlink symlinkat chmod fchmod fchmodat "
              "chown fchown lchown fchownat utimensat futimens utimes getxattr lgetxattr "
              "listxattr llistxattr");
    return is_metadata ? WORK_METADATA : WORK_NONE;
}

static bool has_any(const char *text, const char *const *words)
{
    while (*words && !strcasestr(text, *words))
        words++;
    return *words;
}

static enum file_work decoding_of(const struct frame *frame)
{
    static const char *const unpacking[] = {"inflate",   "decompress",   "uncompress",
                                            "lzma_code", "H5Z_pipeline", NULL};
    static const char *const parsing[] = {"read", "load", "parse", "decode", NULL};
    static const char *const alike[] = {"thread", "ready", "spread", "overload", "sparse", NULL};
    if (has_any(frame->function, unpacking))
        return WORK_DECOMPRESSING;
    bool parses =
        !frame->is_own && has_any(frame->function, parsing) && !has_any(frame->function, alike);
    return parses ? WORK_PARSING : WORK_NONE;
}

/* From glibc 2.41 on, calls that can be cancelled share their last frames. */
static bool passes_call_on(const struct frame *frame)
{
    return is_in_libc(frame) &&
           (strstr(frame->function, "syscall_cancel") || strstr(frame->function, "+0x"));
}

struct stack_work *file_work_by_stack(const struct profile *profile)
{
    AUTO_FREE struct stack_work *by_frame = allocate(profile->frames.count, sizeof *by_frame);
    for (size_t i = 0; i < profile->frames.count; i++)
        by_frame[i] = (struct stack_work){call_of(&profile->frames.items[i]),
                                          decoding_of(&profile->frames.items[i])};
    struct stack_work *works = allocate(profile->stacks.count, sizeof *works);
    /* Importing runs a module's code, which is no work on the file that it came from. */
    AUTO_FREE bool *imports = allocate(profile->stacks.count, sizeof *imports);
    for (size_t i = 0; i < profile->stacks.count; i++) {
        struct stack_node node = profile->stacks.items[i];
        if (node.frame == NO_ROW)
            continue;
        const struct frame *frame = &profile->frames.items[node.frame];
        struct stack_work own = by_frame[node.frame];
        struct stack_work outer =
            node.parent == NO_ROW ? (struct stack_work){0} : works[node.parent];
        imports[i] = !frame->is_own && (strstr(frame->module, "importlib._bootstrap") ||
                                        (node.parent != NO_ROW && imports[node.parent]));
        if (!own.call && (frame->kind == FRAME_INLINED || passes_call_on(frame)))
            own.call = outer.call;
        if (outer.decoding == WORK_DECOMPRESSING || (!own.decoding && !frame->is_own))
            own.decoding = outer.decoding;
        if (own.decoding == WORK_PARSING && imports[i])
            own.decoding = WORK_NONE;
        works[i] = own;
    }
    return works;
}
