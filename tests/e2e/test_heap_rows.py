"""What --heap records of programs whose holders are known, read without the analyser."""
import collections
import json
import os
import re
import signal
import subprocess
import time

import h5py
import pytest

from harness import MIB, PYTHON, RUNPROF, SANITIZED, SOURCES, WORKLOADS, by, codes, shim

HOLDERS = WORKLOADS / "holders"
KEPT, UNATTRIBUTED = "[freed, kept by the allocator]", "[not attributed]"
SETTLING_S = 0.7


def columns(file, table):
    return {name: column[:].tolist() for name, column in file[table].items()}


def held_at_peak(path):
    """MiB by every function, and by every (module, line), in the stacks; and all as "total"."""
    with h5py.File(path) as file:
        rows, stacks, frames, samples = (columns(file, table) for table in (
            "heap_samples", "stacks", "frames", "process_samples"))
        peak_s = file["time"][file["memory_bytes"][:].argmax()]
    ended = {process for time_s, process, fate in zip(
        samples["time"], samples["process"], samples["fate"]) if fate and time_s < peak_s}
    levels = {(process, stack): size for time_s, process, stack, size in zip(
        rows["time"], rows["process"], rows["stack"], rows["resident_bytes"])
        if time_s <= peak_s and process not in ended}
    held = collections.Counter()
    for (_, stack), size in levels.items():
        names = {"total"}
        while stack >= 0:
            frame, stack = stacks["frame"][stack], stacks["parent"][stack]
            names |= {frames["function"][frame].decode(),
                      (frames["module"][frame].decode(), frames["line"][frame])}
        held.update(dict.fromkeys(names, size / MIB))
    return held


def held_in_summary(run):
    """MiB by function."""
    return collections.Counter(
        {row["function"]: row["self_bytes"] / MIB for row in run.summary["held_by"]})


def record_holding(lab, *command, holders=1, **options):
    """Lets the job go on once it has held everything for a while."""
    job = lab.start(RUNPROF, "--heap", "--json", "summary.json", "--record", "run.h5", *command,
                    stdin=subprocess.PIPE, **options)
    for _ in range(holders):
        assert job.stdout.readline() == "holding\n"
    time.sleep(SETTLING_S)
    _, stderr = job.communicate()
    assert job.returncode == 0, stderr
    summary = json.loads((lab.folder / "summary.json").read_text())
    held = held_at_peak(lab.folder / "run.h5")
    assert held["total"] == pytest.approx(summary["metrics"]["peak_memory_bytes"] / MIB, rel=0.03)
    return held, summary, stderr


def assert_holds(held, expected, share=0.1):
    assert {name: held[name] for name in expected} == pytest.approx(expected, rel=share, abs=0.5)


def named_sizes(*functions):
    return {function: int(function.rpartition("_")[2]) for function in functions}


def test_each_kind_of_memory_in_c(lab):
    held, summary, _ = record_holding(lab, HOLDERS, "kinds")
    assert_holds(held, named_sizes(
        "large_40", "medium_32", "quarter_touched_20", "every_fourth_page_16", "untouched_0",
        "only_read_0", "middle_unmapped_12", "given_back_0", "resized_18", "needle_in_haystack_10",
        "freed_0"))
    assert_holds(held, {"table": 24, "unused_table": 0, "[thread stacks]": 14, KEPT: 20,
                        "[shared memory]": 22})
    assert held[UNATTRIBUTED] < 3
    assert [row["function"] for row in summary["held_by"][:2]] == ["large_40", "medium_32"]
    assert not any(code.startswith("heap") for code in codes(summary))


@pytest.mark.parametrize("kernel", [{}, {"no_page_scan": 1}], ids=["as it is", "before 6.7"])
def test_a_forked_pool_counts_each_page_once(lab, kernel):
    held, _, _ = record_holding(lab, HOLDERS, "pool", holders=2, env=shim(**kernel))
    assert_holds(held, {"table": 24, **named_sizes("large_40", "half_rewritten_64",
                                                   "workers_own_48", "only_read_0")})


def test_cpp_containers_and_static_arrays(lab):
    program = lab.compile(SOURCES / "holders.cpp", compiler="c++")
    held, _, _ = record_holding(lab, program)
    assert_holds(held, {"model::grid": 16, **named_sizes("model::field_48", "model::nodes_96")})


def test_fortran_module_arrays_common_blocks_and_allocatables(lab):
    program = lab.compile(SOURCES / "holders.f90", "-O0", compiler="gfortran")
    held, _, _ = record_holding(lab, program)
    assert_holds(held, {"ocean::temperature": 32, "ocean::spare": 0, "scratch_": 16,
                        "ocean::start_ocean": 40})


def test_a_program_with_no_agent_still_has_its_static_arrays(lab):
    program = lab.compile(SOURCES / "holders.c", "-static")
    held, _, _ = record_holding(lab, program, "pool", holders=2)
    assert_holds(held, {UNATTRIBUTED: 40 + 64 + 48, KEPT: 0, "table": 24})


PEAK = """import sys
import numpy as np
MIB = 2**20 // 8
def scratch():
    for _ in range(3):
        tmp = np.ones(70 * MIB)
        del tmp
def allocate():
    return np.empty(90 * MIB)
def anomaly(field):
    out = field - field.mean()
    print("holding", flush=True)
    sys.stdin.read()
scratch()
field = allocate()
field[:] = 1.5
anomaly(field)
"""


def test_numpy_lines_that_hold_the_peak(lab):
    lab.write("peak.py", PEAK)
    held, summary, stderr = record_holding(lab, PYTHON, "peak.py")
    assert_holds(held, {("peak.py", 9): 90, ("peak.py", 11): 90}, share=0.05)
    assert held["peak.py", 6] < 0.01 * held["total"]
    assert {row["source"] for row in summary["held_by"][:2]} == {
        "return np.empty(90 * MIB)", "out = field - field.mean()"}
    held_by = " ".join(stderr.partition("Held by")[2].partition("I/O")[0].split())
    said = re.findall(r"py:(\d+) (\S+) MiB", held_by)
    assert_holds({int(line): float(mib) for line, mib in said}, {9: 90, 11: 90})


OBJECTS = """import sys
def rss():
    return int(open("/proc/self/status").read().split("RssAnon:")[1].split()[0]) / 1024
start = rss()
floats = [float(i) for i in range(1_000_000)]
middle = rss()
records = [{"name": str(i)} for i in range(250_000)]
print(middle - start, rss() - middle, file=open("truth", "w"), flush=True)
print("holding", flush=True)
sys.stdin.read()
"""


def test_python_objects(lab):
    lab.write("objects.py", OBJECTS)
    held, _, _ = record_holding(lab, PYTHON, "objects.py")
    floats, records = map(float, (lab.folder / "truth").read_text().split())
    assert_holds(held, {("objects.py", 5): floats, ("objects.py", 7): records})


@pytest.mark.parametrize("ending", ["freed", "exits", "killed"])
def test_a_peak_between_samples_has_its_holders(lab, ending):
    run = lab.record("--heap", "--interval", "0.2", HOLDERS, "spike", ending, status=None)
    held = held_in_summary(run)
    assert_holds(held, named_sizes("large_40", "medium_32", "untouched_0"))


@pytest.mark.parametrize("ending", ["exits", "killed"])
def test_a_last_peak_has_its_holders_though_samples_see_the_job_ending(lab, ending):
    run = lab.record("--heap", "--interval", "0.2", HOLDERS, "slow_end", ending, status=None)
    if "refused" in run.stdout:
        pytest.skip("this machine lets no process trace its parent")
    held = held_in_summary(run)
    assert_holds(held, named_sizes("large_40", "medium_32", "untouched_0"))
    assert sum(held.values()) == pytest.approx(run.metrics["peak_memory_bytes"] / MIB, rel=0.03)


def test_a_block_that_is_freed_as_soon_as_it_is_full_held_all_of_it(lab):
    run = lab.record("--heap", "--interval", "0.25", HOLDERS, "filling")
    held = held_in_summary(run)
    assert_holds(held, named_sizes("filled_40", "medium_32"), share=0.04)


def test_a_job_killed_with_runprof_leaves_its_last_second(lab):
    job = lab.start(RUNPROF, "--heap", HOLDERS, "growing")
    grown = [(time.monotonic(), int(job.stdout.readline())) for _ in range(45)]
    os.killpg(job.pid, signal.SIGKILL)
    job.communicate()
    held = by("function", lab.ask("report")["held_by"])
    a_second_before = max(mib for time_s, mib in grown if time_s < grown[-1][0] - 1)
    assert a_second_before <= held["grows"]["self_bytes"] / MIB <= grown[-1][1] + 10
    assert held["medium_32"]["self_bytes"] / MIB == pytest.approx(32, rel=0.1)


def test_without_pagemap_nothing_is_guessed(lab):
    held, summary, _ = record_holding(lab, HOLDERS, "pool", holders=2,
                                      env=shim(denied="[0-9]*/pagemap"))
    assert held[UNATTRIBUTED] > 0.95 * held["total"]
    assert "heap-unreadable" in codes(summary)


@pytest.mark.skipif(SANITIZED, reason="the sanitizer keeps what is freed")
def test_own_memory_is_flat_over_ten_times_the_allocations(lab):
    def own_peak_mib(count):
        """Once debug information has loaded, and without its files, which chance samples pick."""
        script = f"""{HOLDERS} churn {count}
            look() {{ grep -E 'VmHWM|RssFile' /proc/$PPID/status; }}
            until before=$(look); sleep 0.5; [ "$before" = "$(look)" ]; do :; done; look"""
        peak_kib, files_kib = lab.record("--heap", "sh", "-c", script).stdout.split()[1::3]
        return (int(peak_kib) - int(files_kib)) / 1024
    assert own_peak_mib(3_000_000) < own_peak_mib(300_000) + 4
