"""Waits for a network file system, with a slow FUSE server as one."""
import os

import pytest

from harness import PYTHON, RUNPROF, SOURCES, TIMEOUT_S

WAIT_S = 2.5
JOBS = {"lookup": "os.stat('slow/data')",
        "fsync": "os.fsync(os.open('slow/data', os.O_RDWR))",
        "read": "mmap.mmap(os.open('slow/data', os.O_RDONLY), 0, prot=mmap.PROT_READ)[0]"}


@pytest.mark.parametrize("options", [[], ["--stacks"]])
def test_a_slow_server_is_never_idleness(lab, options):
    (lab.folder / "slow").mkdir()
    server = ["unshare", "--mount", PYTHON, SOURCES / "slow_files.py", "slow"]
    if lab.run(*server, "read", 0, "true", status=None).returncode != 0:
        pytest.skip("FUSE cannot be mounted here")
    started = [lab.start(*server, kind, WAIT_S, RUNPROF, *options, "-r", f"{kind}.h5", PYTHON, "-c",
                         f"import mmap, os; {job}") for kind, job in JOBS.items()]
    for process, kind in zip(started, JOBS):
        printed = process.communicate(timeout=TIMEOUT_S)[1]
        assert process.returncode == 0 and "never idle" in printed, printed
        time_s, stalled = lab.series(f"{kind}.h5", "time", "stalled_threads")
        assert max(time_s[stalled > 0]) - min(time_s[stalled > 0]) > WAIT_S / 2


def test_a_named_pipe_is_not_storage(lab):
    os.mkfifo(lab.folder / "unopened")
    os.mkfifo(lab.folder / "silent")
    run = lab.record("sh", "-c", "timeout 2.5 cat unopened & timeout 2.5 cat <>silent; wait")
    assert "Idle" in run.stderr and "never idle" not in run.stderr
