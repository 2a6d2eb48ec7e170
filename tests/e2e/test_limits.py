"""Kills for memory, throttling, swap and large nodes, with files that stand in for the kernel's."""
import os
import signal

import pytest
from pytest import approx

from harness import (MIB, PYTHON, RUNPROF, TRUTH, cgroup, codes, kernel_files, read_until, shim,
                     wait_until)

KILLS = {1: "slurm/job/memory.oom_control", 2: "slurm/job/memory.events"}
# Holds some MiB until runprof has had a few looks at it, which it tells by runprof's wakeups.
HOLD = """
import mmap, os, sys, time
def be_seen():
    def wakeups():
        return int(open(f"/proc/{os.environ['RUNPROF']}/task/{sampler}/status").read()
                   .split("voluntary_ctxt_switches:")[1].split()[0])
    tasks = f"/proc/{os.environ['RUNPROF']}/task"
    while not (found := [task for task in os.listdir(tasks)
                         if "sampler" in open(f"{tasks}/{task}/comm").read()]):
        time.sleep(0.01)
    sampler = found[0]
    enough = wakeups() + 5
    while wakeups() < enough:
        time.sleep(0.01)
def hold(mib):
    memory = mmap.mmap(-1, mib << 20, mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    memory[::4096] = b"x" * (mib << 8)
    return memory
def count_kill():
    with open(os.environ["KILLS"], "r+") as file:
        file.write("oom_kill_disable 0\\noom_kill 4\\n")
"""
VICTIM = "memory = hold(50); be_seen(); print(os.getpid(), flush=True); count_kill(); "
DIE = "os.kill(os.getpid(), 9)"


def limited(lab, version=2, mib=64, **files):
    name = {1: "slurm/memory.limit_in_bytes", 2: "slurm/memory.max"}[version]
    files = {name: mib * MIB, KILLS[version]: "oom_kill_disable 0\noom_kill 3", **files}
    return {**cgroup(lab, version, files), "KILLS": f"cgroup/{KILLS[version]}"}


def job(lab, code, shell="exec {}"):
    lab.write("model.py", HOLD + code)
    return ["-i", "20ms", "sh", "-c",
            "export RUNPROF=$PPID; " + shell.format(f"{PYTHON} -S model.py")]


def message(document, code="out-of-memory"):
    (text,) = (warning["message"] for warning in document["warnings"] if warning["code"] == code)
    return text


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("shell, status, word", [
    ("exec {}", -9, "SIGKILL"), ("{}; true", 0, "exit 0")])
def test_process_is_killed(lab, version, shell, status, word):
    run = lab.record(*job(lab, VICTIM + DIE, shell), env=limited(lab, version), status=status)
    (kill,) = run.summary["out_of_memory"]["kills"]
    assert kill["pid"] == int(run.stdout) and 50 < kill["held_bytes"] / MIB < 80
    text = message(run.summary)
    assert "limit is 64" in text and f"{kill['role']} (pid {kill['pid']}" in text
    assert f"held by {kill['role']}" in text and "model" in kill["role"]
    assert lab.rows("list")[0]["status"].startswith(f"{word} (out of memory")
    assert lab.ask("capacity")["sbatch"][0]["mem"] is None


@pytest.mark.parametrize("code, shell, status", [
    ("count_kill(); be_seen()", "{}; exit 3", 3),
    ("count_kill(); be_seen(); time.sleep(0.7); be_seen(); " + DIE, "exec {}", -9),
    (VICTIM + "os._exit(1)", "exec {}", 1),
    (VICTIM + "os._exit(0)", "{}; true", 0),
    ("be_seen(); " + DIE, "exec {}", -9)])
def test_other_endings_are_not_kills(lab, code, shell, status):
    run = lab.record(*job(lab, code, shell), env=limited(lab, mib=2048), status=status)
    assert "out-of-memory" not in run.warnings and "out_of_memory" not in run.summary


@pytest.mark.parametrize("mib, code, word", [
    (56, "", "unfinished (out of memory?)"), (2048, "", "unfinished"),
    (2048, "count_kill(); ", "unfinished (out of memory?)")])
def test_runprof_is_killed_too(lab, mib, code, word):
    command = job(lab, f"memory = hold(50); be_seen(); {code}print('full', flush=True); input()")
    reader, writer = os.pipe()
    process = lab.start(RUNPROF, *command, env=limited(lab, mib=mib), stdin=reader)
    read_until(process.stdout.fileno(), "full")

    def is_written():
        last = lab.ask("report")["last_sample"]
        return (last["memory_bytes"] or 0) > 50 * MIB and (not code or last["cgroup_kill_s"])
    wait_until(is_written)
    assert "out-of-memory" not in codes(lab.ask("report"))
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    os.close(reader), os.close(writer)
    assert lab.rows("list")[0]["status"] == word
    if "?" in word:
        text = message(lab.ask("report"))
        assert "may have been killed" in text and "held by model.py" in text
        lab.analyze("recover")
        assert message(lab.ask("report")) == text


@pytest.mark.parametrize("version, quota, line", [
    (2, {"slurm/cpu.max": "50000 100000"}, "throttled_usec {}000000"),
    (1, {"slurm/cpu.cfs_quota_us": 50000, "slurm/cpu.cfs_period_us": 100000},
     "throttled_time {}000000000")])
def test_throttling(lab, version, quota, line):
    env = cgroup(lab, version, {**quota, "slurm/cpu.stat": f"nr_throttled 9\n{line.format(2)}"})
    code = f"be_seen(); print({line.format(7)!r}, file=open('cgroup/slurm/cpu.stat', 'w'))"
    run = lab.record(*job(lab, code), env=env)
    assert run.metrics["throttled_s"] == 5
    assert "by its cgroup's CPU quota of 0.5 cores" in " ".join(run.stderr.split())
    assert "throttled" in codes(lab.ask("capacity"))


def test_throttling_is_unknown_without_a_cgroup(lab):
    assert lab.record("sleep", 0.05, env=shim(missing="*/cgroup")).metrics["throttled_s"] is None


def counters(anonymous, mark=0):
    return {"VmHWM": max(mark, anonymous), "VmRSS": anonymous, "RssAnon": anonymous, "RssFile": 0,
            "RssShmem": 0}


def test_shared_swap_and_huge_pages_count_once(lab):
    env = kernel_files(
        lab, {**counters(20), "VmSwap": 60, "HugetlbPages": 300},
        {"Rss": 20, "Anonymous": 20, "Pss": 10, "Pss_Anon": 10, "Pss_File": 0, "Pss_Shmem": 0,
         "Swap": 60, "SwapPss": 30, "Shared_Hugetlb": 300})
    run = lab.record(*job(lab, "be_seen(); time.sleep(0.2)", "{}; true"), env=env)
    assert "up to 60 MiB" in message(run.summary, "swapped")
    assert "300 MiB" in message(run.summary, "huge-pages")
    assert lab.rows("capacity")[-1]["per_copy_bytes"] / MIB == approx(20 + 60 + 300, rel=0.03)


@pytest.mark.parametrize("first, then", [
    (counters(2), counters(2)), (counters(0), counters(0)), (counters(2), counters(150)),
    (counters(120), counters(60, mark=180))])
def test_drifting_counters_do_not_override_pss(lab, first, then):
    """With 128 CPUs each counter may be off by 128 MiB, and moves with next to no page faults."""
    kernel_files(lab, then)
    (lab.folder / "status").rename(lab.folder / "later")
    code = ("memory = hold(60); be_seen(); time.sleep(0.3); be_seen()\n"
            "print(open('/proc/self/smaps_rollup').read().split('Pss:')[1].split()[0])\n"
            "with open('status', 'r+') as file: file.write(open('later').read() + 9 * ' ')\n"
            "be_seen()")
    run = lab.record(*job(lab, code), env=kernel_files(lab, first, cpus=128))
    assert run.metrics["peak_memory_bytes"] == approx(int(run.stdout) * 1024, rel=0.05)
    assert "memory-lower-bound" not in run.warnings


@pytest.mark.parametrize("workload", ["spike 200 0.3", "cow 100 4 20 1"])
def test_true_peaks_survive_the_allowance_for_drift(lab, workload):
    release = lab.write("release", "6.8.0")
    run = lab.record(TRUTH, *workload.split(),
                     env=shim(cpus=128, replace=f"sys/kernel/osrelease={release}"))
    assert run.metrics["peak_memory_bytes"] / MIB == approx(run.truth["peak_mib"], rel=0.03)
