/* Whole-file helpers. Every descriptor that the project opens is close-on-exec. */
#pragma once

#include <stdbool.h>

#include "proc/base/buffer.h"
#include "proc/base/error.h"

/* Replaces the buffer's contents. A file longer than `limit` is an error. */
MUST_CHECK struct error *file_read(const char *path, size_t limit, struct buffer *out);
/* The first line of a small file, trimmed and allocated; NULL if it cannot be read. */
char *file_first_line(const char *directory, const char *name);
/* Writes every byte, or returns false with errno set. */
bool file_write_all(int descriptor, const void *bytes, size_t length);
/* Closes a file that was written, and sets the descriptor to -1. A network file system may report
 * a full disk or quota no sooner than this. Returns false with errno set. */
MUST_CHECK bool file_close(int *descriptor);
/* The same check for a descriptor that stays open, such as standard output. */
MUST_CHECK bool file_check_written(int descriptor);
/* Replaces a file's contents. */
MUST_CHECK struct error *file_write(const char *path, const struct buffer *bytes);
/* Like mkdir -p. New directories are private to the user. */
MUST_CHECK struct error *file_make_directories(const char *path);
bool file_exists(const char *path);
/* Whether it names a device, a pipe or an open descriptor, which writers may well share. */
bool file_is_stream(const char *path);
/* The allocated directory part of a path. */
NEVER_NULL char *file_directory(const char *path);

void descriptor_close(int *descriptor);
#define AUTO_CLOSE __attribute__((cleanup(descriptor_close)))
