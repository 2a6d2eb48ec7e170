#include "sampler/marks/timer_file_read.h"

#include <math.h>
#include <zlib.h>

#include "proc/base/buffer.h"
#include "proc/base/units.h"

/* A glob may well match large logs and archives, so a file's kind is told from its first block. */
enum { BLOCK_BYTES = 64 << 10, LIMIT_BYTES = 32 << 20 };

static struct error *read_up_to(gzFile file, size_t limit, struct buffer *text)
{
    int count = 1, code;
    while (count > 0 && text->length < limit) {
        char block[BLOCK_BYTES];
        count = gzread(file, block, sizeof block);
        if (count > 0)
            buffer_append(text, block, (size_t)count);
    }
    gzerror(file, &code);
    if (code == Z_ERRNO)
        return error_errno("it cannot be read");
    return code == Z_OK ? NULL : error_format("its compressed data is damaged or cut short");
}

static struct error *read_open_file(gzFile file, struct timer_file *out)
{
    AUTO_BUFFER struct buffer text = {0};
    TRY(read_up_to(file, BLOCK_BYTES, &text));
    bool is_profile = timing_profile_recognise(buffer_text(&text));
    if (!is_profile && !gptl_recognise(buffer_text(&text)))
        return NULL;
    TRY(read_up_to(file, LIMIT_BYTES + 1, &text));
    if (text.length > LIMIT_BYTES)
        return error_format("it is longer than %s", human_bytes(LIMIT_BYTES).text);
    if (strlen(text.data) < text.length)
        return error_format("it is damaged: it has bytes that are zero");
    return is_profile ? timing_profile_parse(text.data, out) : gptl_parse(text.data, out);
}

struct error *timer_file_read(const char *path, struct timer_file *out)
{
    *out = (struct timer_file){.throughput = NAN};
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return error_errno("cannot open %s", path);
    struct error *error = read_open_file(file, out);
    gzclose(file);
    return error_wrap(error, "%s", path);
}
