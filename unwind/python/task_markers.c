#include "unwind/python/task_markers.h"

#include "proc/base/numbered.h"
#include "proc/task_frame.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
enum { SHORTEST_HASH = 8 };

static bool is_hash(const char *word, size_t length)
{
    return length >= SHORTEST_HASH && strspn(word, "0123456789abcdef") >= length;
}

/* A key is words between dashes: those of the operations that were fused, and then a hash or a
 * number. Some schedulers write a whole tuple out as text. */
static char *dask_operation(const char *key)
{
    key += strspn(key, "('\"");
    size_t length = strcspn(key, "-'\"");
    if (!length || is_hash(key, length))
        return text_copy("unnamed");
    while (key[length] == '-') {
        const char *word = key + length + 1;
        size_t word_length = strcspn(word, "-'\"");
        if (!strspn(word, LETTERS) || is_hash(word, word_length))
            break;
        length += 1 + word_length;
    }
    return text_slice(key, length);
}

/* A name may be written as a call, as those of dask's workers are. */
static char *asyncio_kind(const char *name)
{
    size_t length = strspn(name, LETTERS "0123456789.");
    return length && name[length] == '(' ? text_slice(name, length) : name_without_number(name);
}

const struct frame *task_marker(struct task_markers *markers, struct frame_pool *pool,
                                enum task_library library, const char *name)
{
    AUTO_FREE char *kind = library == TASK_OF_DASK ? dask_operation(name) : asyncio_kind(name);
    size_t unused;
    bool has_room =
        markers->names.texts.count < TASK_NAME_LIMIT || names_find(&markers->names, kind, &unused);
    AUTO_FREE char *remark =
        task_frame_remark(has_room ? names_keep(&markers->names, kind) : "of another name");
    return frames_intern(pool,
                         (struct frame){.function = remark,
                                        .module = library == TASK_OF_DASK ? "dask" : "asyncio",
                                        .kind = FRAME_MARKER});
}
