#include "unwind/interpreter.h"
#include "unwind/python/detect.h"
#include "unwind/python/frames.h"
#include "unwind/r/detect.h"
#include "unwind/r/frames.h"

static const struct interpreter_type python = {
    .unsupported_code = "python-unsupported",
    .unread_remark = "[Python frames not read]",
    .may_be_in = python_may_be_in,
    .examine = python_examine,
    .relocate = python_relocate,
    .parse = python_parse,
    .is_evaluator = python_is_evaluator,
};

static const struct interpreter_type r = {
    .unsupported_code = R_UNSUPPORTED,
    .unread_remark = "[R frames not read]",
    .may_be_in = r_may_be_in,
    .examine = r_examine,
    .relocate = r_relocate,
    .parse = r_parse,
    .is_evaluator = r_is_evaluator,
};

const struct interpreter_type *const interpreter_types[RUNTIME_COUNT] = {
    [RUNTIME_PYTHON] = &python,
    [RUNTIME_R] = &r,
};
