/* Where one CPython keeps what a stack is made of. The sampler works it out, and hands it to the
 * agent through the ring, so no reader may trust it. */
#pragma once

#include <stdint.h>

/* Byte offsets. generate_layouts.py gives each one's name in CPython. */
enum python_field {
    PYTHON_RUNTIME_INTERPRETERS,
    PYTHON_INTERPRETER_NEXT,
    PYTHON_INTERPRETER_THREADS,
    PYTHON_INTERPRETER_GC, /* in the runtime for 3.8; 0 if unknown */
    PYTHON_GC_COLLECTING,
    PYTHON_THREAD_INTERPRETER,
    PYTHON_THREAD_NEXT,
    PYTHON_THREAD_FRAME,
    PYTHON_THREAD_ID,
    PYTHON_THREAD_NATIVE_ID,
    PYTHON_CFRAME_FRAME,
    PYTHON_CFRAME_PREVIOUS,
    PYTHON_FRAME_PREVIOUS,
    PYTHON_FRAME_CODE,
    PYTHON_FRAME_INSTRUCTION,
    PYTHON_FRAME_ENTRY,
    PYTHON_FRAME_COPY, /* which copy of its code's instructions it runs; 0 if there are none */
    PYTHON_CODE_NAME,
    PYTHON_CODE_QUALIFIED_NAME, /* 0 before 3.11 */
    PYTHON_CODE_FILE,
    PYTHON_CODE_FIRST_LINE,
    PYTHON_CODE_LINES,
    PYTHON_CODE_INSTRUCTIONS,
    PYTHON_CODE_COPIES,
    PYTHON_OBJECT_TYPE,
    PYTHON_BYTES_LENGTH,
    PYTHON_BYTES_DATA,
    PYTHON_TEXT_LENGTH,
    PYTHON_TEXT_STATE,
    PYTHON_TEXT_DATA,
    PYTHON_FIELD_COUNT,
};

struct python_layout {
    uint32_t minor; /* of Python 3 */
    uint32_t at[PYTHON_FIELD_COUNT];
    uint32_t is_free_threaded;
};

/* How much longer every object's header is than in a build with the GIL. */
static inline uint32_t python_extra_header_bytes(const struct python_layout *layout)
{
    return layout->is_free_threaded ? 16 : 0;
}

/* From this version on, a table holds each offset's place in _Py_DebugOffsets, not the offset. */
enum { PYTHON_FIRST_SELF_DESCRIBING = 13 };

/* Oldest first, and then a zeroed one. */
extern const struct python_layout python_layouts[];

/* An interpreter in one process. */
struct python {
    uint64_t runtime; /* 0: there is none */
    uint64_t code_type, text_type, bytes_type, evaluator;
    struct python_layout layout;
};
