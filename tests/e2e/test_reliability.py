"""Kills, floods, limits, and what earlier releases stored."""
import json
import os
import pathlib
import random
import resource
import shutil
import subprocess
import time

import h5py
import pytest
from pytest import approx

from harness import (ANALYZE, BUILD, GENERATE, MIB, PYTHON, ROOT, RUNPROF, SANITIZED, TIMEOUT_S,
                     TRUTH, WORKLOADS, by, codes, wait_until)

SMALL = {} if SANITIZED else {
    "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (256 * MIB,) * 2)}


def queued_s(pid):
    """How long a process's threads have waited for a core, which is the machine's doing."""
    return sum(int(path.read_text().split()[1]) / 1e9
               for path in pathlib.Path(f"/proc/{pid}/task").glob("*/schedstat"))


def test_two_hundred_kills(lab):
    chance, expected = random.Random(3), {}
    for batch in range(8):
        running = []
        for number in range(25 * batch, 25 * batch + 25):
            process = lab.start(RUNPROF, "-n", number, *["--marks"] * (number % 2), "sh", "-c",
                                "echo; read line; echo alive", stdin=subprocess.PIPE)
            process.stdout.readline()
            running.append((chance.uniform(0, 2), time.monotonic(), str(number), process))
        for delay_s, began_s, name, process in sorted(running, key=lambda item: sum(item[:2])):
            time.sleep(max(0, began_s + delay_s - time.monotonic()))
            expected[name] = time.monotonic() - began_s - queued_s(process.pid)
            process.kill()
        for *_, process in running:
            assert process.communicate("\n", timeout=TIMEOUT_S)[0] == "alive\n"
    assert len(lab.rows("recover")) == 200
    for row in lab.rows("list"):
        assert not row["complete"] and (row["wall_s"] or 0) >= expected[row["name"]] - 1


@pytest.mark.skipif(SANITIZED, reason="a sanitizer keeps freed memory")
def test_memory_and_descriptors_stay_flat(lab):
    # Debug information is loaded when a sample first needs it, so the warm-up is sampled in every
    # module that a storm runs: the dynamic loader, the C library, the vDSO and the workload.
    warm_up = f"{WORKLOADS}/hazards loads_allocates_and_forks; {TRUTH} duty 100 100 0.3"
    process = lab.start(RUNPROF, "--stacks", "-i", "2ms", "sh", "-c",
                        f"({warm_up}) >/dev/null; while read line; do {TRUTH} storm 2000 0; done",
                        stdin=subprocess.PIPE)
    own = pathlib.Path(f"/proc/{process.pid}")

    def kib_after_storms(count):
        for _ in range(count):
            print(file=process.stdin, flush=True)
            process.stdout.readline()
        return int((own / "status").read_text().split("RssAnon:")[1].split()[0])

    def descriptors():
        return len(os.listdir(own / "fd"))

    kib = [kib_after_storms(3)]
    time.sleep(0.5)
    at_rest = descriptors()
    kib += [kib_after_storms(1) for _ in range(7)]
    # A leak grows with every storm. A backlog on a crowded machine grows a buffer once.
    steps = sorted(after - before for before, after in zip(kib, kib[1:]))
    assert sum(steps[:-1]) < 250 and steps[-1] < 1024 and at_rest < 100, kib
    wait_until(lambda: descriptors() <= at_rest)


def test_reports_stream_and_keep_every_peak(lab):
    lab.run(GENERATE, "run", "long.h5", 260000, 50000, 0)
    for command in ("report", "memory", "idle", "procs", "capacity"):
        lab.analyze(command, "long.h5", **SMALL)
    assert by("role", lab.rows("procs", "long.h5"))["job"]["count"] == 49999
    page = lab.analyze("html", "long.h5")
    steps, _ = json.JSONDecoder().raw_decode(page, page.index('"memory":[') + len('"memory":'))
    memory = [step[1] if isinstance(step, list) else step for step in steps]  # [count, value]
    assert len(page) < 1.5e6
    assert {round(value / MIB - 40.5) for value in memory} >= {100, 101, 102}


def test_claimed_sizes_are_refused(lab):
    shutil.copy(lab.record("true").path, lab.folder / "vast.h5")
    with h5py.File(lab.folder / "vast.h5") as ours, h5py.File(lab.folder / "copy.h5", "w") as file:
        file.attrs.update(ours.attrs)
        for name in ours:
            if isinstance(ours[name], h5py.Dataset):
                file.create_dataset(name, (10 ** 13,), "f8", chunks=(1024,))
    assert "claims" in lab.refusal(ANALYZE, "report", "copy.h5", **SMALL)
    journal = lab.write("journal", b"RUNPROF JOURNAL\n\1\0\0\0" + b"\xff" * 99)
    assert "journal" in lab.refusal(ANALYZE, "report", journal, **SMALL)
    with open(lab.folder / "huge.csv", "wb") as file:
        file.truncate(1 << 32)
    assert "huge.csv" in lab.refusal(ANALYZE, "import", "huge.csv", **SMALL)


def test_endless_line_and_long_command(lab):
    run = lab.record("--marks", "sh", "-c", "head -c 400M /dev/zero | tr '\\0' x", "y" * 100000,
                     stdout=subprocess.DEVNULL, **SMALL)
    assert "marks-dropped" in run.warnings
    assert len(by("role", lab.rows("procs", "--by", "pid"))["sh -c"]["command"]) <= 4096


def test_more_threads_than_descriptors(lab):
    few = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (300, 300))}
    process = lab.start(RUNPROF, "--stacks", PYTHON, "-c", """
import threading
threading.stack_size(65536)
event = threading.Event()
for _ in range(600): threading.Thread(target=event.wait).start()
print(flush=True); input(); event.set()
""", stdin=subprocess.PIPE, **few)
    process.stdout.readline()
    wait_until(lambda: lab.ask("report")["metrics"]["peak_threads"] == 601)
    process.communicate("\n")
    # So many threads may use up the budget for waits, and hold up a crowded machine, whatever the
    # number of descriptors.
    assert process.returncode == 0
    assert codes(lab.ask("report")) <= {"waits-sparse", "sampling-gap"}


def test_recordings_and_the_ring_are_private(lab):
    process = lab.start(RUNPROF, "--stacks", "--marks", "sh", "-c",
                        "echo $RUNPROF_MARKS $RUNPROF_RING; read line",
                        stdin=subprocess.PIPE, umask=0)
    marks, ring, *_ = process.stdout.readline().split()
    paths = [marks, ring, lab.store, *lab.store.iterdir()]
    assert [os.stat(path).st_mode & 0o077 for path in paths] == [0] * 4
    process.communicate("\n")
    lab.analyze("bless", "last", umask=0)
    assert not any(path.stat().st_mode & 0o077 for path in lab.store.rglob("*"))


@pytest.mark.parametrize("target", sorted(os.listdir(ROOT / "tests/fuzz/corpus")))
def test_fuzz_corpus(lab, target):
    files = list((ROOT / "tests/fuzz/corpus" / target).iterdir())
    result = lab.run(BUILD / "support/replay", *files, env={"FUZZ_TARGET": target})
    assert int(result.stdout) == len(files) > 0


def test_format_1_opens_whole(lab):
    """tests/format1 is a store as version 0.1.0 left it. Never make it again."""
    shutil.copytree(ROOT / "tests/format1", lab.store)
    summary = lab.ask("report", "finished")
    assert summary["metrics"]["cells"] == 12 and not summary["warnings"]
    assert lab.rows("memory", "finished")[0]["pss_bytes"] / MIB == approx(37, abs=4)
    assert [row["kind"] for row in lab.rows("idle", "finished")][:2] == ["startup", "idle"]
    assert lab.rows("hot", "finished")[0]["function"] == "work"
    assert lab.rows("hot", "finished", "--clock", "wait")[0]["reason"] == "sleep"
    assert lab.rows("spans", "finished")[0]["total_s"] == 0.25
    assert lab.rows("procs", "finished", "--by", "thread")[0]["role"] == "python3"
    assert {row["verdict"] for row in lab.rows("check", "finished")} == {"pass"}
    assert codes(lab.ask("report", "killed")) & {"incomplete", "running"}
    assert lab.rows("hot", "killed")[0]["function"] == "work"
