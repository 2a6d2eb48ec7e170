"""What a real cgroup counts beside the job's own memory, in each version."""
import pytest
from pytest import approx

from guest import CACHE_CODE, MOUNT
from harness import MIB

PEAK = "peak_cgroup_memory_bytes"
TASK = "step_batch/user/task_0"
# It lives on for a few samples after the file is written.
JOB = ("truth hold {0} 600 >/dev/null & "
       "until [ $(awk '/RssAnon/ {{ print $2 }}' /proc/$!/status) -ge $(({0} * 1024)) ]; do "
       "sleep 0.2; done; dd if=/dev/zero of={2} bs=1M count={1} status=none; sleep 0.5; kill $!")


@pytest.fixture(scope="module", ids=lambda value: f"{value[0]}-v{value[1]}", params=[
    ("6.1", 2),
    pytest.param(("5.10", 1), marks=pytest.mark.long),
    pytest.param(("6.1", 1), marks=pytest.mark.long),
    pytest.param(("5.10", 2), marks=pytest.mark.long)])
def guest(request, boot):
    linux, version = request.param
    guest = boot("amd64", linux, DISK="1G", MEMORY=1280)
    guest.version, guest.has_mark = version, (linux, version) != ("5.10", 2)
    guest.run(f"set -e\n{MOUNT[version]}\n{CACHE_CODE}")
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
    run = guest.record("sh", "-c", JOB.format(held_mib, written_mib, path), before=before)
    print(run.stderr)
    return run, run.summary["cgroup"], " ".join(run.stderr.split())


def test_job_holds_200_mib_and_writes_500(guest):
    run, figures, text = hold_and_write(guest, 200, 500, "/run/disk/out", enter(guest, 1024))
    assert run.metrics["peak_memory_bytes"] / MIB == approx(202, rel=0.02)
    assert 700 < run.metrics[PEAK] / MIB < 740
    assert figures["highest_sample"]["cache_bytes"] / MIB == approx(505, rel=0.02)
    assert 200 < figures["unreclaimable_bytes"] / MIB < 215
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
    stranger = ("truth hold 300 600 >/dev/null & echo $! >stranger\n"
                "until [ $(awk '/RssAnon/ { print $2 }' /proc/$!/status) -ge 307200 ]; do "
                "sleep 0.2; done")
    run = guest.record("sleep", 5, before=f"{enter(guest, 1024, 'scope')}\n{stranger}")
    guest.run("kill $(<stranger)")
    assert run.summary["cgroup"]["owner"] == "shared" and run.metrics[PEAK] is None
