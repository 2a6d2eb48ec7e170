"""A job that waits while its GPU works is not idle."""
import os
import signal

from fake_gpus import FIRST_INSTANCE, FakeGpus, job
from harness import RUNPROF, by, codes, read_until, wait_until


def start(lab, name, steps, quirks="", stranger=None):
    """It computes while NVML starts, and then only sleeps."""
    gpus = FakeGpus(lab, quirks=quirks)
    if stranger:
        gpus.stranger(stranger)
    return lab.start(RUNPROF, "--stacks", "-r", f"{name}.h5",
                     *job(f"{steps} cpu 0.1 readings 25 ready sleep 120"), env=gpus.env)


def verdicts(lab, path):
    """Whether the summary and `capacity` find it idle, and whether `why` blames its sleep."""
    share = lab.ask("report", path)["metrics"]["idle_share"]
    assert lab.ask("idle", path)["metrics"]["idle_share"] == share
    scenario = by("scenario", lab.rows("capacity", path, "--cores", 8, "--memory", "8G"))["idle"]
    findings = by("code", lab.ask("why", path)["findings"])
    return (share and share > 0.3, scenario["copies"] is not None,
            "sleeping" in findings or "idle-polling" in findings)


def test_only_the_jobs_own_work_on_a_gpu_makes_it_busy(lab):
    busy, idle, unknown = (0, False, False), (True, True, True), (None, False, False)
    cases = {"own": (busy, "use 0 1000 90"),
             "divided": (busy, "use 0 1000 40", "", "use 0 1000 50"),
             "stranger": (idle, "use 0 1000 0", "", "use 0 1000 90"),
             "nobody": (idle, "use 0 1000 0", "undivided", "use 0 1000 0"),
             "undivided": (unknown, "use 0 1000 0", "undivided", "use 0 1000 90"),
             "mig": (unknown, f"use {FIRST_INSTANCE + 1} 700 90", "mig")}
    runs = {name: start(lab, name, *case[1:]) for name, case in cases.items()}
    killed = start(lab, "killed", "use 0 1000 90")
    for process in (*runs.values(), killed):
        read_until(process.stdout.fileno(), "ready")
    for process in runs.values():
        process.terminate()
    wait_until(lambda: lab.ask("report", "killed.h5.journal")["metrics"]["wall_s"] > 2)
    os.killpg(killed.pid, signal.SIGKILL)
    for process in (*runs.values(), killed):
        process.wait()
    assert {name: verdicts(lab, f"{name}.h5") for name in cases} == {
        name: case[0] for name, case in cases.items()}
    assert verdicts(lab, "killed.h5.journal") == busy
    assert [row["kind"] for row in lab.rows("idle", "own.h5")] == ["busy"]
    warning = by("code", lab.ask("report", "mig.h5")["warnings"])["idle-unknown"]
    assert "its use of a GPU is unknown" in warning["message"]
    assert "idle-unknown" not in codes(lab.ask("report", "nobody.h5"))
