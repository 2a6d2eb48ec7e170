/* Text in Markdown, such that neither its syntax nor a bug tracker makes anything else of it. */
#pragma once

#include "proc/base/buffer.h"

/* What a tracker would take for a person, a bug, a link or an emoji is set as code. */
void markdown_add_text(struct buffer *out, const char *text);
/* The same for text that begins a line, where it could also begin a list. */
void markdown_add_paragraph(struct buffer *out, const char *text);
/* The same for our own sentences, in which source text stands between backticks. */
void markdown_add_quoting(struct buffer *out, const char *text);
