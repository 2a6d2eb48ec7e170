"""Generates x86-64 code, describes it as a runtime would, and runs it. The argument is a case.

`outer` calls `inner`, which spins. Neither keeps a frame pointer unless the case says so.
"""
import ctypes
import mmap
import os
import struct
import sys
import time

SPIN = bytes.fromhex("48ffcf 75fb")  # dec rdi; jnz
INNER = bytes.fromhex("55 4883ec20 31ed") + SPIN + bytes.fromhex("4883c420 5d c3")
OUTER = bytes.fromhex("4883ec18 ffd6 4883c418 c3")
FRAMED_INNER = bytes.fromhex("55 4889e5 4883ec20 48ffcf 7402 ebf9 c9 c3")
FRAMED_OUTER = bytes.fromhex("55 4889e5 4883ec10 ffd6 c9 c3")
# It moves the stack pointer by a register, so that only unwinding rules can find its caller.
OPAQUE = bytes.fromhex("b840000000 4829c4 31c9") + SPIN + bytes.fromhex("4801c4 c3")
MAP = f"/tmp/perf-{os.getpid()}.map"
LOAD, MOVE, LINES, CLOSE, RULES = range(5)

memory = mmap.mmap(-1, 8192, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
base = ctypes.addressof(ctypes.c_char.from_buffer(memory))


def put(offset, code):
    memory[offset:offset + len(code)] = code
    return base + offset


outer, inner = put(0, OUTER), put(256, INNER)


def run(target=inner, seconds=0.12):
    call = ctypes.CFUNCTYPE(None, ctypes.c_long, ctypes.c_void_p)(outer)
    end = time.process_time() + seconds
    while time.process_time() < end:
        call(5_000_000, target)


def first(target=inner):
    run(target)


def second(target=inner):
    run(target)


def append(text, mode="a"):
    with open(MAP, mode) as file:
        file.write(text)


def describe(name, mode="a"):
    append(f"{outer:x} {len(OUTER):x} outer\n0x{inner:x} {len(INNER):#x} {name}\n", mode)


def growing():
    describe("one of /home/someone/model.x")
    append(f"{base + 512:x} {len(INNER):x} tw")
    first()
    append("o\n")
    second(put(512, INNER))


def reused():
    describe("one")
    first()
    append(f"{inner:x} {len(INNER):x} two\n")
    second()


def rewritten():
    describe("one")
    first()
    describe("two", "w")
    second()


def stale():
    describe("one")
    os.utime(MAP, (time.time() - 60,) * 2)
    first()
    append(f"{outer:x} {len(OUTER):x} outer\n")
    second()


def foreign():
    describe("one")
    os.chown(MAP, 1, 1)
    first()


def linked():
    describe("one")
    os.rename(MAP, f"{MAP}.real")
    os.symlink(f"{MAP}.real", MAP)
    first()
    os.remove(f"{MAP}.real")


def damaged():
    append("what is this\n\0\0\nffffffffffffffff 10 wraps\n")
    describe("one")
    first()


def huge():
    describe("one")
    os.truncate(MAP, 2 << 30)
    first()


def unnamed():
    put(0, FRAMED_OUTER)
    first(put(256, FRAMED_INNER))


class Dump:
    def __init__(self):
        self.file = open(f"jit-{os.getpid()}.dump", "w+b", buffering=0)
        self.file.write(struct.pack("6I2Q", 0x4a695444, 1, 40, 62, 0, os.getpid(), 0, 0))
        self.marker = mmap.mmap(self.file.fileno(), 40, mmap.MAP_PRIVATE,
                                mmap.PROT_READ | mmap.PROT_EXEC)
        self.load(outer, OUTER, "outer")

    def add(self, kind, body):
        self.file.write(struct.pack("2IQ", kind, 16 + len(body), time.monotonic_ns()) + body)

    def load(self, start, code, name):
        head = struct.pack("2I4Q", 0, 0, start, start, len(code), 0)
        self.add(LOAD, head + name.encode() + b"\0" + code)


def opaque_rules(distance):
    """An .eh_frame for OPAQUE, if it lies that far after the code's start."""
    common = bytes.fromhex("14000000 00000000 01 7a5200 01 78 10 01 1b 0c0708 9001 0000")
    steps = bytes.fromhex("00 48 0e48 4a 0e08 00")
    entry = struct.pack("<IiI", len(common) + 4, -distance - len(common) - 8, len(OPAQUE)) + steps
    return common + struct.pack("I", len(entry)) + entry + bytes(4)


def dumped():
    dump = Dump()
    places = [(0, 3), (7, 4), (12, 5)]
    dump.add(LINES, struct.pack("2Q", inner, len(places)) + b"".join(
        struct.pack("Q2i", inner + 0x40 + offset, line, 0) + b"/src/model.x\0"
        for offset, line in places))
    dump.load(inner, INNER, "one")
    first()
    rules = opaque_rules(24)
    dump.add(RULES, struct.pack("3Q", len(rules), 0, 0) + rules)
    dump.load(put(256, OPAQUE), OPAQUE, "two")
    second()


def moved():
    dump = Dump()
    dump.load(inner, INNER, "one")
    there = put(512, INNER)
    dump.load(there, INNER, "dead")
    dump.add(MOVE, struct.pack("2I5Q", 0, 0, there, inner, there, len(INNER), 0))
    first(there)
    second(inner)


def damaged_dump():
    dump = Dump()
    dump.load(inner, INNER, "one")
    dump.file.write(bytes(64))
    first()


def huge_dump():
    dump = Dump()
    dump.load(inner, INNER, "one")
    dump.file.write(struct.pack("2IQ", LOAD, 1 << 30, 0))
    first()


def elf_object(name, start, code):
    """With the sections .text, .symtab, .strtab and .eh_frame. It loads the last."""
    texts = b"\0.eh_frame\0" + name.encode() + b"\0"
    symbols = bytes(24) + struct.pack("IBBHQQ", 11, 0x12, 0, 1, 0, len(code))
    rules = opaque_rules(1024) if code == OPAQUE else b""
    put(start - base + 1024, rules)
    sections = [(0, 0, 0, 0, 0, 0), (0, 1, start, 0, len(code), 0), (0, 2, 0, 64, 48, 3),
                (0, 3, 0, 112, len(texts), 0), (1, 1, start + 1024, 0, len(rules), 0)]
    header = b"\x7fELF\2\1\1" + bytes(9) + struct.pack(
        "2HI3QI6H", 1, 62, 1, 0, 0, 112 + len(texts), 0, 64, 0, 0, 64, len(sections), 3)
    return header + symbols + texts + b"".join(
        struct.pack("2I4Q2I2Q", label, kind, 0, address, offset, size, link, 0, 0, 0)
        for label, kind, address, offset, size, link in sections)


def make_list(*objects):
    """The second argument is a library that has the list's head."""
    head = (ctypes.c_uint64 * 3).in_dll(ctypes.CDLL(sys.argv[2]), "__jit_debug_descriptor")
    images = [ctypes.create_string_buffer(image) for image in objects]
    entries = [(ctypes.c_uint64 * 4)(0, 0, ctypes.addressof(image), len(image)) for image in images]
    for newer, older in zip(entries, entries[1:]):
        newer[0], older[1] = ctypes.addressof(older), ctypes.addressof(newer)
    head[:] = [1, 0, ctypes.addressof(entries[0])]
    return images, entries


def listed():
    images, _ = kept = make_list(elf_object("one", inner, INNER), elf_object("outer", outer, OUTER))
    first()
    images[0].raw = elf_object("two", put(256, OPAQUE), OPAQUE)
    second()
    os._exit(not kept)


def stripped():
    ctypes.CDLL(sys.argv[2])
    first()


def circular():
    _, entries = kept = make_list(elf_object("one", inner, INNER), elf_object("two", outer, OUTER))
    entries[1][0] = ctypes.addressof(entries[0])
    run(seconds=0.3)
    os._exit(not kept)


print(MAP, flush=True)
globals()[sys.argv[1]]()
