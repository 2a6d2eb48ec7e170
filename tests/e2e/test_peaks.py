"""Peaks where pages are shared, inherited, mapped twice, or in no process's page tables."""
import os
import pathlib
import re
import subprocess
import uuid

import pytest
from pytest import approx

from harness import MIB, PYTHON, RUNPROF, SANITIZED, TRUTH, WORKLOADS

PEAKS = WORKLOADS / "peaks"
# What the interpreter itself holds, at most.
PYTHON_MIB = 30


def peak_mib(run):
    return run.metrics["peak_memory_bytes"] / MIB


def said(run):
    return " ".join(run.stderr.split())


@pytest.fixture
def shm_path():
    if not os.access("/dev/shm", os.W_OK):
        pytest.skip("/dev/shm cannot be written")
    path = pathlib.Path(f"/dev/shm/runprof-test-{uuid.uuid4().hex}")
    yield path
    path.unlink(missing_ok=True)


def test_fork_followed_by_exec(lab):
    run = lab.record(PEAKS, "fork_exec")
    assert peak_mib(run) == approx(200, rel=0.03) and not run.warnings


def test_subprocess_with_preexec_fn(lab):
    run = lab.record(PYTHON, "-c", """
import subprocess, time
held = b"x" * (150 << 20)
for i in range(30):
    subprocess.run(["sleep", "0.01"], preexec_fn=lambda: time.sleep(i % 10 / 1000))
""")
    assert 150 < peak_mib(run) < 150 + PYTHON_MIB and not run.warnings


@pytest.mark.parametrize("kind", ["memfd", "segment"])
def test_shared_memory_that_workers_fill_in_turn(lab, kind):
    run = lab.record(PEAKS, "slices", kind, 8)
    assert peak_mib(run) == approx(160, rel=0.03) and not run.warnings


def test_anonymous_slices_are_given_a_bound(lab):
    run = lab.record(PEAKS, "slices", "anonymous", 8)
    assert peak_mib(run) < 1.03 * 160 and run.warnings == {"memory-lower-bound"}
    bound = re.search(r"shared memory .* up to (\d+) MiB", said(run))
    assert int(bound[1]) == approx(160, rel=0.03)


@pytest.mark.parametrize("kind", ["memfd", "anonymous"])
def test_shared_memory_that_is_never_filled_is_not_counted(lab, kind):
    run = lab.record(PEAKS, "slices", kind, 0)
    # The command starts as a fork of runprof, which a sanitizer makes larger.
    assert peak_mib(run) < (12 if SANITIZED else 5) and not run.warnings


@pytest.mark.usefixtures("shm_path")
def test_pythons_shared_memory(lab):
    run = lab.record(PYTHON, "-c", """
import os, time
from multiprocessing import shared_memory
block = shared_memory.SharedMemory(create=True, size=160 << 20)
for start in range(0, 160 << 20, 1 << 25):
    if not os.fork():
        block.buf[start:start + (1 << 25):4096] = bytes(1 << 13); os._exit(0)
    os.wait()
time.sleep(0.6); block.close(); block.unlink()
""")
    assert 160 < peak_mib(run) < 160 + PYTHON_MIB
    assert not run.warnings & {"memory-lower-bound", "shared-memory-left"}


def test_forks_too_many_to_scan_keep_what_they_allocated(lab):
    """Each has its 8 MiB before it is first seen, and a scan would have to walk 20 GiB."""
    run = lab.record(PYTHON, "-c", """
import os, time
inherited = bytearray(b"x") * (200 << 20)
(ready, tell), (stay, release) = os.pipe(), os.pipe()
for _ in range(100):
    if not os.fork():
        own = bytearray(b"y") * (8 << 20)
        os.close(release); os.write(tell, b"."); os.read(stay, 1); os._exit(0)
    os.read(ready, 1)
time.sleep(0.6); os.close(release)
for _ in range(100): os.wait()
""")
    # The kernel counts each to within about half a MiB, and each copies as much again.
    assert 900 < peak_mib(run) < 1050 + PYTHON_MIB


def test_our_ring_is_not_the_jobs_shared_memory(lab):
    """The job fills and drops a file in memory, which makes runprof look at what it maps."""
    run = lab.record("--stacks", PYTHON, "-c", """
import os, time
os.system("for i in $(seq 40); do /bin/true; done")
os.write(os.memfd_create("block"), bytes(4 << 20))
time.sleep(0.6)
""")
    assert "memory-lower-bound" not in run.warnings


@pytest.mark.parametrize("pause_ms", [0, 600])
def test_file_mapped_twice(lab, pause_ms):
    lab.write("table", b"x" * (100 * MIB))
    run = lab.record(PEAKS, "twice", "table", pause_ms)
    assert peak_mib(run) == approx(100, rel=0.03)
    assert not (pause_ms and run.warnings)


def test_peak_below_the_largest_process_is_explained(lab):
    table = lab.write("table", b"x" * (40 * MIB))
    stranger = lab.start(PEAKS, "twice", table, 60000)
    stranger.stdout.readline()
    run = lab.record("sh", "-c", f"{PEAKS} twice {table} 500; true")
    assert re.search(r"largest process \S+ MiB with shared libraries and files in full", said(run))
    assert "in full" not in said(lab.record(TRUTH, "cow", 20, 2, 10, 0.5))


def test_memory_left_in_dev_shm(lab, shm_path):
    run = lab.record("sh", "-c", f"exec > {shm_path}; head -c 30M /dev/zero; sleep 0.5")
    assert run.warnings == {"shared-memory-left"}
    assert f"left30MiBin{shm_path}," in "".join(run.stderr.split())
    assert peak_mib(run) < 10


def test_file_that_was_there_before_is_not_the_jobs(lab, shm_path):
    shm_path.write_bytes(bytes(MIB))
    lab.run("sleep", 0.1)
    run = lab.record("sh", "-c", f"exec >> {shm_path}; head -c 30M /dev/zero; sleep 0.5")
    assert not run.warnings


def test_a_strangers_file_is_not_the_jobs(lab, shm_path):
    job = lab.start(RUNPROF, "sh", "-c", f"echo; read go; exec < {shm_path}; cat > /dev/null; "
                    "sleep 0.3", stdin=subprocess.PIPE)
    job.stdout.readline()
    shm_path.write_bytes(bytes(30 * MIB))
    assert "/dev/shm" not in job.communicate("\n")[1].partition("\n")[2]
    assert job.returncode == 0
