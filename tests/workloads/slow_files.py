"""Mounts a FUSE file system on a folder, and runs a command. Its server answers one kind of request
late, as a distant one would: the first, or every one. Needs root, and a mount namespace of its own.

    slow_files.py FOLDER [every-]lookup|read|fsync|flush SECONDS COMMAND...
"""
import ctypes
import errno
import os
import struct
import subprocess
import sys
import threading
import time

LOOKUP, FORGET, GETATTR, OPEN, READ, RELEASE, FSYNC, FLUSH, INIT = 1, 2, 3, 14, 15, 18, 20, 25, 26
INTERRUPT, BATCH_FORGET = 36, 42
folder, kind, delay_s, *command = sys.argv[1:]


def attributes(node):
    mode = 0o40755 if node == 1 else 0o100644
    return struct.pack("6Q10I", node, 4096, 8, 0, 0, 0, 0, 0, 0, mode, 1, 0, 0, 0, 4096, 0)


def answer(operation, node):
    return {INIT: struct.pack("4I2HI", 7, 22, 0, 0, 0, 0, 4096),
            LOOKUP: struct.pack("4Q2I", 2, 0, 99, 99, 0, 0) + attributes(2),
            GETATTR: struct.pack("Q2I", 99, 0, 0) + attributes(node),
            OPEN: bytes(16), READ: bytes(4096), RELEASE: b"", FSYNC: b"", FLUSH: b""}.get(operation)


def serve():
    name = kind.rpartition("-")[2]
    slow = {"lookup": LOOKUP, "read": READ, "fsync": FSYNC, "flush": FLUSH}[name]
    while True:
        _, operation, request, node = struct.unpack_from("2I2Q", os.read(device, 1 << 17))
        if operation in (FORGET, INTERRUPT, BATCH_FORGET):
            continue
        if operation == slow:
            time.sleep(float(delay_s))
            slow = slow if kind.startswith("every-") else None
        body = answer(operation, node)
        error, body = (-errno.ENOSYS, b"") if body is None else (0, body)
        os.write(device, struct.pack("IiQ", 16 + len(body), error, request) + body)


device = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={device},rootmode=40000,user_id=0,group_id=0"
if ctypes.CDLL(None).mount(b"slow", folder.encode(), b"fuse", 0, options.encode()) != 0:
    sys.exit("cannot mount")
threading.Thread(target=serve, daemon=True).start()
sys.exit(subprocess.call(command))
