"""Folders that stand in for a cluster node's interfaces, fabric, NFS and Lustre."""
import ctypes
import json
import os
import pathlib
import select
import struct
import subprocess
import time

from harness import RUNPROF, TIMEOUT_S, Run, shim, wait_until

ETHERNET, INFINIBAND = 1, 32
LUSTRE_PLACES = {"proc": "/proc/fs/lustre/llite", "sys": "/sys/fs/lustre/llite",
                 "debug": "/sys/kernel/debug/lustre/llite"}
IN_CLOSE_NOWRITE = 0x10


def await_reads(paths, start):
    """Calls `start`, and returns its result once each file has been read."""
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_CLOEXEC), "rb", buffering=0) as events:
        unread = {libc.inotify_add_watch(events.fileno(), bytes(path), IN_CLOSE_NOWRITE)
                  for path in paths}
        result = start()
        while unread:
            assert select.select([events], [], [], TIMEOUT_S / 2)[0], "a file was never read"
            unread -= {event[0] for event in struct.iter_unpack("iIII", events.read(4096))}
    return result


def sources_sleep(pid):
    stats = [path.read_text() for path in pathlib.Path(f"/proc/{pid}/task").glob("*/stat")]
    return all("(runprof-source) S" in stat for stat in stats if "(runprof-source)" in stat)


class Node:
    def __init__(self, lab):
        self.lab, self.folder = lab, lab.folder / "node"
        self.interfaces, self.mounts, self.counters = {}, {}, set()
        self.interface("lo", 0, 0, kind=772)

    def write(self, name, text):
        """In place and at once, for a reader that keeps it open."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o644)
        os.write(descriptor, text.encode().ljust(os.fstat(descriptor).st_size, b"\n"))
        os.close(descriptor)
        return path

    def interface(self, name, received, sent, *entries, kind=ETHERNET):
        """`entries` are those of its folder in /sys, such as "device"."""
        if name not in self.interfaces:
            self.write(f"class/net/{name}/type", f"{kind}\n")
        for entry in entries:
            (self.folder / "class/net" / name / entry).mkdir(parents=True)
        self.interfaces[name] = f"{name:>6}:{received:8} 9 0 0 0 0 0 0 {sent:8} 9 0 0 0 0 0 0\n"
        self.write("dev", "Inter-|   Receive   |  Transmit\n face |bytes packets|bytes packets\n"
                   + "".join(self.interfaces.values()))

    def port(self, card, received, sent, state="4: ACTIVE", files="counters/port_{}_data",
             ways=("rcv", "xmit")):
        self.write(f"class/infiniband/{card}/ports/1/state", f"{state}\n")
        for way, count in zip(ways, (received, sent)):
            path = self.write(f"class/infiniband/{card}/ports/1/{files.format(way)}", f"{count}\n")
        if "ACTIVE" in state:
            self.counters.add(path)

    def slingshot(self, card, received, sent):
        for way, count in (("rx", received), ("tx", sent)):
            path = self.write(f"class/cxi/{card}/device/telemetry/hni_sts_{way}_ok_octets",
                              f"{count}@1767225600.250000000\n")
        self.counters.add(path)

    def nfs(self, point, device, read=0, written=0, requests=0, each_ms=2, age_s=5000):
        point = point.replace(" ", "\\040")
        self.mounts[point] = (
            f"60 1 0:{device} / {point} rw shared:4 - nfs4 server:/{device} rw,vers=4.2\n",
            f"device server:/{device} mounted on {point} with fstype nfs4 statvers=1.1\n"
            f"\topts:\trw,vers=4.2\n\tage:\t{age_s}\n\tevents:\t{'7 ' * 27}\n"
            f"\tbytes:\t{3 * read} {2 * written} 0 0 {read} {written} 1 1 \n"
            "\tRPC iostats version: 1.1  p/v: 100003/4 (nfs)\n"
            "\txprt:\ttcp 0 1 2 0 0 99 99 0 99 0 2 0 0\n\tper-op statistics\n"
            f"\t        READ: {requests} {requests} 0 9 9 1 1 {requests * each_ms} 0\n"
            f"\t    SEQUENCE: {requests} {requests} 0 9 9 1 1 {requests} 0\n"
            + "\t      UNUSED: 0 0 0 0 0 0 0 0 0\n" * 68 + "\n")
        (self.folder / "nfsfs").mkdir(exist_ok=True)
        info, stats = map("".join, zip(*self.mounts.values()))
        self.write("mountinfo", "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n" + info)
        self.counters.add(self.write(
            "mountstats", "device /dev/sda1 mounted on / with fstype ext4\n" + stats))

    def lustre(self, place, name, read=0, written=0, opens=0):
        """In /proc as releases up to 2.10 write it, and elsewhere as later ones do."""
        squares, calls = ("", "[regs]") if place == "proc" else (" 77", "[usecs] 1 9 500 7000")
        lines = ["snapshot_time             1767225600.250000000 secs.nsecs",
                 read and f"read_bytes                4 samples [bytes] 1 9 {read}{squares}",
                 written and f"write_bytes               4 samples [bytes] 1 9 {written}{squares}",
                 read and f"osc_read                  4 samples [bytes] 1 9 {read}",
                 opens and f"open                      {opens} samples {calls}",
                 opens and f"inode_permission          {opens} samples {calls}"]
        mount = f"{name}-ffff9a5c3e7d1000"
        (self.folder / "llite-sys" / mount).mkdir(parents=True, exist_ok=True)
        self.counters.add(self.write(f"llite-{place}/{mount}/stats",
                                     "".join(f"{line}\n" for line in lines if line)))

    def environment(self, denied="", **rules):
        places = {"/sys/class": "class", "/sys/class/net": "class/net", "[0-9]*/net/dev": "dev",
                  "/proc/fs/nfsfs": "nfsfs", "self/mountstats": "mountstats",
                  "self/mountinfo": "mountinfo",
                  **{path: f"llite-{place}" for place, path in LUSTRE_PLACES.items()}}
        # Without sockstat, a container that the tests run in cannot pass for the job's own.
        return shim(replace="|".join(f"{path}={self.folder / name}"
                                     for path, name in places.items()),
                    denied=f"self/net/sockstat|{denied}", **rules)

    def record(self, during, *options, env=None, **rules):
        """Calls `during` after the first readings, in a run so long that those are its start."""
        summary, start_s = self.lab.folder / "summary.json", time.monotonic()
        process = await_reads([*self.counters, self.folder / "dev"], lambda: self.lab.start(
            RUNPROF, "--json", summary, *options, "cat", stdin=subprocess.PIPE,
            env={**self.environment(**rules), **(env or {})}))
        wait_until(lambda: sources_sleep(process.pid))
        ready_s = time.monotonic()
        during()
        time.sleep(max(0.1, ready_s + 21 * (ready_s - start_s) - time.monotonic()))
        stdout, stderr = process.communicate("", timeout=TIMEOUT_S)
        assert process.returncode == 0, stderr
        return Run(json.loads(summary.read_text()),
                   subprocess.CompletedProcess([], 0, stdout, stderr))
