/* Such a thread's outermost frame is Thread._bootstrap, so its name is `self._name` there. CPython
 * does not publish where an object keeps its attributes. A wrong guess leads to no text that is
 * filed under "_name", and so to no name. */
#include "unwind/python/thread_name.h"

#include "proc/base/text.h"

enum {
    ATTRIBUTE_LIMIT = 256,
    REFERENCE_TAG_BITS = 3,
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
    OBJECT_BYTES = 16,
    VALUES_HEADER_BYTES = 8,
};

static uint64_t word_at(struct python_reader *reader, uint64_t address)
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

static uint64_t type_of(struct python_reader *reader, uint64_t object)
{
    return word_at(reader, object + reader->python.layout.at[PYTHON_OBJECT_TYPE]);
}

static uint64_t first_local(struct python_reader *reader, uint64_t frame)
{
    unsigned minor = reader->python.layout.minor;
    size_t offset = 80;
    if (minor < 10)
        offset = 360;
    else if (minor == 10)
        offset = 352;
    else if (minor < 14)
        offset = 72;
    return word_at(reader, frame + offset) & ~(uint64_t)REFERENCE_TAG_BITS;
}

struct attributes {
    uint64_t keys;
    uint64_t values; /* an array; 0 if each value stands beside its key */
};

static struct attributes attributes_in_dict(struct python_reader *reader, uint64_t dict)
{
    uint64_t values = word_at(reader, base_of(reader, dict) + DICT_VALUES);
    if (values && reader->python.layout.minor >= 13)
        values += VALUES_HEADER_BYTES;
    return (struct attributes){word_at(reader, base_of(reader, dict) + DICT_KEYS), values};
}

static uint64_t keys_of_class(struct python_reader *reader, uint64_t type)
{
    uint64_t words[CLASS_TAIL_WORDS] = {0};
    python_fetch(reader, base_of(reader, type) + CLASS_TAIL, words, sizeof words);
    for (size_t i = 0; i + KEYS_AFTER_NAME_WORDS < CLASS_TAIL_WORDS; i++)
        if (words[i] && type_of(reader, words[i]) == reader->python.text_type)
            return words[i + KEYS_AFTER_NAME_WORDS];
    return 0;
}

static struct attributes attributes_of(struct python_reader *reader, uint64_t object)
{
    unsigned minor = reader->python.layout.minor;
    uint64_t type = type_of(reader, object);
    if (minor < 11)
        return attributes_in_dict(
            reader, word_at(reader, object + word_at(reader, type + TYPE_DICT_OFFSET)));
    uint64_t dict = word_at(reader, object - (reader->python.layout.is_free_threaded
                                                  ? FREE_THREADED_MANAGED_DICT
                                                  : MANAGED_DICT));
    bool is_tagged_values = minor == 12 && dict % 2;
    if (dict && !is_tagged_values)
        return attributes_in_dict(reader, dict);
    uint64_t values = base_of(reader, object) + OBJECT_BYTES + VALUES_HEADER_BYTES;
    if (minor == 11)
        values = word_at(reader, object - MANAGED_VALUES);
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

static bool is_text(struct python_reader *reader, uint64_t object, const char *wanted)
{
    const char *text = python_read_text(reader, object);
    return text && text_equal(text, wanted);
}

static uint64_t attribute(struct python_reader *reader, uint64_t object, const char *name)
{
    struct attributes attributes = attributes_of(reader, object);
    struct entries entries = entries_of(reader, attributes.keys);
    for (uint64_t i = 0; i < entries.count && i < ATTRIBUTE_LIMIT; i++) {
        uint64_t key = entries.first_key + i * entries.stride;
        if (is_text(reader, word_at(reader, key), name))
            return word_at(reader, attributes.values ? attributes.values + 8 * i : key + 8);
    }
    return 0;
}

const char *python_thread_name(struct python_reader *reader, const struct python *python,
                               struct python_thread *thread)
{
    const uint32_t *at = python->layout.at;
    uint64_t frame = python_outermost_frame(reader, python, thread);
    if (!frame)
        return NULL;
    uint64_t code = word_at(reader, frame + at[PYTHON_FRAME_CODE]) & ~(uint64_t)REFERENCE_TAG_BITS;
    if (!is_text(reader, word_at(reader, code + at[PYTHON_CODE_NAME]), "_bootstrap"))
        return NULL;
    return python_read_text(reader, attribute(reader, first_local(reader, frame), "_name"));
}
