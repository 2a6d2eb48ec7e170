/* The frames and stacks of a recording, and rankings of them by any weights. */
#pragma once

#include "proc/activity.h"
#include "proc/base/map.h"
#include "writer/schema.h"

struct stack_node {
    long parent, frame;
};

/* Zeroed, it is empty. Equal texts in its frames are the same pointer. */
struct profile {
    ARRAY(struct frame) frames;
    ARRAY(struct stack_node) stacks;
    ARRAY(const char *) files;
    struct names texts;
};

typedef ARRAY(const struct frame *) frame_path;

/* A row_visitor for the tables of frames, stacks, files and source lines. */
void profile_add(void *profile, enum table_id table, const union cell *row);
void profile_deinit(struct profile *profile);

/* Adds a stack of one marker, and returns it. */
long profile_add_marker(struct profile *profile, const char *remark);
long profile_add_gap(struct profile *profile, enum stack_gap gap);

/* A stack's innermost frame, or NULL. */
static inline const struct frame *profile_frame(const struct profile *profile, long stack)
{
    long frame = profile->stacks.items[stack].frame;
    return frame == NO_ROW ? NULL : &profile->frames.items[frame];
}

/* Replaces `out` by a stack's frames, innermost first. Where the stack has Python frames, those of
 * the interpreter itself are left out unless asked for. */
void profile_path(const struct profile *profile, long stack, bool with_interpreter,
                  frame_path *out);
/* "python", "r", "native", or "none" for a marker. */
const char *frame_language(const struct frame *frame);
/* Whether it is called MODULE+OFFSET, for lack of a name. */
bool frame_is_unnamed(const struct frame *frame);
/* Whether it may be one of the outermost frames that every program or thread begins with. */
bool frame_is_runtime_start(const struct frame *frame);

enum ranking_key { RANK_FUNCTION, RANK_LINE, RANK_MODULE };

struct ranking_rules {
    enum ranking_key key;
    bool with_interpreter;
    bool inlined_own_time; /* otherwise their time is the own time of the function they are in */
    bool python_only;      /* native code's time is the own time of the Python that called it */
};

/* The position in a path of the frame whose own time it is. The path must not be empty. */
size_t path_owner(const frame_path *path, const struct ranking_rules *rules);

/* Equal for frames that count as the same thing. */
uint64_t frame_key(const struct frame *frame, enum ranking_key key);

struct rank {
    const struct frame *frame; /* one of those counted */
    double self_s, total_s;
    /* The Python line that most of a native frame's own time came from, or NULL. */
    const struct frame *python_caller;
    double python_caller_s;
    size_t counted_stack; /* plus one; so that recursion counts once */
};
typedef ARRAY(struct rank) ranking;

/* `seconds` is indexed by stack. The result is sorted by own time, then by total time. */
void profile_rank(const struct profile *profile, const number_array *seconds,
                  const struct ranking_rules *rules, ranking *out);
