/* Two hash tables. Zeroed, each is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proc/base/array.h"

/* From integers to non-zero integers or pointers, with removal. */
struct map {
    struct map_slot {
        uint64_t key;
        union {
            uintptr_t number;
            void *pointer;
        } value;
    } * slots;
    size_t count, capacity;
};

/* 0 or NULL when the key is absent. */
uintptr_t map_number(const struct map *map, uint64_t key);
void *map_pointer(const struct map *map, uint64_t key);
void map_set_number(struct map *map, uint64_t key, uintptr_t number);
void map_set_pointer(struct map *map, uint64_t key, void *pointer);
void map_remove(struct map *map, uint64_t key);
void map_deinit(struct map *map);
/* The same, for a map that owns the blocks it points to. */
void map_free_values(struct map *map);

/* Numbers distinct texts from 0, in order of arrival. The copies never move. */
struct names {
    text_array texts;
    struct map index;
};

size_t names_intern(struct names *names, const char *text);
/* The table's own copy of the text. */
NEVER_NULL const char *names_keep(struct names *names, const char *text);
bool names_find(const struct names *names, const char *text, size_t *number);
void names_deinit(struct names *names);
#define AUTO_NAMES __attribute__((cleanup(names_deinit)))

uint64_t hash_bytes(const void *bytes, size_t length);
