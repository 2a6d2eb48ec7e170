"""What a real cgroup counts beside the job's own memory, in each version."""
import pytest
from pytest import approx

from guest import MOUNT
from harness import MIB

PEAK = "peak_cgroup_memory_bytes"
TASK = "step_batch/user/task_0"
# It lives on for a few samples after the file is written.
JOB = """
import sys, time
held = b"x" * (int(sys.argv[1]) << 20)
with open(sys.argv[3], "wb", buffering=0) as file:
    for _ in range(int(sys.argv[2])):
        file.write(memoryview(held)[:1 << 20])
time.sleep(0.7)
"""


@pytest.fixture(scope="module", ids=lambda value: f"{value[0]}-v{value[1]}", params=[
    ("6.1", 2),
    pytest.param(("5.10", 1), marks=pytest.mark.long),
    pytest.param(("6.1", 1), marks=pytest.mark.long),
    pytest.param(("5.10", 2), marks=pytest.mark.long)])
def guest(request, boot):
    linux, version = request.param
    guest = boot("amd64", linux, DISK="1G", MEMORY=1280)
    guest.version, guest.has_mark = version, (linux, version) != ("5.10", 2)
    guest.lab.write("job.py", JOB)
    # Code that is read here is charged to the root.
    guest.run(f"set -e\n{MOUNT[version]}\npython3 -S -c pass\nrunprof -r /tmp/first.h5 true")
    yield guest
    guest.lab.close()


def enter(guest, limit_mib, below=TASK):
    """A script that enters a new cgroup, by default in Slurm's layout."""
    limit = {1: "memory.limit_in_bytes", 2: "memory.max"}[guest.version]
    delegate = ('for above in $(find $JOB -type d ! -path "$OWN"); do '
                "echo +memory >$above/cgroup.subtree_control; done")
    return "\n".join([
        f"rm -f /run/disk/out /tmp/out; JOB=/sys/fs/cgroup/job_{guest.scripts}; OWN=$JOB/{below}",
        f"mkdir -p $OWN; echo {limit_mib * MIB} >$JOB/{limit}",
        delegate if guest.version == 2 else "", "echo $BASHPID >$OWN/cgroup.procs"])


def hold_and_write(guest, held_mib, written_mib, path, before):
    run = guest.record("python3", "-S", "job.py", held_mib, written_mib, path, before=before)
    print(run.stderr)
    return run, run.summary["cgroup"], " ".join(run.stderr.split())


def test_job_holds_200_mib_and_writes_500(guest):
    run, figures, text = hold_and_write(guest, 200, 500, "/run/disk/out", enter(guest, 1024))
    assert run.metrics["peak_memory_bytes"] / MIB == approx(205, rel=0.025)
    assert 700 < run.metrics[PEAK] / MIB < 740
    assert figures["highest_sample"]["cache_bytes"] / MIB == approx(500, rel=0.03)
    assert 200 < figures["unreclaimable_bytes"] / MIB < 218
    assert figures["peak_source"] == ("kernel" if guest.has_mark else "samples")
    assert "of that is file cache" in text and "sacct may say 7" in text
    assert (figures["pressure"]["memory_pressure_s"] is None) == (guest.version == 1)


@pytest.mark.long
def test_cache_fills_the_limit_and_kills_nothing(guest):
    run, figures, _ = hold_and_write(guest, 40, 200, "/run/disk/out", enter(guest, 128))
    assert run.metrics[PEAK] / MIB == approx(128, rel=0.03)
    assert 40 < figures["unreclaimable_bytes"] / MIB < 55
    assert "out-of-memory" not in run.warnings
    assert guest.version == 1 or figures["pressure"]["memory_pressure_s"] > 0


@pytest.mark.long
def test_file_in_tmpfs_cannot_be_reclaimed(guest):
    _, figures, text = hold_and_write(guest, 20, 60, "/tmp/out", enter(guest, 256, "scope"))
    assert figures["owner"] == "run" and 80 < figures["unreclaimable_bytes"] / MIB < 95
    assert "files in /dev/shm or tmpfs" in text and "sacct" not in text


@pytest.mark.long
def test_earlier_peak_is_not_the_runs(guest):
    run = guest.record("truth", "hold", 20, 0.5, before=f"{enter(guest, 256)}\ntruth hold 100 0")
    assert 20 < run.metrics[PEAK] / MIB < 50


@pytest.mark.long
def test_stranger_in_the_same_scope(guest):
    stranger = """read -r < <(exec python3 -S -c 'import time; held = b"x" * (300 << 20)
print(flush=True); time.sleep(600)'); echo $! >stranger"""
    run = guest.record("sleep", 5, before=f"{enter(guest, 1024, 'scope')}\n{stranger}")
    guest.run("kill $(<stranger)")
    assert run.summary["cgroup"]["owner"] == "shared" and run.metrics[PEAK] is None
