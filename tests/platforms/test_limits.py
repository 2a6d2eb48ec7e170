"""Real cgroups, swap and huge pages: kills for memory, what the peak leaves out, and advice."""
import json
import math
import shlex

import pytest
from pytest import approx

from guest import AS_USER, MOUNT
from harness import MIB, codes

LIMIT_MIB = 64
# Code that is first read inside a full cgroup can be evicted and read again for ever, and no kill
# comes. Read here, it is charged to the root.
CACHE_CODE = """
code=$(echo /run/build/{bin/runprof,lib/runprof/*.so,workloads/truth,workloads/limits} /bin/sh)
cat $code $(ldd $code | grep -o '/[^ ]* (' | tr -d '(' | sort -u) >/dev/null
runprof --heap --record /tmp/first.h5 truth hold 1 0.5
"""


@pytest.fixture(scope="module", ids=lambda value: f"{value[0]}-v{value[1]}", params=[
    ("6.1", 2), ("5.10", 1),
    pytest.param(("6.1", 1), marks=pytest.mark.long),
    pytest.param(("5.10", 2), marks=pytest.mark.long)])
def guest(request, boot):
    linux, version = request.param
    guest = boot("amd64", linux, SWAP="256M", MEMORY=512)
    guest.version = version
    guest.run(f"set -e\n{MOUNT[version]}\n{CACHE_CODE}")
    return guest


def job(guest, swap=False, cores=None, mib=LIMIT_MIB):
    """A script that enters a new cgroup in Slurm's layout: limits on the job, and a task below."""
    settings = {
        2: {"memory.max": mib * MIB, "memory.swap.max": "max" if swap else 0,
            "cpu.max": f"{cores * 100000:.0f}" if cores else "max"},
        1: {"memory.limit_in_bytes": mib * MIB, "memory.swappiness": 60 if swap else 0,
            "cpu.cfs_quota_us": f"{cores * 100000:.0f}" if cores else -1}}[guest.version]
    return "\n".join([
        f"JOB=/sys/fs/cgroup/job{guest.scripts}; mkdir $JOB",
        *(f"echo {value} >$JOB/{name}" for name, value in settings.items()),
        "mkdir -p $JOB/step/task; echo $BASHPID >$JOB/step/task/cgroup.procs"])


def message(summary, code):
    (text,) = (warning["message"] for warning in summary["warnings"] if warning["code"] == code)
    return text


def finding(guest, run, code):
    (text,) = (row["message"] for row in guest.lab.ask("report", run.path)["findings"]
               if row["code"] == code)
    return text


def check_figures(summary):
    text = message(summary, "out-of-memory")
    assert f"limit is {LIMIT_MIB}" in text and "held by truth" in text
    assert LIMIT_MIB / 2 < summary["metrics"]["peak_memory_bytes"] / MIB < LIMIT_MIB + 4


def test_command_is_killed(guest):
    run = guest.record("truth", "leak", 30, 60, before=job(guest), status=137)
    check_figures(run.summary)
    (kill,) = run.summary["out_of_memory"]["kills"]
    assert (kill["role"], kill["evidence"]) == ("truth leak", "seen")
    assert run.metrics["peak_cgroup_memory_bytes"] / MIB == approx(LIMIT_MIB, rel=0.15)
    assert f"its limit of {LIMIT_MIB}" in finding(guest, run, "near-memory-limit")


def test_child_is_killed(guest):
    run = guest.record("sh", "-c", "truth leak 30 60 & echo $!; wait; true", before=job(guest))
    check_figures(run.summary)
    (kill,) = run.summary["out_of_memory"]["kills"]
    assert (kill["role"], kill["pid"]) == ("truth leak", int(run.stdout))


def kill_whole_cgroup(guest, options, command):
    """Version 1 has no such setting, so there the step is killed after the event, as Slurm can."""
    setting = "echo 1 >$JOB/memory.oom.group" if guest.version == 2 else ""
    task = f"/sys/fs/cgroup/job{guest.scripts}/step/task"
    scheduler = "" if guest.version == 2 else (
        f"until grep -qs 'oom_kill 1' {task}/memory.oom_control; do sleep 0.1; done\n"
        f"kill -9 $(<{task}/cgroup.procs)")
    guest.run(f"({job(guest)}\n{setting}\nexec {AS_USER} runprof {options}"
              f" sh -c '{command}; exec sleep 600') &\n{scheduler}\nwait")


def test_whole_cgroup_is_killed(guest):
    kill_whole_cgroup(guest, "-n whole", "truth leak 30 60")
    answers = [json.loads(guest.run(f"runprof-analyze {question} --format json").stdout)
               for question in ("report whole", "list whole")]
    assert "incomplete" in codes(answers[0])
    check_figures(answers[0])
    assert answers[1]["rows"][0]["status"].startswith("unfinished (out of memory")


def test_holders_outlast_a_kill(guest):
    source = guest.lab.write("grows.c", """#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int main(void) {
    memset(malloc(6 << 20), 1, 6 << 20);
    for (;; usleep(25000))
        memset(malloc(200000), 1, 200000);
}""")
    guest.lab.compile(source, "-O0", "-fno-builtin")
    guest.run("cp grows /tmp")  # in memory, outside the cgroup
    guest.record("--heap", "-n", "alone", "/tmp/grows", before=job(guest), status=137)
    kill_whole_cgroup(guest, "--heap -n together", "/tmp/grows")
    for name in ("alone", "together"):
        report = json.loads(guest.run(f"runprof-analyze report {name} --format json").stdout)
        assert ("incomplete" in codes(report)) == (name == "together")
        (text,) = (row["message"] for row in report["findings"]
                   if row["code"] == "near-memory-limit")
        assert "grows.c:7" in text


def test_stranger_is_killed(guest):
    stranger = "(until [ -e begun ]; do sleep 0.1; done; truth hold 99 0; echo $? >over) &"
    run = guest.record("sh", "-c", ": >begun; until [ -s over ]; do sleep 0.1; done; exit 3",
                       before=f"{job(guest)}\n({stranger})", status=3)
    assert (guest.lab.folder / "over").read_text() == "137\n"
    assert "out-of-memory" not in run.warnings


@pytest.mark.parametrize("processes", [1, pytest.param(3, marks=pytest.mark.long)])
def test_swap(guest, processes):
    run = guest.record("limits", "heap", 100, processes, 1.5, before=job(guest, swap=True))
    assert "swapped out" in message(run.summary, "swapped")
    assert f"more than its limit of {LIMIT_MIB}" in finding(guest, run, "swapping")
    assert run.metrics["peak_memory_bytes"] / MIB < LIMIT_MIB + 4
    assert run.summary["peak"]["with_swap_bytes"] / MIB == approx(100, rel=0.03)
    assert guest.lab.rows("capacity", run.path)[-1]["per_copy_bytes"] / MIB == approx(100, rel=0.05)


def test_huge_pages(guest):
    run = guest.record("limits", "huge", 40, 3, 1, before="echo 20 >/proc/sys/vm/nr_hugepages")
    assert "held 40 MiB" in message(run.summary, "huge-pages")
    assert guest.lab.rows("capacity", run.path)[-1]["per_copy_bytes"] / MIB == approx(40, rel=0.05)


def test_throttling(guest):
    """The job reads the kernel's count itself, as it starts and as it ends."""
    key, per_s = {2: ("throttled_usec", 1e6), 1: ("throttled_time", 1e9)}[guest.version]
    count = f"grep {key} /sys/fs/cgroup/job{guest.scripts}/cpu.stat"
    run = guest.record("sh", "-c", f"{count}; truth threads 1 1 0.4 >/dev/null; {count}",
                       before=job(guest, cores=0.25))
    first, last = (int(line.split()[1]) / per_s for line in run.stdout.splitlines())
    final = int(guest.run(count).stdout.split()[1]) / per_s
    assert 0.9 * (last - first) <= run.metrics["throttled_s"] <= final
    if run.metrics["throttled_s"] > max(0.1, 0.02 * run.metrics["wall_s"]):
        assert "quota of 0.25 cores" in run.stderr
    assert run.metrics["throttled_s"] > 0
    if run.metrics["throttled_s"] > max(0.3, 0.2 * run.metrics["wall_s"]):
        assert "quota of 0.25 cores" in finding(guest, run, "throttled")


# Reads 100 MiB of files that are not in memory yet, which the cgroup counts as cache.
READER = """
import os, pathlib, time
data, left = b"x" * (80 << 20), 100 << 20
for path in sorted(pathlib.Path("/usr/bin").glob("*")):
    if left > 0 and not path.is_symlink() and path.is_file() and path.stat().st_size > 1 << 20:
        with open(path, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            while left > 0 and (chunk := file.read(1 << 18)):
                left -= len(chunk)
assert left <= 0
time.sleep(0.5)
"""
WORKLOADS = {
    "tmpfs-and-spike": ["sh", "-ec", "dd if=/dev/zero of=/tmp/scratch bs=1M count=30\n"
                        "truth spike 30 0.5"],
    "page-tables": ["truth", "cow", 100, 60, 0.5, 1],
    "heap-and-cache": ["python3", "-S", "-c", READER]}


def survives(guest, command, mib):
    result = guest.run(f"({job(guest, mib=mib)}\nexec {AS_USER} runprof --record /tmp/again.h5 "
                       f"{shlex.join(map(str, command))})\n"
                       "status=$?; rm -f /tmp/scratch /tmp/again.*; exit $status", status=None)
    assert result.returncode in (0, 137) or "out of memory" in result.stderr, result.stderr
    return result.returncode == 0 and "out of memory" not in result.stderr


def advised_mib(guest, command, before):
    run = guest.record(*command, before=before)
    guest.run("rm -f /tmp/scratch")
    (advice,) = guest.lab.ask("capacity", run.path)["sbatch"]
    assert advice["mem"], advice
    return advice["memory_bytes"] // MIB


@pytest.mark.parametrize("in_cgroup", [True, pytest.param(False, marks=pytest.mark.long)])
@pytest.mark.parametrize("kind", [
    "tmpfs-and-spike", pytest.param("page-tables", marks=pytest.mark.long),
    pytest.param("heap-and-cache", marks=pytest.mark.long)])
def test_advised_memory_is_enough_and_little_more(guest, kind, in_cgroup):
    command = WORKLOADS[kind]
    mib = advised_mib(guest, command, job(guest, mib=400) if in_cgroup else "")
    assert survives(guest, command, mib)
    assert not survives(guest, command, math.ceil(mib / 1.3) - 1)
