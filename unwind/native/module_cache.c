#include "unwind/native/module_cache.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/base/newer_calls.h"
#include "proc/base/text.h"

enum {
    SEGMENT_LIMIT = 64,
    COPY_LIMIT_BYTES = 512 << 20,
    COPY_BLOCK_BYTES = 1 << 16,
};

bool mapping_is_generated(const struct mapping *mapping)
{
    static const char *const names[] = {"[anon", "/memfd:", "/dev/zero", "/SYSV", "/anon_hugepage"};
    bool is_memory = !*mapping->path;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        is_memory |= text_after(mapping->path, names[i]) != NULL;
    return is_memory && !mapping->module;
}

static struct module *remember(struct module_cache *cache, struct module *module)
{
    if (!module)
        return NULL;
    *array_push(&cache->modules) = module;
    if (module->build_id_length) {
        module->use.build_id_key = hash_bytes(module->build_id, module->build_id_length);
        map_set_pointer(&cache->by_build_id, module->use.build_id_key, module);
    }
    return module;
}

void module_cache_withdraw(struct module_cache *cache, struct module *module)
{
    if (map_pointer(&cache->by_file, module->use.file_key) == module)
        map_remove(&cache->by_file, module->use.file_key);
    if (map_pointer(&cache->by_build_id, module->use.build_id_key) == module)
        map_remove(&cache->by_build_id, module->use.build_id_key);
}

void module_cache_note_changed(struct module_cache *cache, const struct module *module)
{
    char *name = text_copy(module->name);
    free(cache->changed);
    cache->changed = name;
}

static bool is_usable(const struct module_cache *cache, struct module *module)
{
    if (module->is_closed || module->has_changed)
        return false;
    bool is_checked = module == cache->vdso || module->use.last_call == cache->call;
    module->use.last_call = cache->call;
    return is_checked || module_is_intact(module);
}

static struct module *known_module(struct module_cache *cache, const struct map *map, uint64_t key)
{
    struct module *module = map_pointer(map, key);
    return module && is_usable(cache, module) ? module : NULL;
}

static bool has_build_id(const struct module *module, const struct mapping *mapping)
{
    return module->build_id_length == mapping->build_id_length &&
           (!module->build_id_length ||
            memcmp(module->build_id, mapping->build_id, module->build_id_length) == 0);
}

static struct module *if_it_matches(struct module *module, const struct mapping *mapping)
{
    bool knows_build_id = mapping->from_agent || mapping->build_id_length;
    return module && (!knows_build_id || has_build_id(module, mapping)) ? module : NULL;
}

/* With no build id, only its dates can tell whether a file is still what was loaded. A date in the
 * future is a file server's clock, and tells nothing. */
static bool may_be_loaded_file(const struct stat *status, const struct mapping *mapping)
{
    if (!mapping->from_agent && status->st_ino != mapping->inode)
        return false;
    if (mapping->build_id_length)
        return true;
    /* Without an inode to go by, another file may also have been moved to this name. */
    struct timespec date = mapping->from_agent ? status->st_ctim : status->st_mtim;
    double age_s = clock_seconds(CLOCK_REALTIME) - (double)date.tv_sec - (double)date.tv_nsec / 1e9;
    return age_s < 0 || age_s >= clock_now() - mapping->known_s;
}

static struct module *open_file(struct module_cache *cache, int descriptor, const char *path,
                                uint64_t key)
{
    if (map_number(&cache->refused, key)) {
        close(descriptor);
        return NULL;
    }
    /* The loader's name is often a link, and debug files lie beside its target. */
    AUTO_FREE char *target = realpath(path, NULL);
    cache->work.stage = WORK_OPENING;
    cache->work.file_key = key;
    struct module *module = remember(cache, module_open(descriptor, target ? target : path));
    cache->work.stage = WORK_OTHER;
    if (module) {
        module->use.file_key = key;
        module->use.is_reused = map_number(&cache->opened_before, key);
        map_set_number(&cache->opened_before, key, 1);
        map_set_pointer(&cache->by_file, key, module);
    }
    return module;
}

/* Takes over the descriptor, which may be -1. */
static struct module *from_file(struct module_cache *cache, int descriptor,
                                const struct mapping *mapping)
{
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0 ||
        !may_be_loaded_file(&status, mapping)) {
        descriptor_close(&descriptor);
        return NULL;
    }
    const uint64_t identity[] = {status.st_dev, status.st_ino, (uint64_t)status.st_size,
                                 (uint64_t)status.st_mtim.tv_sec, (uint64_t)status.st_mtim.tv_nsec};
    uint64_t key = hash_bytes(identity, sizeof identity);
    struct module *module = known_module(cache, &cache->by_file, key);
    if (module)
        close(descriptor);
    else
        module = open_file(cache, descriptor, mapping->path, key);
    return if_it_matches(module, mapping);
}

static bool copy_range(struct module_cache *cache, pid_t pid, uint64_t address,
                       const Elf64_Phdr *segment, int descriptor)
{
    AUTO_FREE char *block = allocate(COPY_BLOCK_BYTES, 1);
    for (uint64_t done = 0; done < segment->p_filesz; done += COPY_BLOCK_BYTES) {
        size_t length = segment->p_filesz - done < COPY_BLOCK_BYTES ? segment->p_filesz - done
                                                                    : COPY_BLOCK_BYTES;
        if (procfs_read_memory(cache->fs, pid, address + done, block, length) != (ssize_t)length ||
            pwrite(descriptor, block, length, (off_t)(segment->p_offset + done)) != (ssize_t)length)
            return false;
    }
    return true;
}

/* What is loaded holds the unwinding rules, the exported names and the build id. */
static struct module *from_memory(struct module_cache *cache, pid_t pid,
                                  const struct mapping *mapping)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[SEGMENT_LIMIT];
    if (procfs_read_memory(cache->fs, pid, mapping->file_start, &header, sizeof header) !=
            sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > SEGMENT_LIMIT)
        return NULL;
    ssize_t length = (ssize_t)(header.e_phnum * sizeof *segments);
    AUTO_CLOSE int descriptor = memory_file_create("runprof-module");
    if (descriptor < 0 || procfs_read_memory(cache->fs, pid, mapping->file_start + header.e_phoff,
                                             segments, (size_t)length) != length)
        return NULL;
    uint64_t bias = 0;
    for (int i = 0, loads = 0; i < header.e_phnum; i++) {
        if (segments[i].p_type != PT_LOAD)
            continue;
        if (!loads++)
            bias = mapping->file_start - (segments[i].p_vaddr - segments[i].p_offset);
        if (segments[i].p_filesz > COPY_LIMIT_BYTES || segments[i].p_offset > COPY_LIMIT_BYTES ||
            !copy_range(cache, pid, bias + segments[i].p_vaddr, &segments[i], descriptor))
            return NULL;
    }
    /* The loader has added its bias to the addresses in the dynamic section. */
    for (int i = 0; bias && i < header.e_phnum; i++) {
        Elf64_Dyn entry;
        for (off_t at = (off_t)segments[i].p_offset;
             segments[i].p_type == PT_DYNAMIC &&
             pread(descriptor, &entry, sizeof entry, at) == sizeof entry && entry.d_tag != DT_NULL;
             at += sizeof entry) {
            if (entry.d_un.d_ptr >= bias)
                entry.d_un.d_ptr -= bias;
            if (pwrite(descriptor, &entry, sizeof entry, at) < 0)
                return NULL;
        }
    }
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    if (pwrite(descriptor, &header, sizeof header, 0) != sizeof header)
        return NULL;
    struct module *module = remember(cache, module_open(descriptor, mapping->path));
    descriptor = -1;
    return if_it_matches(module, mapping);
}

/* The kernel gives every 64-bit process the same one. */
static struct module *own_vdso(struct module_cache *cache)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (cache->vdso || !header)
        return cache->vdso;
    int descriptor = memory_file_create("runprof-vdso");
    if (descriptor >= 0 &&
        file_write_all(descriptor, header,
                       header->e_shoff + (size_t)header->e_shnum * header->e_shentsize))
        cache->vdso = module_open(descriptor, "[vdso]");
    else
        descriptor_close(&descriptor);
    return cache->vdso;
}

static struct module *find_module(struct module_cache *cache, pid_t pid,
                                  const struct mapping *mapping)
{
    if (text_equal(mapping->path, "[vdso]") || text_after(mapping->path, "linux-vdso.so"))
        return own_vdso(cache);
    struct module *module =
        mapping->build_id_length
            ? known_module(cache, &cache->by_build_id,
                           hash_bytes(mapping->build_id, mapping->build_id_length))
            : NULL;
    if (module || *mapping->path != '/')
        return module;
    AUTO_FREE char *in_its_root = text_format("root%s", mapping->path);
    module = from_file(cache, procfs_open_regular(cache->fs, pid, in_its_root), mapping);
    if (!module)
        module = from_file(cache, procfs_open_regular(cache->fs, 0, mapping->path), mapping);
    if (!module && (mapping->build_id_length || !mapping->from_agent))
        module = from_file(cache, procfs_open_regular(cache->fs, pid, "exe"), mapping);
    return module ? module : from_memory(cache, pid, mapping);
}

/* Returns whether the module has code where the mapping is. */
static bool find_bias(const struct module *module, struct mapping *mapping)
{
    bool found = mapping->from_agent;
    array_each (segment, &module->segments) {
        uint64_t first_page = segment->offset - segment->offset % (uint64_t)getpagesize();
        if (!mapping->from_agent && segment->executable && mapping->file_offset >= first_page &&
            mapping->file_offset < segment->offset + segment->file_size) {
            mapping->bias =
                mapping->start - mapping->file_offset + segment->offset - segment->address;
            found = true;
        }
    }
    return found;
}

static void attach_module(struct module_cache *cache, pid_t pid, struct mapping *mapping)
{
    mapping->resolved = true;
    struct module *module = find_module(cache, pid, mapping);
    if (module && find_bias(module, mapping)) {
        mapping->module = module;
        module->use.mappings++;
    }
}

/* A process's memory changes with a file that is overwritten in place. Then only a build id can
 * vouch for what is found in either. */
static void replace_module(struct module_cache *cache, pid_t pid, struct mapping *mapping)
{
    struct module *old = mapping->module;
    mapping->module = NULL;
    old->use.mappings--;
    if (old->build_id_length && old->build_id_length <= BUILD_ID_LIMIT_BYTES) {
        memcpy(mapping->build_id, old->build_id, old->build_id_length);
        mapping->build_id_length = old->build_id_length;
    }
    if (!old->has_changed || mapping->build_id_length)
        attach_module(cache, pid, mapping);
    if (old->has_changed && !mapping->module)
        module_cache_note_changed(cache, old);
}

bool module_cache_resolve(struct module_cache *cache, pid_t pid, struct mapping *mapping)
{
    bool is_stale = mapping->module && !is_usable(cache, mapping->module);
    if (is_stale)
        replace_module(cache, pid, mapping);
    else if (!mapping->resolved)
        attach_module(cache, pid, mapping);
    if (mapping->module) {
        struct module_use *use = &mapping->module->use;
        use->is_reused |= use->last_pid && use->last_pid != pid;
        use->last_pid = pid;
        use->last_round = cache->round;
    }
    return is_stale;
}
