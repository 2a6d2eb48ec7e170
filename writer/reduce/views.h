/* A profile, simplified for a reader. A view keeps the numbers of the stacks, so the same weights
 * serve. It borrows the texts of the profile, which must outlast it. */
#pragma once

#include "writer/reduce/profile.h"

/* Code with no name, and the depths of a template library, are called "inside CALLER". Python's
 * machinery of importing is one frame. */
struct profile view_folded(const struct profile *profile);
/* Only the user's own frames. A stack with none of them is one marker. */
struct profile view_own(const struct profile *profile);

/* Whether the frame belongs to Python's machinery of importing. */
bool frame_is_import(const struct frame *frame);
/* What a reader calls a library's function: with no template arguments, or by its module if it has
 * no name. Allocated. */
char *frame_plain_name(const struct frame *frame);
