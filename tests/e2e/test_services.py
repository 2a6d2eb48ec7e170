"""Daemons, attached trees, and the circumstances that a run's figures alone would hide."""
import os
import pty
import signal
import subprocess
import time

import pytest
from pytest import approx

from harness import (ANALYZE, CASES, MIB, PYTHON, RUNPROF, TIMEOUT_S, TRUTH, by, cgroup, codes,
                     read_until, shim, state_of, wait_until)


def test_follow_waits_for_a_daemon(lab):
    run = lab.record("--follow", "sh", "-c", f"{TRUTH} daemon 100 0.8 0; exit 5", status=5)
    assert run.metrics["cpu_s"] == approx(run.truth["cpu_s"], abs=0.05)
    assert run.metrics["peak_memory_bytes"] / MIB == approx(100, rel=0.03)
    assert "in detached processes" in run.stderr and not run.warnings


def test_signal_ends_following_but_not_the_daemon(lab):
    process = lab.start(RUNPROF, "--follow", "sh", "-c", "setsid cat <&3 & echo $$ $!",
                        stdin=subprocess.PIPE, preexec_fn=lambda: os.dup2(0, 3), close_fds=False)
    command, daemon = map(int, process.stdout.readline().split())
    wait_until(lambda: not os.path.exists(f"/proc/{command}"))
    process.terminate()
    assert process.wait(TIMEOUT_S) == 0 and state_of(daemon) != "Z"
    assert lab.ask("report")["complete"]
    process.stdin.close()


def test_detach_returns_and_finishes_in_the_background(lab):
    os.mkfifo(lab.folder / "go")
    job = f"(read line <go; exec {TRUTH} split 0.3 0) >/dev/null 2>&1 & echo started; exit 4"
    result = lab.run(RUNPROF, "--detach", "sh", "-c", job, status=4)
    assert result.stdout == "started\n" and "in the background" in result.stderr
    assert "running" in codes(lab.ask("report"))
    (lab.folder / "go").write_text("\n")
    wait_until(lambda: list(lab.store.glob("*.h5")))
    summary = lab.ask("report")
    assert summary["exit_status"] == 4 and summary["metrics"]["cpu_s"] > 0.3


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_detach_passes_a_signal_on_once(lab, send):
    process = lab.start(RUNPROF, "--detach", CASES, "clean_up", int(signal.SIGTERM))
    assert process.stdout.readline() == "ready\n"
    wait_until(lambda: lab.ask("report")["metrics"]["wall_s"])
    send(process.pid, signal.SIGTERM)
    assert process.communicate(timeout=TIMEOUT_S)[0] == "received 1\n"


def test_duration_ends_the_recording_but_not_the_job(lab):
    process = lab.start(RUNPROF, "--duration", "0.5s", "sh", "-c", "read line; exit 6",
                        stdin=subprocess.PIPE)
    wait_until(lambda: list(lab.store.glob("*.h5")))
    summary = lab.ask("report")
    assert summary["complete"] and summary["exit_status"] is None
    process.communicate("\n")
    assert process.returncode == 6


def test_attach_counts_only_what_follows(lab):
    target = lab.start(PYTHON, "-c", """
import subprocess, sys, time
def work(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: sum(range(9999))
def before(): work(0.5); bytearray(200 << 20)
def after(): work(0.8)
def resting(): time.sleep(0.5)
before(); held = b"x" * (50 << 20); print(flush=True); input()
after(); resting(); subprocess.run(sys.argv[1:])
""", TRUTH, "split", 0.3, 0.3, stdin=subprocess.PIPE)
    target.stdout.readline()
    process = lab.start(RUNPROF, "--pid", target.pid)
    wait_until(lambda: lab.store.exists() and any(row["wall_s"] for row in lab.rows("list")))
    target.communicate("\n")
    assert process.wait(TIMEOUT_S) == 0
    metrics = lab.ask("report")["metrics"]
    assert metrics["cpu_s"] == approx(1.1, abs=0.1) and metrics["startup_s"] is None
    assert 50 < metrics["peak_memory_bytes"] / MIB < 70
    hot = by("function", lab.rows("hot", "--clock", "wall"))
    assert hot["after"]["total_s"] == approx(0.8, abs=0.2) and "before" not in hot
    assert hot["resting"]["total_s"] == approx(0.5, abs=0.15)


@pytest.mark.parametrize("ending", ["duration", "signal"])
def test_attach_never_ends_the_target(lab, ending):
    target = lab.start("sleep", 100)
    process = lab.start(RUNPROF, "--pid", target.pid, "--duration",
                        0.3 if ending == "duration" else 100)
    if ending == "signal":
        wait_until(lambda: lab.store.exists() and any(row["wall_s"] for row in lab.rows("list")))
        process.send_signal(signal.SIGINT)
    assert process.wait(TIMEOUT_S) == 0 and target.poll() is None
    assert lab.ask("report")["command"] == ["sleep", "100"]


def test_attach_knows_no_exit_status(lab):
    target = lab.start("sleep", 100)
    assert lab.run(RUNPROF, "-f", "%x", "--pid", target.pid, "--duration", 0.1).stderr == "?\n"


def test_attach_refusals(lab):
    assert "above 0" in lab.refusal(RUNPROF, "--pid", 0, "true")
    gone = lab.start("true")
    wait_until(lambda: state_of(gone.pid) == "Z")
    assert "no process" in lab.refusal(RUNPROF, "--pid", gone.pid)
    assert "no command" in lab.refusal(RUNPROF, "--pid", gone.pid, "true")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can start another user's process")
def test_attach_to_another_users_process(lab):
    other = lab.start("sleep", 100, user="nobody")
    result = lab.run("setpriv", "--bounding-set=-all", RUNPROF, "--pid", other.pid, status=125)
    assert result.stderr == f"runprof: --pid: process {other.pid} is another user's\n"


def test_watch_follows_a_run_to_its_end(lab):
    process = lab.start(RUNPROF, "--stacks", "sh", "-c", f"{TRUTH} split 0.5 0; read line",
                        stdin=subprocess.PIPE)
    process.stdout.readline()
    terminal, inner = pty.openpty()
    watcher = lab.start(ANALYZE, "watch", stdout=inner)
    read_until(terminal, r"(?s)running for.*truth split.*split_a")
    for command in ("report", "memory", "idle", "procs", "hot", "spans", "capacity", "watch"):
        assert "running" in codes(lab.ask(command))
    process.communicate("\n")
    read_until(terminal, "exit 0 after")
    assert watcher.wait(TIMEOUT_S) == 0


def test_short_lived_processes(lab):
    job = ["sh", "-c", f"for i in $(seq 60); do {TRUTH} duty 100 5 0.005; done"]
    lab.record("--interval", "1h", *job)
    assert by("role", lab.rows("procs"))["(unseen children of sh -c)"]["cpu_s"] > 0.25
    lab.record("--stacks", *job)
    # One that starts and ends while a sample is being taken keeps only its short name.
    assert 56 <= by("role", lab.rows("procs"))["truth duty"]["count"] <= 60


def test_threads_by_name(lab):
    lab.record(PYTHON, "-c", """
import ctypes, threading, time
def render(n):
    ctypes.CDLL(None).prctl(15, b"llvmpipe-%d" % n)
    while time.thread_time() < 0.03: sum(range(9999))
    time.sleep(0.5)
[threading.Thread(target=render, args=[n]).start() for n in range(3)]
""")
    assert by("role", lab.rows("procs", "--by", "thread"))["llvmpipe"]["count"] == 3


def test_stuck_read_delays_neither_signal_nor_status(lab):
    process = lab.start(RUNPROF, CASES, "clean_up", int(signal.SIGTERM),
                        env=shim(stuck="*/cmdline"))
    process.stdout.readline()
    process.terminate()
    assert process.communicate(timeout=TIMEOUT_S)[0] == "received 1\n" and process.returncode == 0
    summary = lab.ask("report")
    assert "sampling-stopped" in codes(summary) and summary["metrics"]["cpu_s"] > 0.1


@pytest.mark.parametrize("command, advice", [("srun app", "srun runprof"), ("docker ps", None),
                                             ("ssh host app", "ssh HOST runprof"),
                                             ("docker run image", "docker run IMAGE runprof")])
def test_launchers(lab, command, advice):
    program, *arguments = command.split()
    run = lab.record(lab.write(program, "#!/bin/sh\n", 0o755), *arguments)
    assert ("launcher" in run.warnings) == bool(advice)
    assert not advice or advice in " ".join(run.stderr.split())


def test_stopped_profiler_and_stepping_clock(lab):
    process = lab.start(RUNPROF, "-i", "50ms", "sh", "-c", "echo; read line",
                        stdin=subprocess.PIPE, env=shim(step_clock=1))
    process.stdout.readline()
    start = time.monotonic()
    process.send_signal(signal.SIGSTOP)
    time.sleep(2)
    process.send_signal(signal.SIGCONT)
    time.sleep(0.3)
    lived_s = time.monotonic() - start
    process.communicate("\n")
    summary = lab.ask("report")
    assert lived_s <= summary["metrics"]["wall_s"] < 60
    times = lab.series(summary["recording"], "time")[0]
    assert len(times) < (summary["metrics"]["wall_s"] - 1.9) / 0.05 + 5


@pytest.mark.parametrize("version, limits", [
    (2, {"slurm/memory.max": 2 << 30, "slurm/job/memory.max": "max",
         "slurm/cpu.max": "50000 100000"}),
    (1, {"slurm/memory.limit_in_bytes": 2 << 30, "slurm/job/memory.limit_in_bytes": 2 ** 63 - 4096,
         "slurm/cpu.cfs_quota_us": 50000, "slurm/cpu.cfs_period_us": 100000})])
def test_limit_on_an_ancestor(lab, version, limits):
    limited = cgroup(lab, version, limits)
    run = lab.record(TRUTH, "duty", 10, 50, 0.5, env=limited)
    assert run.metrics["cpu_efficiency"] == approx(
        run.metrics["cpu_s"] / run.metrics["wall_s"] / 0.5, rel=1e-3)
    node = lab.ask("capacity", env=limited)["node"]
    assert (node["memory_bytes"], node["cores"]) == (2 << 30, 0.5)


def test_affinity_and_no_cgroup(lab):
    run = lab.record("true", env=shim(missing="*/cgroup"),
                     preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))
    assert run.summary["allocation"]["cores"] == 1
    assert run.summary["allocation"]["memory_source"] == "machine"


def test_figures_say_what_they_leave_out(lab):
    cached = lab.write("cached", b"x" * (20 * MIB))
    status = lab.write("status", "Name:\tsh\nState:\tS\nVmRSS:\t900 kB\nHugetlbPages:\t4096 kB\n")
    run = lab.record("sh", "-c", f"cat {cached} >/dev/null; sleep 0.3",
                     env=shim(replace=f"[0-9]*/status={status}"))
    assert "20.0 MiB read" in run.stderr and run.metrics["storage_read_bytes"] < 10 * MIB
    text = " ".join(lab.analyze("memory").split())
    assert all(part in text for part in ("reserved huge pages", "/dev/shm", "page cache"))
