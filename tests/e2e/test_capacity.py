"""How many fit, what grows, and what the report finds."""
import os
import pathlib

import pytest
from pytest import approx

from harness import ANALYZE, MIB, PYTHON, TRUTH, by, codes, shim, wait_until


def session_pss(sessions):
    total = 0
    for folder in pathlib.Path("/proc").glob("[0-9]*"):
        try:
            if os.getsid(int(folder.name)) in sessions:
                lines = (folder / "smaps_rollup").read_text().splitlines()
                total += 1024 * int(next(line for line in lines if "Pss:" in line).split()[1])
        except (ProcessLookupError, FileNotFoundError):
            pass
    return total


@pytest.mark.parametrize("making", [
    "data = b'x' * (60 << 20)",
    "data = mmap.mmap(-1, 60 << 20); data.write(b'x' * len(data)); os.fork()",
    "data = b'x' * (60 << 20); os.fork(); os.fork()",
    "own = b'x' * (20 << 20); f = open('table'); data = mmap.mmap(f.fileno(), 0, prot=1); "
    "data.find(b'y')"], ids=["private", "shared", "forks", "file"])
def test_one_run_predicts_the_memory_of_many(lab, making):
    lab.write("table", b"x" * (80 * MIB))
    job = [PYTHON, "-c", f"import mmap, os, sys, time; pid = os.getpid(); {making}\n"
           "if os.getpid() == pid: print(flush=True)\ntime.sleep(float(sys.argv[1]))"]
    lab.record("--follow", *job, 2.5)
    idle = by("scenario", lab.rows("capacity"))["idle"]
    copies = [lab.start(*job, 100) for _ in range(4)]
    for copy in copies:
        copy.stdout.readline()
    predicted = idle["shared_bytes"] + 4 * idle["per_copy_bytes"]
    wait_until(lambda: session_pss({copy.pid for copy in copies}) == approx(predicted, rel=0.05))


def test_scenarios_limits_and_mixes(lab):
    lab.record("-n", "bursty", "sh", "-c", f"sleep 2.5; {TRUTH} hold 200 0.2",
               env=shim(missing="*/cgroup"))
    lab.record("-n", "busy", TRUTH, "split", 0.5, 0)
    node = ["--memory", "16 gb", "--cores", 1000, "--headroom", 0]
    answer = lab.ask("capacity", "bursty", *node)
    idle, typical, peak = answer["rows"]
    assert idle["copies"] > typical["copies"] > 2 * peak["copies"]
    assert peak["copies"] == (16 * 1024 * MIB - peak["shared_bytes"]) // peak["per_copy_bytes"]
    assert (peak["limited_by"], peak["copies"]) == ("memory", approx(81, abs=1))
    own_mib = lab.ask("report", "bursty")["sampling"]["own_bytes"] / MIB
    assert int(answer["sbatch"][0]["mem"].removesuffix("M")) == approx(
        1.22 * (202 + own_mib), rel=0.03)
    assert "#SBATCH --time=00:01:00" in lab.analyze("capacity", "bursty")
    # Few cores, so that they are the limit however little of one the job was given.
    idle, _, busy = lab.rows("capacity", "busy", "--memory", "16 gb", "--cores", 2)
    assert idle["copies"] is None and busy["limited_by"] == "cpu"
    mixed = lab.rows("capacity", "bursty:10", "busy:2", *node)[2]
    assert mixed["per_copy_bytes"] == approx(
        10 * peak["per_copy_bytes"] + 2 * busy["per_copy_bytes"])
    assert lab.rows("capacity", "bursty", "--memory", "100M")[2]["copies"] == 0
    assert "lots" in lab.refusal(ANALYZE, "capacity", "--memory", "lots")
    assert "count" in lab.refusal(ANALYZE, "capacity", "busy:0")


def test_leak(lab):
    run = lab.record("sh", "-c", f"{TRUTH} hold 10 5 & {TRUTH} leak 10 5; wait")
    assert run.metrics["memory_growth_bytes_per_s"] / MIB == approx(10, rel=0.05)
    growth = lab.ask("memory")["growth"]
    assert growth["role"] == "truth leak"
    assert growth["low_bytes_per_s"] < 10 * MIB < growth["high_bytes_per_s"]
    assert growth["until_limit_s"] == approx(
        (run.summary["allocation"]["memory_bytes"] / MIB - 60) / 10, rel=0.06)
    assert lab.ask("report")["findings"][0]["code"] == "growing-memory"


@pytest.mark.parametrize("workload", ["hold 100 3", "phases 0.1 1.5 5 0.1"])
def test_nothing_to_say(lab, workload):
    assert lab.record(TRUTH, *workload.split()).metrics["memory_growth_bytes_per_s"] == 0
    assert {finding["code"] for finding in lab.ask("report")["findings"]} <= {"contended"}


def finding(lab, code):
    found = by("code", lab.ask("report")["findings"])[code]
    assert " ".join(found["message"].split()) in " ".join(lab.analyze("report").split())
    lab.analyze(*found["command"].split()[1:])
    return found["message"]


def test_finding_of_idle_polling(lab):
    lab.record(TRUTH, "phases", 0, 1.5, 100, 0)
    assert "wakeups a second" in finding(lab, "idle-polling")


def test_finding_of_unused_cores(lab):
    lab.record("sleep", 2.1, env={"SLURM_CPUS_PER_TASK": 8})
    assert "given 8 cores" in finding(lab, "unused-cores")


def test_finding_of_contention(lab):
    one_core = {"preexec_fn": lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])}
    lab.start(TRUTH, "threads", 2, 0, 5, **one_core)
    lab.record(TRUTH, "split", 0.6, 0, **one_core)
    assert "machine was contended" in finding(lab, "contended")
    assert "contended" in codes(lab.ask("capacity"))
