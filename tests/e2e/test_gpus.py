"""Measuring GPUs, against the stand-ins of tests/support/gpu."""
import json
import os
import pathlib
import re
import signal
import subprocess
from types import SimpleNamespace

import numpy
import pytest

from fake_gpus import FIRST_INSTANCE, FOLDER, JOB, FakeGpus, job, uuid
from harness import (ANALYZE, HOSTILE, MIB, RUNPROF, TRUTH, by, codes, read_until, state_of,
                     wait_until)

METRICS = ("peak_gpu_memory_bytes", "gpu_utilization", "gpu_energy_j")


def container(lab):
    prefix = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if lab.run(*prefix, "true", status=None).returncode != 0:
        pytest.skip("no pid namespace can be made here")
    return prefix


def series(lab, run, name, device):
    """The times and values of one of a GPU's series."""
    names, instances, numbers, times, values = lab.series(
        run.path, "series/name", "series/instance", "series_samples/series", "series_samples/time",
        "series_samples/value")
    chosen = numbers == list(zip(names, instances)).index((name.encode(), uuid(device).encode()))
    return times[chosen], values[chosen]


def time_on(lab, run, device):
    """From the first reading that saw the job there, to the first that did not or the end."""
    times, held = series(lab, run, "memory_bytes", device)
    end = times[held == 0][0] if 0 in held else run.metrics["wall_s"]
    assert end - times[0] > 0.2
    return end - times[0]


def row(run, label):
    return " ".join(re.search(rf"(?ms)^  {label}  (.*?)^(?:  )?\S", run.stderr)[1].split())


def no_metrics(run):
    return [run.metrics[name] for name in METRICS] == [None] * 3


def test_a_stranger_on_the_other_gpu_is_not_counted(lab):
    gpus = FakeGpus(lab, count=2)
    gpus.stranger("use 0 9000 100")
    run = gpus.record("use 1 3000 80 readings 3 use 1 1000 80 readings 3",
                      env={"CUDA_VISIBLE_DEVICES": "0,1"})
    (gpu,), held_s = run.summary["gpus"], time_on(lab, run, 1)
    assert gpu == {
        "uuid": uuid(1), "name": "Stand-in 16GB", "index": 1, "covers": "job", "reason": None,
        "utilization": pytest.approx(0.8 * held_s / run.metrics["wall_s"], abs=0.001),
        "peak_memory_bytes": 3000 * MIB, "total_memory_bytes": 16384 * MIB,
        "energy_j": pytest.approx(200 * held_s, rel=0.2), "series": gpu["series"],
        "processes": [{"pid": run.truth["pid"], "role": run.summary["roles"][0]["role"],
                       "peak_memory_bytes": 3000 * MIB}]}
    assert held_s == pytest.approx(run.truth["held_s"], rel=0.5)
    assert [run.metrics[name] for name in METRICS] == pytest.approx(
        [3000 * MIB, gpu["utilization"], gpu["energy_j"]], abs=0.001)
    assert run.summary["gpu"] == {"state": "measured", "used": 1, "reason": None}
    assert set(series(lab, run, "power_w", 1)[1]) - {0} == {200}
    assert list(lab.series(run.path, "gpu_holdings/memory_bytes")[0] / MIB) == [3000, 1000, 0]
    assert re.fullmatch(r"Stand-in 16GB: \d+% busy, 2.9 GiB peak of 16 GiB, [\d.]+ k?J",
                        row(run, "GPU 1"))
    assert row(run, "GPU") == "1 of the 2 allotted never used"
    assert run.metrics["processes"] == 1 and not run.warnings
    wait_until(lambda: state_of(gpus.nvml()["pid"]) == "Z")


def test_the_peak_is_of_one_moment_on_all_gpus(lab):
    gpus = FakeGpus(lab, count=2)
    script = (f"{JOB} use 0 4000 10 readings 3; {JOB} use 1 2000 10 readings 5 & "
              f"{JOB} use 1 500 10 use 0 1000 10 readings 5; wait")
    run = lab.record("sh", "-c", script, env=gpus.env)
    assert [gpu["peak_memory_bytes"] / MIB for gpu in run.summary["gpus"]] == [4000, 2500]
    assert run.metrics["peak_gpu_memory_bytes"] == 4000 * MIB
    assert [process["peak_memory_bytes"] / MIB
            for process in run.summary["gpus"][1]["processes"]] == [2000, 500]
    assert run.metrics["gpu_energy_j"] == pytest.approx(
        sum(gpu["energy_j"] for gpu in run.summary["gpus"]), abs=0.01)


@pytest.mark.parametrize("quirk, is_divided", [("wide", True), ("undivided", False),
                                               ("mps", False)])
def test_a_shared_gpu_gives_only_what_is_the_jobs(lab, quirk, is_divided):
    gpus = FakeGpus(lab, quirks=quirk)
    gpus.stranger("use 0 9000 50")
    run = gpus.record("use 0 1000 30 readings 4")
    (gpu,), held_s = run.summary["gpus"], time_on(lab, run, 0)
    assert (gpu["covers"], gpu["peak_memory_bytes"]) == ("shared", 1000 * MIB)
    assert gpu["energy_j"] is None
    assert gpu["utilization"] == (pytest.approx(0.3 * held_s / run.metrics["wall_s"], abs=0.001)
                                  if is_divided else None)
    assert run.metrics["gpu_energy_j"] is None and "shared with other processes" in gpu["reason"]
    assert gpu["device"] == {"utilization": pytest.approx(0.8, abs=0.15),
                             "peak_memory_bytes": 10000 * MIB,
                             "energy_j": pytest.approx(100 * held_s, rel=0.2)}
    assert re.search(r"whole GPU, for anyone: \d+% busy, 9.8 GiB peak", row(run, "GPU 0"))


def test_a_mig_instance_has_memory_only(lab):
    gpus = FakeGpus(lab, quirks="mig")
    gpus.stranger(f"use {FIRST_INSTANCE} 3000 90")
    run = gpus.record(f"use {FIRST_INSTANCE + 1} 700 50 readings 3")
    (gpu,) = run.summary["gpus"]
    assert (gpu["uuid"], gpu["covers"]) == (uuid(FIRST_INSTANCE + 1), "mig")
    assert [run.metrics[name] for name in METRICS] == [700 * MIB, None, None]
    assert row(run, "GPU 0") == ("Stand-in 16GB MIG 1g.4gb: 700 MiB peak of 4 GiB; the driver "
                                 "gives neither use nor energy for a MIG instance")


def test_an_older_driver_gives_energy_from_power(lab):
    gpus = FakeGpus(lab, driver="old")
    script = f"{JOB} use 0 1000 20 readings 4 & {JOB} use 0 500 20 readings 4; wait"
    run = lab.record("sh", "-c", script, env=gpus.env)
    assert run.metrics["peak_gpu_memory_bytes"] == 1500 * MIB
    assert max(series(lab, run, "utilization", 0)[1]) == 0.4
    assert run.metrics["gpu_energy_j"] == pytest.approx(100 * time_on(lab, run, 0), rel=0.2)


def test_a_lost_gpu_costs_only_its_own_figures(lab):
    run = FakeGpus(lab, count=2).record("use 0 1000 50 use 1 2000 50 readings 2 lose readings 4")
    lost, kept = run.summary["gpus"]
    assert (lost["utilization"], lost["peak_memory_bytes"], lost["energy_j"]) == (None,) * 3
    assert row(run, "GPU 0") == "Stand-in 16GB: unknown; the driver lost it during the run"
    assert kept["peak_memory_bytes"] == 2000 * MIB and kept["energy_j"] > 0
    assert no_metrics(run) and run.warnings == {"gpu-lost"}
    assert series(lab, run, "memory_bytes", 0)[1][0] == 1000 * MIB


@pytest.mark.parametrize("quirk, steps, cause", [
    ("", "readings 3 hang sleep 1.6", "did not return"),
    ("", "readings 3 crash sleep 0.6", "crashed"),
    ("hang-at-start", "sleep 1.6", "did not return"),
    ("no-driver", "sleep 0.4", "NVML did not start: Driver Not Loaded")])
def test_a_broken_driver_costs_only_this_source(lab, quirk, steps, cause):
    gpus = FakeGpus(lab, quirks=quirk)
    run = gpus.record(f"use 0 1000 50 started cpu 0.05 {steps}", "--follow",
                      env={"SLURM_JOB_GPUS": "3"})
    assert by("code", run.summary["warnings"])["source-stopped"]["message"].endswith(cause)
    assert run.warnings <= {"source-stopped", "idle-unknown"}
    assert no_metrics(run) and run.summary["gpu"]["used"] is None
    assert ("could not be read" in row(run, "GPU") if quirk else
            "stopped answering" in row(run, "GPU 0"))
    assert "never used" not in run.stderr and run.truth["held_s"] > 0
    assert run.summary["complete"] and run.metrics["processes"] == 1
    assert run.metrics["cpu_s"] > 0.05 and run.metrics["peak_memory_bytes"] > 0
    assert not list(lab.folder.glob("core*"))
    wait_until(lambda: state_of(gpus.nvml()["pid"]) == "Z")


def test_readings_go_on_once_a_hung_call_returns(lab):
    def start(name, quirk, steps):
        return lab.start(RUNPROF, "-r", f"{name}.h5", *job(steps),
                         env=FakeGpus(lab, quirks=quirk).env)
    # Longer than runprof's patience. The two runs share the wait.
    rest = "sleep 6.5 use 0 2000 80 recover readings 4"
    runs = {"midway": start("midway", "", f"use 0 1000 50 readings 3 hang {rest}"),
            "first": start("first", "hang-at-start", f"use 0 1000 50 started {rest}")}
    for name, process in runs.items():
        assert process.wait() == 0
        summary = lab.ask("report", f"{name}.h5")
        assert summary["gpu"] == {"state": "measured", "used": 1, "reason": None}
        assert [summary["metrics"][metric] for metric in (*METRICS, "idle_share")] == [None] * 4
        assert summary["gpus"][0]["reason"] == "the driver did not answer for part of the run"
        times, held = series(lab, SimpleNamespace(path=f"{name}.h5"), "memory_bytes", 0)
        (gap,) = numpy.flatnonzero(numpy.isnan(held))
        assert times[gap + 1] - times[gap] > 5 and set(held[:gap]) <= {1000 * MIB}
        assert list(held[gap + 1:gap + 3]) == [2000 * MIB] * 2
    assert "source-stopped" in codes(lab.ask("report", "midway.h5"))
    advice, = lab.ask("capacity", "midway.h5")["sbatch"]
    assert "ask for the same as before" in advice["reasons"]["gpus"]


def test_memory_that_no_process_is_given_is_pointed_out(lab):
    run = FakeGpus(lab, quirks="managed").record("use 0 8492 50 readings 4")
    assert run.metrics["peak_gpu_memory_bytes"] == 300 * MIB
    warning = by("code", run.summary["warnings"])["gpu-memory-lower-bound"]
    assert warning["message"].startswith("GPU 0 held 8.0 GiB")
    capacity = lab.ask("capacity")
    assert "gpu-unknown" in codes(capacity)
    assert "choose a type" not in capacity["sbatch"][0]["reasons"]["gpus"]


def test_a_reader_that_cannot_be_ended_does_not_keep_runprof(lab):
    gpus = FakeGpus(lab)
    process = lab.start(RUNPROF, "--gpu", "--follow", "cat", env=gpus.env, stdin=subprocess.PIPE)
    reader = wait_until(lambda: gpus.nvml()["pid"])
    keeper = int(re.search(r"PPid:\s+(\d+)", pathlib.Path(f"/proc/{reader}/status").read_text())[1])
    try:
        for pid in (keeper, reader):
            os.kill(pid, signal.SIGSTOP)
        assert "exit 0" in process.communicate("", timeout=60)[1]
        assert state_of(keeper) != "Z"
    finally:
        os.kill(keeper, signal.SIGCONT)
    wait_until(lambda: state_of(reader) == state_of(keeper) == "Z")


def test_what_the_driver_prints_or_forks_is_not_the_jobs(lab):
    run = FakeGpus(lab, quirks="noisy").record("use 0 1000 50 readings 4")
    assert "noise" not in run.stdout + run.stderr
    assert run.metrics["processes"] == 1 and run.metrics["cpu_s"] < 0.1 and not run.warnings
    assert run.metrics["peak_gpu_memory_bytes"] == 1000 * MIB


def test_the_hosts_pids_leave_only_the_whole_gpus_figures(lab):
    run = FakeGpus(lab, count=2, quirks="host-pids").record("use 1 1000 60 readings 4",
                                                            prefix=container(lab))
    (gpu,) = run.summary["gpus"]
    assert (gpu["uuid"], gpu["covers"], gpu["processes"]) == (uuid(1), "device", [])
    assert gpu["device"]["peak_memory_bytes"] == 1000 * MIB and gpu["device"]["utilization"] > 0.3
    assert no_metrics(run) and run.summary["gpu"]["used"] is None
    assert "a container hides whose work is on it (the whole GPU" in row(run, "GPU 1")


def test_a_stranger_whom_a_container_hides_is_known_by_its_memory(lab):
    gpus = FakeGpus(lab, count=3, quirks="own-pids undivided")
    gpus.stranger("use 0 5000 50 use 1 5000 50")
    run = gpus.record("readings 3 use 1 1000 30 use 2 2000 30 readings 4", prefix=container(lab))
    found = by("index", run.summary["gpus"])
    assert {index: (gpu["covers"], gpu["peak_memory_bytes"] / MIB, gpu["utilization"] is None)
            for index, gpu in found.items()} == {1: ("shared", 1000, True), 2: ("job", 2000, False)}


@pytest.mark.parametrize("variables, count, ids", [
    ({"CUDA_VISIBLE_DEVICES": f"{uuid(3)},1,1,-1,2", "SLURM_JOB_GPUS": "0,1,2"}, 2, [uuid(3), "1"]),
    ({"CUDA_VISIBLE_DEVICES": "", "SLURM_JOB_GPUS": "5"}, 1, ["5"]),
    ({"SLURM_GPUS_ON_NODE": "4"}, 4, None),
    ({"CUDA_VISIBLE_DEVICES": "NoDevFiles"}, 0, None), ({}, None, None)])
def test_a_job_without_the_driver_never_loads_nvml(lab, variables, count, ids):
    gpus = FakeGpus(lab)
    run = lab.record(TRUTH, "split", 0.1, 0, env={**gpus.env, **variables})
    assert gpus.nvml()["starts"] == 0 and no_metrics(run) and "gpus" not in run.summary
    allocation = run.summary["allocation"]
    assert (allocation["gpus"], allocation.get("gpu_ids")) == (count, ids)
    if count:
        assert row(run, "GPU") == f"{count} allotted, and never used"
    else:
        assert "GPU" not in run.stderr and "gpu" not in run.summary


def test_another_makers_gpu_is_not_called_unused(lab):
    gpus = FakeGpus(lab)
    library = lab.write("libhsa-runtime64.so.1", (FOLDER / "libcuda.so.1").read_bytes())
    run = gpus.record("cpu 0.1", "env", f"LD_PRELOAD={library}", env={"SLURM_JOB_GPUS": "0"})
    assert row(run, "GPU") == "unknown: only NVIDIA's GPUs are measured"


def test_a_missing_driver_is_no_matter_where_no_gpu_was_allotted(lab):
    run = FakeGpus(lab, quirks="no-driver").record("started sleep 0.2")
    assert "GPU" not in run.stderr and no_metrics(run)


def test_the_options_force_it_on_and_off(lab):
    gpus = FakeGpus(lab)
    off = gpus.record("use 0 1000 50 cpu 0.1", "--no-gpu", env={"CUDA_VISIBLE_DEVICES": "0"})
    assert gpus.nvml()["starts"] == 0 and "GPU" not in off.stderr
    assert off.summary["gpu"]["state"] == "off" and no_metrics(off)
    on = lab.start(RUNPROF, "--gpu", "cat", env=gpus.env, stdin=subprocess.PIPE)
    wait_until(lambda: gpus.nvml()["readings"] > 1)
    assert re.search(r"GPU +none used", on.communicate("")[1])
    assert "contradict" in lab.refusal(RUNPROF, "--gpu", "--no-gpu", "true")


def test_attaching_finds_nvml_beside_the_jobs_driver(lab):
    gpus = FakeGpus(lab)
    for library in (FOLDER / "libcuda.so.1", FOLDER / "new/libnvidia-ml.so.1"):
        lab.write(f"driver/{library.name}", library.read_bytes())
    target = lab.start(*job("use 0 1500 100 ready readings 4"),
                       env={**gpus.env, "LD_LIBRARY_PATH": lab.folder / "driver"})
    read_until(target.stdout.fileno(), "ready")
    run = lab.record("--pid", target.pid, env={**gpus.env, "LD_LIBRARY_PATH": None})
    assert run.metrics["peak_gpu_memory_bytes"] == 1500 * MIB
    assert run.metrics["gpu_utilization"] > 0.4


def test_a_killed_run_keeps_its_gpus_and_leaves_no_reader(lab):
    gpus = FakeGpus(lab)
    process = lab.start(RUNPROF, "-r", "run.h5", *job("use 0 1200 50 readings 3 hang sleep 60"),
                        env={**gpus.env, "FAKE_GPU_NAME": HOSTILE})
    wait_until(lambda: "GiB peak of" in lab.run(ANALYZE, "report", "run.h5.journal",
                                                status=None).stdout)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    wait_until(lambda: state_of(gpus.nvml()["pid"]) == "Z")
    summary = lab.ask("report", "run.h5.journal")
    assert summary["metrics"]["peak_gpu_memory_bytes"] == 1200 * MIB and not summary["complete"]
    assert summary["gpus"][0]["name"] == HOSTILE
    assert "\x1b" not in lab.analyze("report", "run.h5.journal")
    anonymous = lab.ask("report", "--anonymize", "run.h5.journal")
    assert anonymous["gpus"][0]["peak_memory_bytes"] == 1200 * MIB
    assert "feed-feed" not in json.dumps(anonymous)
