/* Preloaded into runprof, never into its job, to make libunwind and libdw fail.
 *
 *   FAULT_IN=walk|name|load|open   while reading a function's rules, finding a line, loading debug
 *                                  information, or opening a file
 *   FAULT=crash|bus|abort|loop|block|memory
 *
 * It strikes only in modules with `broken` in their names. A walk knows no names, so there it
 * strikes in those with just over MARKED_ENTRIES functions. It first makes a file, `struck`. */
#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <libunwind.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MARKED_ENTRIES = 700, MOST_MARKED_ENTRIES = 720 };

#define REAL(library, name) \
    ((__typeof__(name) *)dlsym(dlopen(library, RTLD_NOW | RTLD_NOLOAD), #name))

__attribute__((constructor)) static void spare_the_job(void)
{
    unsetenv("LD_PRELOAD");
}

static bool is_set(const char *variable, const char *value)
{
    const char *found = getenv(variable);
    return found && strcmp(found, value) == 0;
}

static void touch(int protection)
{
    *(volatile char *)mmap(NULL, 1, protection, MAP_SHARED, memfd_create("empty", 0), 0) = 0;
}

static void strike(const char *place)
{
    if (!is_set("FAULT_IN", place))
        return;
    close(creat("struck", 0600));
    if (is_set("FAULT", "crash"))
        touch(PROT_NONE);
    if (is_set("FAULT", "bus"))
        touch(PROT_WRITE);
    if (is_set("FAULT", "abort"))
        abort();
    if (is_set("FAULT", "memory"))
        ((void (*)(void))dlsym(RTLD_DEFAULT, "allocate_fail"))();
    while (is_set("FAULT", "block"))
        pause();
    /* Much of this is spent holding malloc's lock. */
    for (;;) {
        void *volatile block = malloc(4096);
        free(block);
    }
}

#define SEARCH_TABLE "_Ux86_64_dwarf_search_unwind_table"
int search_table(unw_addr_space_t space, unw_word_t address, unw_dyn_info_t *table,
                 unw_proc_info_t *info, int need_rules, void *argument) __asm__(SEARCH_TABLE);

int search_table(unw_addr_space_t space, unw_word_t address, unw_dyn_info_t *table,
                 unw_proc_info_t *info, int need_rules, void *argument)
{
    if (table->u.rti.table_len > MARKED_ENTRIES && table->u.rti.table_len < MOST_MARKED_ENTRIES)
        strike("walk");
    __typeof__(search_table) *real =
        dlsym(dlopen("libunwind-x86_64.so.8", RTLD_NOW | RTLD_NOLOAD), SEARCH_TABLE);
    return real(space, address, table, info, need_rules, argument);
}

Dwarf_Line *dwarf_getsrc_die(Dwarf_Die *unit, Dwarf_Addr address)
{
    const char *name = REAL("libdw.so.1", dwarf_diename)(unit);
    if (name && strstr(name, "/broken"))
        strike("name");
    return REAL("libdw.so.1", dwarf_getsrc_die)(unit, address);
}

Dwarf *dwfl_module_getdwarf(Dwfl_Module *module, Dwarf_Addr *bias)
{
    if (strstr(REAL("libdw.so.1", dwfl_module_info)(module, 0, 0, 0, 0, 0, 0, 0), "broken"))
        strike("load");
    return REAL("libdw.so.1", dwfl_module_getdwarf)(module, bias);
}

Dwfl_Module *dwfl_report_elf(Dwfl *session, const char *name, const char *path, int descriptor,
                             GElf_Addr base, bool add_address)
{
    if (strstr(name, "broken"))
        strike("open");
    return REAL("libdw.so.1", dwfl_report_elf)(session, name, path, descriptor, base, add_address);
}
