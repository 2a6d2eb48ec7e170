#!/usr/bin/python3
"""Prints layouts.c from the headers of each interpreter given, oldest first.

    unwind/python/generate_layouts.py python3.8 python3.9 ... >unwind/python/layouts.c
"""
import os
import subprocess
import sys
import tempfile

# For each field: from which minor version each C expression gives it. Before 3.13 that is
# "TYPE, member"; from then on, a member of _Py_DebugOffsets.
FIELDS: dict[str, dict[int, str]] = {
    "RUNTIME_INTERPRETERS": {8: "_PyRuntimeState, interpreters.head",
                             13: "runtime_state.interpreters_head"},
    "INTERPRETER_NEXT": {8: "PyInterpreterState, next", 13: "interpreter_state.next"},
    "INTERPRETER_THREADS": {8: "PyInterpreterState, tstate_head",
                            11: "PyInterpreterState, threads.head",
                            13: "interpreter_state.threads_head"},
    "INTERPRETER_GC": {8: "_PyRuntimeState, gc", 9: "PyInterpreterState, gc",
                       13: "interpreter_state.gc"},
    "GC_COLLECTING": {8: "struct _gc_runtime_state, collecting", 13: "gc.collecting"},
    "THREAD_INTERPRETER": {8: "PyThreadState, interp", 13: "thread_state.interp"},
    "THREAD_NEXT": {8: "PyThreadState, next", 13: "thread_state.next"},
    "THREAD_FRAME": {8: "PyThreadState, frame", 11: "PyThreadState, cframe",
                     13: "thread_state.current_frame"},
    "THREAD_ID": {8: "PyThreadState, thread_id", 13: "thread_state.thread_id"},
    "THREAD_NATIVE_ID": {11: "PyThreadState, native_thread_id",
                         13: "thread_state.native_thread_id"},
    "CFRAME_FRAME": {11: "_PyCFrame, current_frame", 13: ""},
    "CFRAME_PREVIOUS": {11: "_PyCFrame, previous", 13: ""},
    "FRAME_PREVIOUS": {8: "PyFrameObject, f_back", 11: "_PyInterpreterFrame, previous",
                       13: "interpreter_frame.previous"},
    "FRAME_CODE": {8: "PyFrameObject, f_code", 11: "_PyInterpreterFrame, f_code",
                   13: "interpreter_frame.executable"},
    "FRAME_INSTRUCTION": {8: "PyFrameObject, f_lasti", 11: "_PyInterpreterFrame, prev_instr",
                          13: "interpreter_frame.instr_ptr"},
    "FRAME_ENTRY": {11: "_PyInterpreterFrame, is_entry", 12: "_PyInterpreterFrame, owner",
                    13: "interpreter_frame.owner"},
    "FRAME_COPY": {14: "interpreter_frame.tlbc_index"},
    "CODE_NAME": {8: "PyCodeObject, co_name", 13: "code_object.name"},
    "CODE_QUALIFIED_NAME": {11: "PyCodeObject, co_qualname", 13: "code_object.qualname"},
    "CODE_FILE": {8: "PyCodeObject, co_filename", 13: "code_object.filename"},
    "CODE_FIRST_LINE": {8: "PyCodeObject, co_firstlineno", 13: "code_object.firstlineno"},
    "CODE_LINES": {8: "PyCodeObject, co_lnotab", 10: "PyCodeObject, co_linetable",
                   13: "code_object.linetable"},
    "CODE_INSTRUCTIONS": {11: "PyCodeObject, co_code_adaptive",
                          13: "code_object.co_code_adaptive"},
    "CODE_COPIES": {14: "code_object.co_tlbc"},
    "OBJECT_TYPE": {8: "PyObject, ob_type", 13: "pyobject.ob_type"},
    "BYTES_LENGTH": {8: "PyVarObject, ob_size", 13: "bytes_object.ob_size"},
    "BYTES_DATA": {8: "PyBytesObject, ob_sval", 13: "bytes_object.ob_sval"},
    "TEXT_LENGTH": {8: "PyASCIIObject, length", 13: "unicode_object.length"},
    "TEXT_STATE": {8: "PyASCIIObject, state", 13: "unicode_object.state"},
    "TEXT_DATA": {8: "struct { PyASCIIObject head; char data; }, data",
                  13: "unicode_object.asciiobject_size"},
}
HEADERS: dict[int, list[str]] = {
    8: ["frameobject.h", "internal/pycore_pystate.h"],
    9: ["frameobject.h", "internal/pycore_runtime.h", "internal/pycore_interp.h"],
    11: ["internal/pycore_runtime.h", "internal/pycore_interp.h", "internal/pycore_frame.h"],
}


def source(minor: int) -> str:
    """A C program that prints the version's initialisers."""
    lines = ["#define Py_BUILD_CORE", "#include <Python.h>", "#include <stddef.h>"]
    lines += [f"#include <{name}>" for name in HEADERS[max(v for v in HEADERS if v <= minor)]]
    lines.append("int main(void) {")
    for field, places in FIELDS.items():
        place = places.get(max((v for v in places if v <= minor), default=0))
        if place:
            whole = place if minor < 13 else f"_Py_DebugOffsets, {place}"
            lines.append(f'printf("[PYTHON_{field}] = %zu, ", offsetof({whole}));')
    return "\n".join([*lines, "}"])


def layout(interpreter: str) -> str:
    question = "import sys, sysconfig; print(sys.version_info[1], sysconfig.get_path('include'))"
    answer = subprocess.check_output([interpreter, "-c", question], text=True)
    minor, include = answer.strip().split(" ", 1)
    with tempfile.TemporaryDirectory() as folder:
        program = os.path.join(folder, "offsets")
        subprocess.run(["cc", "-w", "-I", include, "-o", program, "-x", "c", "-"],
                       input=source(int(minor)), text=True, check=True)
        return f"{{{minor}, {{{subprocess.check_output([program], text=True).rstrip(', ')}}}}},"


def main() -> None:
    text = "\n".join([
        "/* Made by generate_layouts.py, for x86-64. */", '#include "unwind/python/layout.h"', "",
        "const struct python_layout python_layouts[] = {", *map(layout, sys.argv[1:]), "{0},};\n"])
    subprocess.run(["clang-format", f"--assume-filename={os.path.dirname(__file__)}/layouts.c"],
                   input=text, text=True, check=True)


if __name__ == "__main__":
    main()
