"""The answers about who holds the memory, from recordings whose levels are known."""
import gzip
import json
import os
import re
import signal
import sys
from time import sleep

import h5py
import numpy
import pytest

from harness import ANALYZE, HOSTILE, MIB, RUNPROF, by, cgroup, codes, wait_until
from made_up import LENGTH_S, rewritten

NATIVE, PYTHON, MARKER = 0, 2, 4
ALLOCATED, STATIC, MAPPED = 0, 1, 3
NUMPY = "/usr/lib/python3/dist-packages/numpy/core/numeric.py"
FRAMES = [("<module>", "job.py", "/work/job.py", 30, 1, PYTHON),
          ("load", "job.py", "/work/job.py", 5, 4, PYTHON),
          ("ones", "numpy/core/numeric.py", NUMPY, 204, 150, PYTHON),
          ("malloc", "libc.so.6", "", 0, 0, NATIVE),
          ("remember", "job.py", "/work/job.py", 9, 8, PYTHON),
          ("step", "job.py", "/work/job.py", 13, 12, PYTHON),
          ("load", "job.py", "/work/job.py", 6, 4, PYTHON),
          ("grid", "model", "", 0, 0, NATIVE),
          ("[code and mapped files]", "", "", 0, 0, MARKER),
          ("cache", "job.py", "/work/job.py", 17, 16, PYTHON)]
STACKS = [(-1, 0), (0, 1), (1, 2), (2, 3), (0, 4), (0, 5), (0, 6), (-1, 7), (-1, 8), (0, 9)]
LOAD, LEAK, TEMPORARY, FEW, GRID, FILES, CACHE = range(3, 10)
UNSEEN = 3


def usual(time):
    """MiB by process and stack. The worker, process 1, lives from 10 s to 30 s."""
    levels = {(0, LOAD): 100, (0, LEAK): time, (0, TEMPORARY): 40 * (time % 4 == 3), (0, FEW): 2,
              (0, GRID): 20, (0, FILES): 10, (0, CACHE): min(time, 20) * 0.75}
    return {**levels, (1, GRID): 30} if 10 <= time <= 30 else levels


def recorded(lab, levels=usual, unseen=UNSEEN, source="field = np.ones(n)", **members):
    heap, processes, tree, last = [], [], [], {}
    for time in range(LENGTH_S + 1):
        now = levels(time)
        for (process, stack), mib in now.items():
            if last.get((process, stack)) != mib:
                heap.append((time, process, stack, {GRID: STATIC, FILES: MAPPED}.get(stack, 0),
                             mib * MIB, {LOAD: 400 * MIB, FILES: numpy.nan}.get(stack, mib * MIB),
                             mib * MIB * (stack == FEW), 4 * (stack == FEW)))
        for process in sorted({process for process, _ in now}):
            held = sum(mib for key, mib in now.items() if key[0] == process)
            processes.append((time, process, 0, held * MIB, 0))
        if (1, GRID) in last and (1, GRID) not in now:
            processes.append((time, 1, 1, 0, 0))
        tree.append((time, (sum(now.values()) + unseen) * MIB, 0))
        last = now
    peak = max(row[1] for row in tree)
    members["metrics"] = {"wall_s": LENGTH_S, "cpu_s": 1, "peak_memory_bytes": peak,
                          **members.get("metrics", {})}
    return rewritten(lab, {
        "frames": ["function module file line first_line kind", *FRAMES],
        "stacks": ["parent frame", *STACKS],
        "source_lines": ["frame text", (1, source), (4, "history.append(row)")],
        "processes": ["pid parent role", (1, -1, "job.py"), (2, 0, "worker")],
        "heap_samples": ["time process stack kind resident_bytes allocated_bytes estimated_bytes "
                         "sampled_blocks", *heap],
        "process_samples": ["time process fate memory_bytes spike_bytes", *processes],
        "": ["time memory_bytes spike_bytes", *tree]}, directory="/work", **members)


def mib_by(key, rows):
    return {row[key]: row["self_bytes"] / MIB for row in rows if row["self_bytes"]}


def test_lines_hold_the_peak(lab):
    path = recorded(lab)
    rows = lab.rows("memory", path, "--by", "line")
    assert mib_by("where", [row for row in rows if row["kind"] == "allocated"]) == \
        {"job.py:5": 100, "job.py:9": 99, "job.py:13": 40, "job.py:17": 15, "job.py:6": 2}
    assert (rows[0]["source"], rows[0]["call"], rows[0]["allocated_bytes"]) == \
        ("field = np.ones(n)", "ones", 400 * MIB)
    named = by("function", rows)
    assert named["[code and mapped files]"]["allocated_bytes"] is None
    assert named["<module>"]["total_bytes"] == 256 * MIB
    text = lab.analyze("memory", path, "--by", "line")
    assert re.findall(r"(\S+ MiB) +±100%", text) == ["2 MiB"] and "few sampled blocks" in text
    assert "asked for 400 MiB" in text.replace("\n", " ")
    for command in ("memory", "report"):
        assert lab.ask(command, path)["memory_holders"][0] == rows[0]
        assert "field = np.ones(n)" in lab.analyze(command, path)
    assert lab.rows("memory", path)[0]["role"] == "job.py"


@pytest.mark.parametrize("unseen, name", [(3, "[missed between looks]"),
                                          (-3, "[seen beyond the peak]")])
def test_rows_add_up_with_nothing_scaled(lab, unseen, name):
    path = recorded(lab, unseen=unseen)
    for key in ("function", "line", "module", "stack"):
        answer = lab.ask("memory", path, "--by", key)
        assert sum(row["self_bytes"] for row in answer["rows"]) == \
            answer["peak"]["peak_memory_bytes"] == (286 + unseen) * MIB
        held = mib_by("function", answer["rows"])
        assert (held[name], held["grid"]) == (unseen, 20)


def test_windows_and_roles_have_their_own_peaks(lab):
    def held(*options):
        return mib_by("function", lab.rows("memory", path, "--by", "function", *options))
    path = recorded(lab)
    assert held()["load"] == 102
    assert (held("--to", 29)["grid"], held("--to", 29)["remember"]) == (50, 27)
    assert held("--from", 44, "--to", 46).keys() == held().keys() - {"step"}
    assert held("--role", "worker") == {"grid": 30}
    assert held("--own-code", "numpy")["ones"] == 100


def test_another_moment_does_not_stand_in_for_a_peak_that_was_missed(lab):
    path = recorded(lab, lambda time: {(0, LOAD): 100 * (20 < time < 30), (0, GRID): 20})
    with h5py.File(lab.folder / path, "r+") as file:
        file["memory_bytes"][70] = 200 * MIB
    answer = lab.ask("memory", path, "--by", "function", "--from", 1)
    assert mib_by("function", answer["rows"]) == {"grid": 20, "[missed between looks]": 180}


def test_growth_is_what_is_never_freed(lab):
    path = recorded(lab, lambda time: {key: mib for key, mib in usual(time).items() if not key[0]},
                    metrics={"memory_growth_bytes_per_s": MIB})
    rows = lab.rows("memory", path, "--growth")
    assert [(row["where"], row["trend"]) for row in rows] == \
        [("job.py:9", "steady"), ("job.py:17", "levelled off")]
    assert rows[0]["growth_bytes_per_s"] == pytest.approx(MIB, rel=0.02)
    assert "remember (job.py:9)" in lab.analyze("memory", path, "--growth", "--by", "stack")
    finding = by("code", lab.ask("report", path)["findings"])["growing-memory"]
    assert "remember (job.py:9) `history.append(row)`" in finding["message"]
    assert "--growth" in finding["command"]


def test_a_large_step_comes_after_a_small_leak(lab):
    path = recorded(lab, lambda time: {(0, LOAD): 300 * (time > 80), (0, LEAK): time / 10})
    assert [(row["function"], row["trend"]) for row in lab.rows("memory", path, "--growth")] == \
        [("remember", "steady"), ("load", "in steps")]


def test_climbing_back_after_a_fall_is_not_steady(lab):
    path = recorded(lab, lambda time: {(0, GRID): 9, (0, CACHE): 100 if 25 < time < 45 else time})
    assert [row["trend"] for row in lab.rows("memory", path, "--growth")] == ["levelled off"]


def test_touching_what_was_set_aside_is_not_called_a_leak(lab):
    path = recorded(lab, lambda time: {(0, LOAD): 1 + 3 * time, (0, LEAK): time / 10},
                    metrics={"memory_growth_bytes_per_s": 3 * MIB})
    assert [(row["function"], row["trend"]) for row in lab.rows("memory", path, "--growth")] == \
        [("remember", "steady"), ("load", "filling")]
    message = by("code", lab.ask("report", path)["findings"])["growing-memory"]["message"]
    assert "filling the 400 MiB" in message and "no leak" in message


@pytest.mark.parametrize("grown, complete", [(lambda time: time, True),
                                             (lambda time: 50 * max(0, time - 98), False)])
def test_a_kill_names_the_line_that_grew_and_the_largest(lab, grown, complete):
    path = recorded(lab, lambda time: {(0, LOAD): 300, (0, LEAK): grown(time)}, complete=complete,
                    allocation={"memory_bytes": 500 * MIB}, out_of_memory={"certain": complete})
    message = by("code", lab.ask("report", path)["findings"])["near-memory-limit"]["message"]
    assert re.search(r"gr[eo]w.* remember \(job.py:9\).* 300 MiB, was load \(job.py:5\)", message)


def test_the_journal_of_a_job_killed_at_its_limit_names_the_line(lab):
    job = lab.write("job.py", """import time
mesh = b"m" * (60 << 20)
time.sleep(0.3)
history = []
while len(history) < 20: history.append(b"h" * (2 << 20)); time.sleep(0.03)
time.sleep(60)
""")
    wrapper = lab.start(RUNPROF, "--heap", "-r", "run.h5", sys.executable, job,
                        env=cgroup(lab, 2, {"slurm/job/memory.max": 110 * MIB}))

    def has_grown():
        answer = lab.run(ANALYZE, "memory", "run.h5.journal", "--by", "line", "--format", "json",
                         status=None).stdout or '{"rows": []}'
        sleep(0.2)
        return mib_by("where", json.loads(answer)["rows"]).get("job.py:5", 0) > 37
    wait_until(has_grown)
    os.killpg(wrapper.pid, signal.SIGKILL)
    wrapper.wait()
    findings = by("code", lab.ask("report", "run.h5.journal")["findings"])
    assert re.search(r"killed for memory.* gr[eo]w.*job.py:5.* largest .*job.py:2",
                     findings["near-memory-limit"]["message"])


def test_exports_are_in_bytes(lab):
    path = recorded(lab)
    folded = dict(line.rsplit(" ", 1) for line in
                  lab.analyze("export", path, "--heap", "--as", "folded").splitlines())
    assert folded["<module> (job.py);remember (job.py)"] == str(99 * MIB)
    assert sum(map(int, folded.values())) == 289 * MIB
    assert "remember (job.py): 99 MiB" in \
        lab.analyze("export", path, "--heap", "--as", "flamegraph")
    profile, = json.loads(lab.analyze("export", path, "--heap", "--as", "speedscope"))["profiles"]
    assert (profile["unit"], sum(profile["weights"])) == ("bytes", 289 * MIB)
    lab.analyze("export", path, "--heap", "--as", "pprof", "-o", "heap.pb.gz")
    assert b"inuse_space" in gzip.decompress((lab.folder / "heap.pb.gz").read_bytes())
    assert "--heap" in lab.refusal(ANALYZE, "export", path, "--heap", "--as", "trace")


def test_compare_names_the_holder_that_changed(lab):
    def made(name, load, few):
        path = recorded(lab, lambda time: {(0, LOAD): load, (0, GRID): 20, (0, FEW): few}, id=name)
        return (lab.folder / path).rename(lab.folder / f"{name}.h5")
    base = made("base", 100, 0)
    row, = lab.ask("compare", base, made("new", 160, 0))["memory_holders"]
    assert (row["function"], row["change_bytes"]) == ("load", 60 * MIB)
    assert lab.ask("compare", made("a", 0, 20), made("b", 0, 30))["memory_holders"] == []


def test_source_text_stays_text(lab):
    assert "\x1b" not in lab.analyze("memory", recorded(lab, source=HOSTILE))


def test_without_heap_nothing_is_blamed(lab):
    path = rewritten(lab, {})
    text = lab.analyze("memory", path)
    assert "--heap" in text and "function_" not in text
    for option in (["--by", "line"], ["--growth"]):
        answer = lab.ask("memory", path, *option)
        assert answer["rows"] == [] and "no-heap" in codes(answer)
    assert "runprof --heap" in lab.refusal(ANALYZE, "export", path, "--heap", "--as", "folded")
