/* Reads Python's ordinary objects: their types and attributes, and the locals of frames. CPython
 * does not publish where most of these lie, so a wrong offset must lead to nothing rather than to
 * something else. It may run in the signal handler, and each function gives 0 for what it cannot
 * read. */
#pragma once

#include "unwind/python/reader.h"

/* Offsets are known up to this version. */
enum { PYTHON_NEWEST_OBJECTS = 15 };

uint64_t python_word(struct python_reader *reader, uint64_t address);
/* The word at an offset in the object, as counted in a build with the GIL. */
uint64_t python_member(struct python_reader *reader, uint64_t object, size_t offset);
uint64_t python_type(struct python_reader *reader, uint64_t object);
/* `name` is as C code knows the type, such as "_asyncio.Task". */
bool python_type_is_named(struct python_reader *reader, uint64_t type, const char *name);
/* The type itself, or the one of that name that it derives from. */
uint64_t python_base_named(struct python_reader *reader, uint64_t type, const char *name);
uint64_t python_base(struct python_reader *reader, uint64_t type);
/* Of an instance, in bytes. */
uint64_t python_instance_size(struct python_reader *reader, uint64_t type);
/* `wanted` is short, and ASCII. */
bool python_text_equals(struct python_reader *reader, uint64_t object, const char *wanted);

/* The address of a frame's first local; the others follow it. Parameters come first. */
uint64_t python_locals(const struct python_reader *reader, uint64_t frame);
/* The object that a local, or a place on a frame's stack, refers to. */
uint64_t python_reference(struct python_reader *reader, uint64_t address);
uint64_t python_local(struct python_reader *reader, uint64_t frame, size_t index);
uint64_t python_globals(struct python_reader *reader, uint64_t frame);

uint64_t python_dict_item(struct python_reader *reader, uint64_t dict, const char *key);
/* Of an instance of a class that was written in Python, without __slots__. */
uint64_t python_attribute(struct python_reader *reader, uint64_t object, const char *name);
