#include "unwind/python/objects.h"

enum {
    ATTRIBUTE_LIMIT = 256,
    REFERENCE_TAG_BITS = 3,
    TYPE_NAME = 24,
    TYPE_INSTANCE_SIZE = 32,
    TYPE_BASE = 256,
    BASE_LIMIT = 8,
    SHORT_TEXT_BYTES = 40,
    TYPE_DICT_OFFSET = 288,
    /* A class's name is its first text after this, and its instances' keys come soon after. */
    CLASS_TAIL = 800,
    CLASS_TAIL_WORDS = 24,
    KEYS_AFTER_NAME_WORDS = 3,
    DICT_KEYS = 32,
    DICT_VALUES = 40,
    /* From 3.11, these lie before the object. */
    MANAGED_DICT = 24,
    MANAGED_VALUES = 32,
    FREE_THREADED_MANAGED_DICT = 8,
    /* From 3.13, values may follow the object, and have a header. */
    VALUES_HEADER_BYTES = 8,
};

uint64_t python_word(struct python_reader *reader, uint64_t address)
{
    uint64_t word = 0;
    return python_fetch(reader, address, &word, sizeof word) == sizeof word ? word : 0;
}

/* Where an object's members would be counted from, if its header were as in a build with the GIL.
 */
static uint64_t base_of(const struct python_reader *reader, uint64_t object)
{
    return object + python_extra_header_bytes(&reader->python.layout);
}

uint64_t python_type(struct python_reader *reader, uint64_t object)
{
    return python_word(reader, object + reader->python.layout.at[PYTHON_OBJECT_TYPE]);
}

uint64_t python_member(struct python_reader *reader, uint64_t object, size_t offset)
{
    return object ? python_word(reader, base_of(reader, object) + offset) : 0;
}

/* `wanted` must end within the bytes too. */
static bool holds_text(const char *bytes, size_t length, const char *wanted)
{
    for (size_t i = 0; i < length && bytes[i] == wanted[i]; i++)
        if (!wanted[i])
            return true;
    return false;
}

static bool is_text_at(struct python_reader *reader, uint64_t address, const char *wanted)
{
    char bytes[SHORT_TEXT_BYTES];
    return holds_text(bytes, python_fetch(reader, address, bytes, sizeof bytes), wanted);
}

bool python_text_equals(struct python_reader *reader, uint64_t object, const char *wanted)
{
    return object &&
           is_text_at(reader, object + reader->python.layout.at[PYTHON_TEXT_DATA], wanted) &&
           python_type(reader, object) == reader->python.text_type;
}

bool python_type_is_named(struct python_reader *reader, uint64_t type, const char *name)
{
    return type && is_text_at(reader, python_member(reader, type, TYPE_NAME), name);
}

uint64_t python_base(struct python_reader *reader, uint64_t type)
{
    return python_member(reader, type, TYPE_BASE);
}

uint64_t python_base_named(struct python_reader *reader, uint64_t type, const char *name)
{
    for (int i = 0; type && i < BASE_LIMIT; i++, type = python_base(reader, type))
        if (python_type_is_named(reader, type, name))
            return type;
    return 0;
}

uint64_t python_instance_size(struct python_reader *reader, uint64_t type)
{
    return python_member(reader, type, TYPE_INSTANCE_SIZE);
}

uint64_t python_locals(const struct python_reader *reader, uint64_t frame)
{
    unsigned minor = reader->python.layout.minor;
    if (minor < 11)
        return frame + (minor < 10 ? 360 : 352);
    return frame + (minor < 14 ? 72 : 80);
}

uint64_t python_reference(struct python_reader *reader, uint64_t address)
{
    return python_word(reader, address) & ~(uint64_t)REFERENCE_TAG_BITS;
}

uint64_t python_local(struct python_reader *reader, uint64_t frame, size_t index)
{
    return python_reference(reader, python_locals(reader, frame) + 8 * index);
}

uint64_t python_globals(struct python_reader *reader, uint64_t frame)
{
    unsigned minor = reader->python.layout.minor;
    if (minor < 11)
        return python_word(reader, frame + 48);
    return python_word(reader, frame + (minor == 11 ? 8 : 24));
}

struct attributes {
    uint64_t keys;
    uint64_t values; /* an array; 0 if each value stands beside its key */
};

static struct attributes attributes_in_dict(struct python_reader *reader, uint64_t dict)
{
    uint64_t values = python_word(reader, base_of(reader, dict) + DICT_VALUES);
    if (values && reader->python.layout.minor >= 13)
        values += VALUES_HEADER_BYTES;
    return (struct attributes){python_word(reader, base_of(reader, dict) + DICT_KEYS), values};
}

static uint64_t keys_of_class(struct python_reader *reader, uint64_t type)
{
    uint64_t words[CLASS_TAIL_WORDS] = {0};
    python_fetch(reader, base_of(reader, type) + CLASS_TAIL, words, sizeof words);
    for (size_t i = 0; i + KEYS_AFTER_NAME_WORDS < CLASS_TAIL_WORDS; i++)
        if (words[i] && python_type(reader, words[i]) == reader->python.text_type)
            return words[i + KEYS_AFTER_NAME_WORDS];
    return 0;
}

static struct attributes attributes_of(struct python_reader *reader, uint64_t object)
{
    unsigned minor = reader->python.layout.minor;
    uint64_t type = python_type(reader, object);
    /* From 3.11, only a class that derives from one written in C may have this. */
    int64_t dict_offset = (int64_t)python_member(reader, type, TYPE_DICT_OFFSET);
    if (minor < 11 || dict_offset > 0)
        return attributes_in_dict(reader, python_word(reader, object + (uint64_t)dict_offset));
    uint64_t dict = python_word(reader, object - (reader->python.layout.is_free_threaded
                                                      ? FREE_THREADED_MANAGED_DICT
                                                      : MANAGED_DICT));
    bool is_tagged_values = minor == 12 && dict % 2;
    if (dict && !is_tagged_values)
        return attributes_in_dict(reader, dict);
    uint64_t values = object + python_instance_size(reader, type) + VALUES_HEADER_BYTES;
    if (minor == 11)
        values = python_word(reader, object - MANAGED_VALUES);
    else if (minor == 12)
        values = dict + 1;
    return (struct attributes){keys_of_class(reader, type), values};
}

/* Each has a key and then a value, after a hash unless all keys are texts. */
struct entries {
    uint64_t first_key, count, stride;
};

static struct entries entries_of(struct python_reader *reader, uint64_t keys)
{
    if (reader->python.layout.minor < 11) {
        struct {
            uint64_t references, slots, lookup, usable, count;
        } head = {0};
        python_fetch(reader, keys, &head, sizeof head);
        uint64_t index_bytes = head.slots <= UINT8_MAX ? head.slots : 2 * head.slots;
        return (struct entries){keys + sizeof head + index_bytes + 8, head.count, 24};
    }
    struct {
        uint64_t references;
        uint8_t log2_slots, log2_index_bytes, has_only_texts;
        uint32_t version;
        uint64_t usable, count;
    } head = {0};
    python_fetch(reader, keys, &head, sizeof head);
    uint64_t start = keys + sizeof head + ((uint64_t)1 << head.log2_index_bytes % 64);
    if (head.has_only_texts)
        return (struct entries){start, head.count, 16};
    return (struct entries){start + 8, head.count, 24};
}

static uint64_t look_up(struct python_reader *reader, struct attributes attributes,
                        const char *name)
{
    struct entries entries = entries_of(reader, attributes.keys);
    for (uint64_t i = 0; i < entries.count && i < ATTRIBUTE_LIMIT; i++) {
        uint64_t key = entries.first_key + i * entries.stride;
        if (python_text_equals(reader, python_word(reader, key), name))
            return python_word(reader, attributes.values ? attributes.values + 8 * i : key + 8);
    }
    return 0;
}

uint64_t python_dict_item(struct python_reader *reader, uint64_t dict, const char *key)
{
    return dict ? look_up(reader, attributes_in_dict(reader, dict), key) : 0;
}

uint64_t python_attribute(struct python_reader *reader, uint64_t object, const char *name)
{
    return object ? look_up(reader, attributes_of(reader, object), name) : 0;
}
