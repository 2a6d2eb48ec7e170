/* How frames are named and told apart for a reader. */
#pragma once

#include "writer/reduce/profile.h"

/* "function (file:line)", allocated. */
char *frame_caption(const struct frame *frame);
/* Equal for frames of the same function, module and kind, even from different runs. */
uint64_t frame_name_key(const struct frame *frame);
/* Takes off the outermost frames that every program or thread begins with. */
void path_drop_runtime_start(frame_path *path);
