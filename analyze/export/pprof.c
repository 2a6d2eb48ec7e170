/* pprof's profile.proto, gzipped. Each frame is a location of its own, with one line. */
#include <math.h>
#include <zlib.h>

#include "analyze/export/export.h"

/* The numbers of the fields that are written. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10
};
enum {
    TYPE_NAME = 1,
    TYPE_UNIT = 2,
    SAMPLE_LOCATION = 1,
    SAMPLE_VALUE = 2,
    SAMPLE_LABEL = 3,
    TAG_KEY = 1,
    TAG_TEXT = 2,
    LOCATION_ID = 1,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2
};
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILE = 4 };

static void put_number(struct buffer *out, unsigned field, uint64_t value)
{
    buffer_add_varint(out, field << 3);
    buffer_add_varint(out, value);
}

/* Empties the part. */
static void put_part(struct buffer *out, unsigned field, struct buffer *part)
{
    buffer_add_varint(out, field << 3 | 2);
    buffer_add_varint(out, part->length);
    buffer_append(out, buffer_text(part), part->length);
    buffer_truncate(part, 0);
}

static uint64_t nanoseconds(double seconds)
{
    return (uint64_t)fmin(fmax(seconds * 1e9, 0), 0x1p62);
}

static void put_frames(struct buffer *out, const struct profile *profile, struct names *strings)
{
    AUTO_BUFFER struct buffer part = {0}, line = {0};
    array_each (frame, &profile->frames) {
        uint64_t id = (uint64_t)(frame - profile->frames.items) + 1;
        put_number(&part, FUNCTION_ID, id);
        put_number(&part, FUNCTION_NAME, names_intern(strings, frame_name(frame)));
        put_number(&part, FUNCTION_FILE,
                   names_intern(strings, *frame->file ? frame->file : frame->module));
        put_part(out, PROFILE_FUNCTION, &part);
        put_number(&line, LINE_FUNCTION, id);
        put_number(&line, LINE_NUMBER, frame->line > 0 ? (uint64_t)frame->line : 0);
        put_number(&part, LOCATION_ID, id);
        put_part(&part, LOCATION_LINE, &line);
        put_part(out, PROFILE_LOCATION, &part);
    }
}

static void put_samples(struct buffer *out, const struct weights *weights,
                        const struct thread_shares *shares, bool with_interpreter,
                        struct names *strings)
{
    AUTO_BUFFER struct buffer part = {0}, tag = {0};
    frame_path path = {0};
    array_each (share, &shares->shares) {
        profile_path(&weights->profile, share->stack, with_interpreter, &path);
        array_each (frame, &path)
            put_number(&part, SAMPLE_LOCATION,
                       (uint64_t)(*frame - weights->profile.frames.items) + 1);
        put_number(&part, SAMPLE_VALUE,
                   export_unit(weights) != UNIT_SECONDS
                       ? (uint64_t)fmin(round(share->weight), 0x1p62)
                       : nanoseconds(share->weight));
        if (share->kind) {
            put_number(&tag, TAG_KEY, names_intern(strings, "thread"));
            put_number(&tag, TAG_TEXT,
                       names_intern(strings, shares->kinds.texts.items[share->kind]));
            put_part(&part, SAMPLE_LABEL, &tag);
        }
        put_part(out, PROFILE_SAMPLE, &part);
    }
    array_free(&path);
}

static void gzip(struct buffer *plain, struct buffer *out)
{
    enum { GZIP_WINDOW = 15 + 16, MEMORY_LEVEL = 8 };
    z_stream stream = {.next_in = (Bytef *)plain->data, .avail_in = (uInt)plain->length};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        allocate_fail();
    stream.avail_out = (uInt)deflateBound(&stream, plain->length);
    stream.next_out = (Bytef *)buffer_reserve(out, stream.avail_out);
    deflate(&stream, Z_FINISH);
    buffer_truncate(out, out->length + stream.total_out);
    deflateEnd(&stream);
}

struct error *export_pprof(struct run *run, const struct request *request, struct answer *answer)
{
    struct buffer *out = &answer->file;
    AUTO_WEIGHTS struct weights weights;
    TRY(export_weights(run, request, answer, &weights));
    AUTO_THREAD_SHARES struct thread_shares shares;
    TRY(thread_shares_read(run, &weights, &shares));
    AUTO_BUFFER struct buffer plain = {0}, part = {0};
    struct names strings = {0};
    names_intern(&strings, "");
    const char *name = weights.in_bytes ? "inuse_space" : clock_names[weights.clock];
    const char *unit = weights.clock == CLOCK_WAKEUPS ? "count" : "nanoseconds";
    put_number(&part, TYPE_NAME, names_intern(&strings, name));
    put_number(&part, TYPE_UNIT, names_intern(&strings, weights.in_bytes ? "bytes" : unit));
    put_part(&plain, PROFILE_SAMPLE_TYPE, &part);
    put_samples(&plain, &weights, &shares, request->interpreter, &strings);
    put_frames(&plain, &weights.profile, &strings);
    array_each (text, &strings.texts) {
        buffer_add_text(&part, *text);
        put_part(&plain, PROFILE_STRING, &part);
    }
    put_number(&plain, PROFILE_TIME,
               nanoseconds(json_number_at(run->summary, "started_unix_us") / 1e6));
    put_number(&plain, PROFILE_DURATION, nanoseconds(run->wall_s));
    names_deinit(&strings);
    gzip(&plain, out);
    return NULL;
}
