/* Finds the file behind a mapping, and makes sure that it is the one that the process loaded: a
 * library may since have been deleted or replaced, or may lie in another mount namespace. */
#pragma once

#include "proc/procfs.h"
#include "unwind/native/module.h"
#include "unwind/ring.h"

struct mapping {
    uint64_t start, end;
    uint64_t file_start; /* where the ELF header is mapped */
    char *path;
    /* The agent gives a bias and a build id; /proc gives an offset and an inode. */
    bool from_agent;
    uint64_t bias, file_offset, inode;
    unsigned char build_id[BUILD_ID_LIMIT_BYTES];
    size_t build_id_length;
    bool permanent; /* loaded with the program, so that no dlclose removes it */
    double known_s; /* on clock_now: it was mapped by then */
    bool is_shield; /* any build of the agent */
    bool is_program;
    bool resolved;
    struct module *module; /* NULL if the file cannot be had */
};

/* What the unwinder is doing, so that a fault can be laid at the right door. */
struct work_note {
    enum { WORK_OTHER, WORK_OPENING, WORK_WALKING, WORK_NAMING } stage;
    struct module *module;       /* while walking or naming */
    uint64_t file_key;           /* while opening */
    struct address_space *space; /* the last that was looked into */
};

struct module_cache {
    struct procfs *fs;
    const struct unwind_listener *listener;
    struct map code_tables;         /* by a process's identity */
    size_t late_frames;             /* how many generated/unnamed.c has made */
    ARRAY(struct module *) modules; /* all but the vDSO, closed ones too */
    struct map by_file, by_build_id;
    struct map opened_before, refused; /* sets of file keys */
    struct module *vdso;
    unsigned long call;  /* a module's files are checked once in each */
    unsigned long round; /* of eviction */
    struct work_note work;
    char *changed; /* the last module whose frames lost their names to an overwrite, or NULL */
};

/* Whether it is memory that the program has filled with code, and no file's. */
bool mapping_is_generated(const struct mapping *mapping);
/* Sets the mapping's module and bias, the first time that it is called and whenever that module has
 * changed or been closed. Returns whether it has replaced a module. */
bool module_cache_resolve(struct module_cache *cache, pid_t pid, struct mapping *mapping);
/* No mapping will be given the module from now on. */
void module_cache_withdraw(struct module_cache *cache, struct module *module);
void module_cache_note_changed(struct module_cache *cache, const struct module *module);
