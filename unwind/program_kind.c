#include "unwind/program_kind.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "unwind/arch/arch.h"

enum { SCRIPT_DEPTH = 4, LINE_BYTES = 256, SEGMENT_LIMIT = 64 };

static bool read_at(int descriptor, void *out, size_t length, uint64_t offset)
{
    return raw_call(SYS_pread64, descriptor, (long)out, (long)length, (long)offset, 0, 0) ==
           (long)length;
}

enum program_kind program_kind_of_file(int descriptor)
{
    Elf64_Ehdr header = {0};
    if (!read_at(descriptor, &header, sizeof header, 0) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return PROGRAM_LOADABLE;
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != ARCH_ELF_MACHINE)
        return PROGRAM_FOREIGN;
    for (unsigned i = 0; i < header.e_phnum && i < SEGMENT_LIMIT; i++) {
        Elf64_Phdr segment = {0};
        char name[LINE_BYTES] = "";
        if (!read_at(descriptor, &segment, sizeof segment, header.e_phoff + i * sizeof segment) ||
            segment.p_type != PT_INTERP)
            continue;
        size_t length = segment.p_filesz < sizeof name ? segment.p_filesz : sizeof name - 1;
        read_at(descriptor, name, length, segment.p_offset + segment.p_filesz - length);
        bool is_glibc = strstr(name, ARCH_LOADER_NAME) || strstr(name, "/ld.so");
        return is_glibc ? PROGRAM_LOADABLE : PROGRAM_FOREIGN;
    }
    return PROGRAM_STATIC;
}

static bool is_program(const char *path)
{
    struct stat status = {0};
    return raw_call(SYS_newfstatat, AT_FDCWD, (long)path, (long)&status, 0, 0, 0) == 0 &&
           S_ISREG(status.st_mode) && (status.st_mode & 0111);
}

static enum program_kind kind_at(const char *path, int depth)
{
    if (!is_program(path))
        return PROGRAM_LOADABLE;
    int descriptor = (int)raw_call(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC, 0, 0, 0);
    if (descriptor < 0)
        return PROGRAM_LOADABLE;
    char line[LINE_BYTES] = "";
    read_at(descriptor, line, sizeof line - 1, 0);
    enum program_kind kind = program_kind_of_file(descriptor);
    raw_call(SYS_close, descriptor, 0, 0, 0, 0, 0);
    if (line[0] != '#' || line[1] != '!' || depth == SCRIPT_DEPTH)
        return kind;
    char *interpreter = line + 2 + strspn(line + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    return kind_at(interpreter, depth + 1);
}

enum program_kind program_kind_of(const char *name, const char *search_path)
{
    if (!search_path || strchr(name, '/'))
        return kind_at(name, 0);
    size_t name_length = strlen(name);
    for (const char *entry = search_path;; entry++) {
        size_t length = strcspn(entry, ":");
        if (length + name_length + 2 <= PATH_MAX) {
            char path[length + name_length + 2];
            memcpy(path, entry, length);
            path[length] = '/';
            /* An empty entry is the working directory. */
            memcpy(length ? path + length + 1 : path, name, name_length + 1);
            if (is_program(path))
                return kind_at(path, 0);
        }
        entry += length;
        if (!*entry)
            return PROGRAM_LOADABLE;
    }
}
