#include "proc/base/map.h"

#include "proc/base/text.h"

static size_t home_of(const struct map *map, uint64_t key)
{
    key = (key ^ key >> 32) * 0x9e3779b97f4a7c15U;
    return (key >> 32) & (map->capacity - 1);
}

/* The key's slot, or the empty one where it would go. */
static struct map_slot *probe(const struct map *map, uint64_t key)
{
    size_t i = home_of(map, key);
    while (map->slots[i].value.number && map->slots[i].key != key)
        i = (i + 1) & (map->capacity - 1);
    return &map->slots[i];
}

uintptr_t map_number(const struct map *map, uint64_t key)
{
    return map->count ? probe(map, key)->value.number : 0;
}

void *map_pointer(const struct map *map, uint64_t key)
{
    return map->count ? probe(map, key)->value.pointer : NULL;
}

static void grow(struct map *map)
{
    struct map old = *map;
    size_t capacity = old.capacity ? 2 * old.capacity : 16;
    map->slots = allocate(capacity, sizeof *map->slots);
    map->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value.number)
            *probe(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

static struct map_slot *claim(struct map *map, uint64_t key)
{
    if (4 * map->count >= 3 * map->capacity)
        grow(map);
    struct map_slot *slot = probe(map, key);
    map->count += !slot->value.number;
    slot->key = key;
    return slot;
}

void map_set_number(struct map *map, uint64_t key, uintptr_t number)
{
    claim(map, key)->value.number = number;
}

void map_set_pointer(struct map *map, uint64_t key, void *pointer)
{
    claim(map, key)->value.pointer = pointer;
}

void map_remove(struct map *map, uint64_t key)
{
    if (!map_number(map, key))
        return;
    size_t mask = map->capacity - 1, hole = (size_t)(probe(map, key) - map->slots);
    /* Pull later entries into the hole, so that no probe stops short of its key. */
    for (size_t i = (hole + 1) & mask; map->slots[i].value.number; i = (i + 1) & mask) {
        if (((i - home_of(map, map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].value.number = 0;
    map->count--;
}

void map_deinit(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}

void map_free_values(struct map *map)
{
    for (size_t i = 0; i < map->capacity; i++)
        free(map->slots[i].value.pointer);
    map_deinit(map);
}

uint64_t hash_bytes(const void *bytes, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325U; /* FNV-1a */
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
    return hash;
}

/* Texts with equal hashes take consecutive keys. Leaves the text's key, or a free one. */
static bool search(const struct names *names, const char *text, uint64_t *key, size_t *number)
{
    for (*key = hash_bytes(text, strlen(text));; ++*key) {
        uintptr_t entry = map_number(&names->index, *key);
        if (!entry)
            return false;
        *number = entry - 1;
        if (text_equal(names->texts.items[*number], text))
            return true;
    }
}

bool names_find(const struct names *names, const char *text, size_t *number)
{
    uint64_t key;
    return search(names, text, &key, number);
}

size_t names_intern(struct names *names, const char *text)
{
    uint64_t key;
    size_t number;
    if (search(names, text, &key, &number))
        return number;
    *array_push(&names->texts) = text_copy(text);
    map_set_number(&names->index, key, names->texts.count);
    return names->texts.count - 1;
}

const char *names_keep(struct names *names, const char *text)
{
    size_t number = names_intern(names, text);
    return names->texts.items[number];
}

void names_deinit(struct names *names)
{
    text_array_free(&names->texts);
    map_deinit(&names->index);
}
