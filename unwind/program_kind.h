/* Whether the agent can be loaded into a program, judged from its ELF headers. Shared by the
 * launcher and the agent, so it allocates nothing and is safe after vfork. */
#pragma once

#include <stdbool.h>

enum program_kind {
    PROGRAM_LOADABLE, /* or not known to be otherwise */
    PROGRAM_STATIC,   /* ignores LD_PRELOAD, and hands it on to its children */
    PROGRAM_FOREIGN,  /* another word size or C library, whose loader would complain or fail */
};

enum program_kind program_kind_of_file(int descriptor);
/* Follows `#!` lines. With `search_path`, a name with no slash is looked up as execvp does. */
enum program_kind program_kind_of(const char *name, const char *search_path);
/* Likewise, whether it asks by name for an allocator that heap_listed_allocator knows. */
bool program_links_allocator(const char *name, const char *search_path);
