/* Tells the sampler what is loaded where, since a short-lived process is gone before its samples
 * are read, and an unloaded library's addresses may pass to another.
 *
 * dlopen is left alone: it finds libraries by who called it, and we would be the caller. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <string.h>

#include "unwind/agent/agent.h"

struct listing {
    char *next; /* NULL while only measuring */
    size_t length, capacity;
};

static char program[PATH_MAX];

static void append(struct listing *listing, const void *bytes, size_t length)
{
    if (listing->next && listing->length + length <= listing->capacity)
        memcpy(listing->next + listing->length, bytes, length);
    listing->length += length;
}

static void find_build_id(const char *note, size_t left, struct loaded_module *module)
{
    while (left >= sizeof(ElfW(Nhdr))) {
        const ElfW(Nhdr) *header = (const ElfW(Nhdr) *)note;
        size_t name = sizeof *header + ((size_t)header->n_namesz + 3) / 4 * 4,
               whole = name + ((size_t)header->n_descsz + 3) / 4 * 4;
        if (whole > left)
            return;
        if (header->n_type == NT_GNU_BUILD_ID && header->n_namesz == sizeof "GNU" &&
            note[sizeof *header + 1] == 'N' && header->n_descsz <= BUILD_ID_LIMIT_BYTES) {
            module->build_id_length = header->n_descsz;
            memcpy(module->build_id, note + name, header->n_descsz);
        }
        note += whole;
        left -= whole;
    }
}

/* patchelf can leave a note outside what is mapped. */
static bool is_mapped(const struct dl_phdr_info *info, const ElfW(Phdr) * part)
{
    for (const ElfW(Phdr) *load = info->dlpi_phdr; load < info->dlpi_phdr + info->dlpi_phnum;
         load++)
        if (load->p_type == PT_LOAD && (load->p_flags & PF_R) && part->p_vaddr >= load->p_vaddr &&
            part->p_vaddr + part->p_filesz <= load->p_vaddr + load->p_filesz)
            return true;
    return false;
}

static int add_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct loaded_module module = {.start = UINT64_MAX, .bias = info->dlpi_addr};
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        uint64_t start = info->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_NOTE && is_mapped(info, segment))
            find_build_id((const char *)start, segment->p_filesz, &module);
        if (segment->p_type == PT_LOAD) {
            module.start = start < module.start ? start : module.start;
            module.end = end > module.end ? end : module.end;
        }
    }
    const char *path = info->dlpi_name && *info->dlpi_name ? info->dlpi_name : program;
    append(context, &module, sizeof module);
    if (*path != '/' && strchr(path, '/')) {
        char directory[1024];
        long length = raw_call(SYS_getcwd, (long)directory, sizeof directory, 0, 0, 0, 0);
        append(context, directory, length > 0 ? (size_t)length - 1 : 0);
        append(context, "/", 1);
    }
    append(context, path, strlen(path) + 1);
    return 0;
}

static void publish_list(void)
{
    if (!*program)
        raw_call(SYS_readlinkat, AT_FDCWD, (long)"/proc/self/exe", (long)program,
                 sizeof program - 1, 0, 0);
    /* In a container with no /proc. The sampler then finds the file by the process and build id. */
    if (!*program && strlen(program_invocation_short_name) < sizeof program - 1)
        stpcpy(stpcpy(program, "/"), program_invocation_short_name);
    struct listing measured = {0};
    dl_iterate_phdr(add_module, &measured);
    struct record *record = agent_claim(RECORD_MODULES, measured.length);
    if (!record)
        return;
    struct listing listing = {memset(record + 1, 0, measured.length), 0, measured.length};
    dl_iterate_phdr(add_module, &listing);
    agent_publish(record);
}

void modules_publish(void)
{
    agent.busy++;
    if (!agent.loader_lock_unsafe && !agent.sandboxed)
        publish_list();
    agent.busy--;
}

EXPORTED int dlclose(void *handle)
{
    int (*real)(void *) = NEXT(dlclose);
    if (!agent.active)
        return real(handle);
    int saved = errno;
    agent.unloading++;
    if (atomic_exchange(&agent.sampled, false))
        modules_publish();
    agent.ring->unloads[agent.outer.pid % RING_BUCKETS]++;
    errno = saved;
    int result = real(handle);
    agent.generation += 2;
    /* A destructor may have forked, and the child starts from zero. */
    if (agent.unloading)
        agent.unloading--;
    return result;
}
