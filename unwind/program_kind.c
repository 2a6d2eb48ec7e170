#include "unwind/program_kind.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "unwind/arch/arch.h"
#include "unwind/heap_records.h"

enum { SCRIPT_DEPTH = 4, LINE_BYTES = 256, SEGMENT_LIMIT = 64, TAG_LIMIT = 1024 };

/* Says something of an open program; 0 where there is none to ask about. */
typedef int judge_function(int descriptor);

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

static int judge_kind(int descriptor)
{
    return (int)program_kind_of_file(descriptor);
}

/* The first of that type; if it is PT_LOAD, the one that holds the address. All zero for none. */
static Elf64_Phdr find_segment(int descriptor, uint32_t type, uint64_t address)
{
    Elf64_Ehdr header = {0};
    Elf64_Phdr segment = {0};
    read_at(descriptor, &header, sizeof header, 0);
    for (unsigned i = 0;
         memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && i < header.e_phnum && i < SEGMENT_LIMIT;
         i++)
        if (read_at(descriptor, &segment, sizeof segment, header.e_phoff + i * sizeof segment) &&
            segment.p_type == type &&
            (type != PT_LOAD || address - segment.p_vaddr < segment.p_filesz))
            return segment;
    return (Elf64_Phdr){0};
}

static bool read_tag(int descriptor, const Elf64_Phdr *dynamic, size_t index, Elf64_Dyn *out)
{
    return index < TAG_LIMIT && index < dynamic->p_filesz / sizeof *out &&
           read_at(descriptor, out, sizeof *out, dynamic->p_offset + index * sizeof *out) &&
           out->d_tag != DT_NULL;
}

static int judge_allocator(int descriptor)
{
    Elf64_Phdr dynamic = find_segment(descriptor, PT_DYNAMIC, 0);
    Elf64_Dyn tag = {0};
    uint64_t names = 0;
    for (size_t i = 0; !names && read_tag(descriptor, &dynamic, i, &tag); i++)
        names = tag.d_tag == DT_STRTAB ? tag.d_un.d_ptr : 0;
    Elf64_Phdr load = find_segment(descriptor, PT_LOAD, names);
    for (size_t i = 0; names && read_tag(descriptor, &dynamic, i, &tag); i++) {
        char name[LINE_BYTES] = "";
        if (tag.d_tag == DT_NEEDED)
            read_at(descriptor, name, sizeof name - 1,
                    names - load.p_vaddr + load.p_offset + tag.d_un.d_val);
        if (heap_listed_allocator(name))
            return true;
    }
    return false;
}

static bool is_program(const char *path)
{
    struct stat status = {0};
    return raw_call(SYS_newfstatat, AT_FDCWD, (long)path, (long)&status, 0, 0, 0) == 0 &&
           S_ISREG(status.st_mode) && (status.st_mode & 0111);
}

static int judge_at(judge_function *judge, const char *path, int depth)
{
    if (!is_program(path))
        return 0;
    int descriptor = (int)raw_call(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC, 0, 0, 0);
    if (descriptor < 0)
        return 0;
    char line[LINE_BYTES] = "";
    read_at(descriptor, line, sizeof line - 1, 0);
    int verdict = judge(descriptor);
    raw_call(SYS_close, descriptor, 0, 0, 0, 0, 0);
    if (line[0] != '#' || line[1] != '!' || depth == SCRIPT_DEPTH)
        return verdict;
    char *interpreter = line + 2 + strspn(line + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    return judge_at(judge, interpreter, depth + 1);
}

static int judge_named(judge_function *judge, const char *name, const char *search_path)
{
    if (!search_path || strchr(name, '/'))
        return judge_at(judge, name, 0);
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
                return judge_at(judge, path, 0);
        }
        entry += length;
        if (!*entry)
            return 0;
    }
}

enum program_kind program_kind_of(const char *name, const char *search_path)
{
    return (enum program_kind)judge_named(judge_kind, name, search_path);
}

bool program_links_allocator(const char *name, const char *search_path)
{
    return judge_named(judge_allocator, name, search_path);
}
