#include "sampler/software/elf_notes.h"

#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include "proc/base/file.h"
#include "proc/base/text.h"
#include "writer/json.h"

enum { SEGMENT_LIMIT = 64, NOTES_LIMIT_BYTES = 4096, BUILD_ID_LIMIT_BYTES = 64 };
#define PACKAGE_NOTE 0xcafe1a7eU
#define OWN_CLASS (sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32)

static void take_build_id(const char *bytes, size_t length, struct software *out)
{
    struct buffer digits = {0};
    for (size_t i = 0; i < length && i < BUILD_ID_LIMIT_BYTES; i++)
        buffer_format(&digits, "%02x", (unsigned char)bytes[i]);
    free(out->build_id);
    out->build_id = buffer_take(&digits);
}

static void take_package(const char *bytes, size_t length, struct software *out)
{
    AUTO_JSON json_t *note = json_loadb(bytes, strnlen(bytes, length), 0, NULL);
    if (!*json_text_at(note, "version"))
        return;
    text_replace(&out->package, json_text_at(note, "name"));
    text_replace(&out->version, json_text_at(note, "version"));
    out->source = "ELF note";
}

static size_t aligned(size_t offset, size_t alignment)
{
    return (offset + alignment - 1) / alignment * alignment;
}

static void read_segment(int descriptor, const ElfW(Phdr) * segment, struct software *out)
{
    char bytes[NOTES_LIMIT_BYTES];
    size_t wanted = segment->p_filesz < sizeof bytes ? segment->p_filesz : sizeof bytes;
    if (pread(descriptor, bytes, wanted, (off_t)segment->p_offset) != (ssize_t)wanted)
        return;
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    ElfW(Nhdr) note;
    for (size_t at = 0; at + sizeof note <= wanted;) {
        memcpy(&note, bytes + at, sizeof note);
        const char *owner = bytes + at + sizeof note;
        size_t start = aligned(at + sizeof note + note.n_namesz, alignment);
        if (note.n_namesz > wanted || note.n_descsz > wanted || start + note.n_descsz > wanted)
            return;
        bool is_short = note.n_namesz == sizeof "GNU";
        if (is_short && note.n_type == NT_GNU_BUILD_ID && memcmp(owner, "GNU", sizeof "GNU") == 0)
            take_build_id(bytes + start, note.n_descsz, out);
        if (is_short && note.n_type == PACKAGE_NOTE && memcmp(owner, "FDO", sizeof "FDO") == 0)
            take_package(bytes + start, note.n_descsz, out);
        at = aligned(start + note.n_descsz, alignment);
    }
}

void elf_notes_read(const char *path, struct software *out)
{
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ElfW(Ehdr) header;
    ElfW(Phdr) segments[SEGMENT_LIMIT];
    if (descriptor < 0 || read(descriptor, &header, sizeof header) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != OWN_CLASS ||
        header.e_phnum > SEGMENT_LIMIT)
        return;
    size_t length = header.e_phnum * sizeof *segments;
    if (pread(descriptor, segments, length, (off_t)header.e_phoff) != (ssize_t)length)
        return;
    for (size_t i = 0; i < header.e_phnum; i++)
        if (segments[i].p_type == PT_NOTE)
            read_segment(descriptor, &segments[i], out);
}
