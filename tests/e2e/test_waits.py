"""Waiting stacks, read from outside."""
import fcntl
import os
import signal
import time

import pytest
from pytest import approx

from harness import (CASES, PYTHON, RUNPROF, SOURCES, TRUTH, UNPRIVILEGED, by, shim, wait_until)
from stacks import judge_native, samples


@pytest.mark.parametrize("flags", ["-O2", "-O2 -fno-omit-frame-pointer", "-O0"])
def test_stacks_equal_backtraces(lab, flags):
    program = lab.compile(SOURCES / "chains.c", "-rdynamic", *flags.split())
    verdicts = judge_native(lab.record("--stacks=250", program, 1.5))
    # On a busy machine, one sample often stands for several periods.
    assert verdicts["running", "right"] > 100 and verdicts["blocked", "right"] > 10
    assert verdicts["running", "wrong"] == verdicts["blocked", "wrong"] == 0
    assert verdicts["running", "marked"] == 0
    if flags != "-O2":
        assert verdicts["blocked", "marked"] == 0


def test_wall_clock_split(lab):
    run = lab.record("--stacks", TRUTH, "split", 1.5, 2)
    rows = by("function", lab.rows("hot", "--clock", "wall"))
    assert rows["split_blocked"]["total_s"] == approx(2, abs=0.1)
    assert rows["run_split"]["total_s"] == approx(3.5, abs=0.15)
    # The rest of the wall time is the machine's: waiting for a core, and what a hypervisor took.
    assert 3.4 < sum(row["self_s"] for row in rows.values()) < 1.05 * run.metrics["wall_s"]
    assert run.metrics["io_wait_s"] < 0.1


def test_a_kill_loses_under_a_second_of_a_long_wait(lab):
    """By now the wait's rows are seconds long, so only an open row can cover its end."""
    lab.start(RUNPROF, "--stacks", "--record", "run.h5", "sleep", 100)
    time.sleep(5)
    for number in range(5):
        # What a kill would leave.
        lab.write(f"{number}.journal", (lab.folder / "run.h5.journal").read_bytes())
        time.sleep(0.5)
    for number in range(5):
        wall_s = lab.ask("report", f"{number}.journal")["metrics"]["wall_s"]
        rows = lab.rows("hot", f"{number}.journal", "--clock", "wall", "--all-threads")
        assert sum(row["self_s"] for row in rows) == approx(wall_s, abs=0.9)


def test_each_reason(lab):
    os.mkfifo(lab.folder / "fifo")
    lab.record("--stacks", PYTHON, "-c", """
import os, select, socket, subprocess, threading, time
def on_sleep(): time.sleep(0.4)
def on_socket(): select.select([pair[0]], [], [], 0.4)
def on_lock(): threading.Event().wait(0.4)
def on_child(): subprocess.call(["sleep", "0.4"])
def on_fifo(): open("fifo").read()
pair = socket.socketpair()
on_sleep(); on_socket(); on_lock(); on_child()
subprocess.Popen("sleep 0.4; exec >fifo; sleep 0.4", shell=True); on_fifo()
""")
    for function, reason in [("on_sleep", "sleep"), ("on_socket", "pipe or network"),
                             ("on_lock", "lock or GIL"), ("on_child", "child"),
                             ("on_fifo", "pipe or network")]:
        stacks = lab.rows("hot", "--clock", "wait", "--all-threads", "--by", "stack")
        stack = next(row for row in stacks if function in row["stack"])
        assert stack["self_s"] > 0.25 and stack["reason"] == reason, function


def test_waiting_for_a_file(lab):
    """A lease makes another's open() wait, as a slow file server would."""
    slow = lab.write("data/slow.nc", "contents")
    signal.signal(signal.SIGIO, signal.SIG_IGN)
    with open(slow, "r+") as holder:
        fcntl.fcntl(holder, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        process = lab.start(RUNPROF, "--stacks", PYTHON, "-c", """
import time
def load(): open("data/slow.nc").read()
time.sleep(0.5); start = time.monotonic(); load(); print(time.monotonic() - start)
""")
        wait_until(lambda: fcntl.fcntl(holder, fcntl.F_GETLEASE) != fcntl.F_WRLCK)
        time.sleep(1.5)
    waited_s = float(process.communicate()[0])
    top = lab.rows("hot", "--clock", "wait")[0]
    assert (top["reason"], top["path"]) == ("file I/O", str(slow))
    assert top["python_caller"] == "<string>:3"
    metrics = lab.ask("report")["metrics"]
    # The kernel wakes the waiter at short intervals, and each time it may have to wait for a core.
    assert 0.7 * waited_s < metrics["io_wait_s"] < waited_s + 0.2
    assert metrics["wall_excluding_io_s"] + metrics["io_wait_s"] == approx(metrics["wall_s"], 1e-5)
    assert metrics["idle_share"] == 0


def test_parked_threads_and_parents_do_not_bury_the_cost(lab):
    lab.record("--stacks", "sh", "-c", '"$@"; :', "sh", PYTHON, "-c", """
import threading, time
def parked(): threading.Event().wait()
def real_wait(): time.sleep(1)
for _ in range(50): threading.Thread(target=parked, daemon=True).start()
time.sleep(1)  # until the threads have been still for a while
real_wait()
""")
    for clock in ("wait", "wall"):
        rows = by("function", lab.rows("hot", "--clock", clock))
        assert rows["real_wait"]["total_s"] == approx(1, abs=0.1)
        assert sum(rows[name]["total_s"] for name in ("parked", "wait4") if name in rows) < 0.3
    everything = by("function", lab.rows("hot", "--clock", "wait", "--all-threads"))
    assert everything["parked"]["total_s"] > 25


def test_a_parent_of_brief_children_does_not_bury_the_cost(lab):
    lab.record("--stacks", "sh", "-c", f"for i in $(seq 150); do {TRUTH} duty 100 4 0.004; done")
    assert "child" not in by("reason", lab.ask("hot", "--clock", "wall")["reasons"])
    assert "child" in by("reason", lab.ask("hot", "--clock", "wall", "--all-threads")["reasons"])


def test_a_long_still_thread_is_noticed_beside_a_lively_one(lab):
    lab.record("--stacks", PYTHON, "-c", """
import os, threading, time
def later(): os.system("sleep 0.5; true"); time.sleep(1.5)
def still(): time.sleep(2.5); later()
for _ in range(40): threading.Thread(target=time.sleep, args=[9], daemon=True).start()
thread = threading.Thread(target=still); thread.start()
while thread.is_alive(): time.sleep(0.03)
""")
    assert "sleep" in by("role", lab.rows("procs"))
    waits = by("function", lab.rows("hot", "--clock", "wait", "--all-threads"))
    assert waits["later"]["total_s"] == approx(2, abs=0.6)


def test_non_dumpable_process_is_named(lab):
    run = lab.record("--stacks", CASES, "non_dumpable", prefix=UNPRIVILEGED)
    assert "waits-unreadable" in run.warnings and run.metrics["io_wait_s"] is None
    assert by("function", lab.rows("hot"))["work"]["total_s"] > 0.2


def test_yama_is_named(lab):
    scope = lab.write("scope", "2\n")
    run = lab.record("--stacks", TRUTH, "split", 0.3, 0.3,
                     env=shim(denied="*/syscall", replace=f"*/ptrace_scope={scope}"))
    assert run.stderr.count("ptrace_scope") == 2  # at once, and in the summary
    assert "split_a" in by("function", lab.rows("hot"))


def test_long_waits_in_libraries_that_were_loaded_in_quick_succession(lab):
    source = lab.write("nap.c", "#include <unistd.h>\nvoid nap(void) { for (;;) pause(); }")
    library = lab.compile(source, "-shared", "-fPIC")
    run = lab.record("--stacks", PYTHON, "-c", f"""
import ctypes, os, shutil, threading, time
for number in range(8):
    nap = ctypes.CDLL(shutil.copy("{library}", f"./nap{{number}}.so")).nap
    threading.Thread(target=nap).start()
    time.sleep(0.02)
time.sleep(1.5)
os._exit(0)""")
    assert {frame.module for sample in samples(run.path) for frame in sample.frames
            if frame.function == "nap"} == {f"nap{number}.so" for number in range(8)}
