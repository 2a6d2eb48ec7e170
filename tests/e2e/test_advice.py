"""What to ask for next time. tests/platforms/test_limits.py tries the memory in real cgroups."""
import itertools
import json
import os
import signal

import h5py
import numpy
import pytest
from pytest import approx

from fake_gpus import FakeGpus
from harness import ANALYZE, MIB, ROOT, RUNPROF, TRUTH, codes, shim

GIB = 1024 * MIB
NUMBERS = itertools.count(1)


def made(lab, phases=((100, 1, 1),), mib=1000, start_s=0, tables=None, series=None, **members):
    """Each phase is its seconds, its threads, and the share of a core that each but one uses."""
    number = next(NUMBERS)
    rates = [[1] + [share] * (threads - 1) for seconds, threads, share in phases
             for _ in range(seconds)]
    times = numpy.arange(len(rates) + 1.0)
    cpu_s = numpy.cumsum([0] + [sum(second) for second in rates], dtype=float)
    held = numpy.broadcast_to(numpy.array(mib, float) * MIB, times.shape)
    threads = [(time + 1.0, 0, tid + 1, "model", float(rate))
               for time, second in enumerate(rates) for tid, rate in enumerate(second)]
    tables = {"": {"time": times, "cpu_s": cpu_s, "memory_bytes": held, **(series or {})},
              "thread_samples": dict(zip("time process tid name cpu_s".split(), zip(*threads))),
              **(tables or {})}
    summary = {
        "id": f"{number:08x}00000000", "name": "model", "command": ["model"], "host": "n1",
        "started_unix_us": 1767225600000000 + int(start_s * 1e6) + number, "complete": True,
        "exit_status": 0, "signal": None, "warnings": [], "tags": {},
        "metrics": {"wall_s": len(rates), "cpu_s": cpu_s[-1], "peak_memory_bytes": held.max()},
        **members, "allocation": {"cores": 64, **members.get("allocation", {})}}
    lab.store.mkdir(exist_ok=True)
    with h5py.File(lab.store / f"{summary['id']}.h5", "w") as file:
        file.attrs.update(format_version=2, summary=json.dumps(summary))
        for table, columns in tables.items():
            for name, cells in columns.items():
                file[f"{table}/{name}"] = cells
    return summary["id"]


def rank(lab, number, ranks, step=0, per_node=2, **members):
    tags = {"job": "7", "step": str(step), "rank": str(number), "ranks": str(ranks)}
    return made(lab, tags=tags, host=f"n{number // per_node}", **members)


def advice(lab, *arguments):
    (entry,) = lab.ask("capacity", *arguments)["sbatch"]
    return entry


def needed_mib(lab, *arguments):
    return advice(lab, *arguments)["needed_memory_bytes"] / MIB


def withheld(lab, *arguments):
    entry = advice(lab, *arguments)
    assert [entry[key] for key in ("mem", "cpus_per_task", "time", "lines")] == [None] * 3 + [[]]
    return entry["withheld"]["code"]


def on_gpus(*held_gib, allotted=None, first=0):
    return {"gpu": {"state": "measured" if held_gib else "unused", "used": len(held_gib)},
            "allocation": {"gpus": allotted or len(held_gib)},
            "gpus": [{"uuid": f"GPU-{first + index}", "covers": "job",
                      "total_memory_bytes": 40 * GIB, "peak_memory_bytes": gib * GIB}
                     for index, gib in enumerate(held_gib)]}


@pytest.mark.parametrize("phases, cores, slowdown", [
    ([(100, 1, 1)], 1, 0),
    ([(100, 64, 1)], 64, 0),
    ([(85, 1, 1), (15, 16, 1)], 16, 0),      # a mean of 3.3
    ([(100, 16, 0.3)], 16, 0),               # parallel for 30% of every second
    ([(100, 4, 0.01)], 1, 0),                # helpers that mostly sleep
    ([(199, 1, 1), (1, 16, 1)], 1, 0.075),   # a burst, which may as well queue
    ([(96, 2, 1), (4, 32, 1)], 10, 0.088)], ids=str)
def test_cores(lab, phases, cores, slowdown):
    entry = advice(lab, made(lab, phases))
    assert entry["cpus_per_task"] == cores
    wall_s = sum(phase[0] for phase in phases)
    assert 0 <= entry["time_s"] - 1.5 * wall_s * (1 + slowdown) < 60
    assert ("longer" in entry["reasons"]["cores"]) == (slowdown > 0)


def test_threads_that_take_turns_need_one_core(lab):
    rows = [(time + 1.0, 0, tid, "model", 0.125) for time in range(100) for tid in range(8)]
    table = dict(zip("time process tid name cpu_s".split(), zip(*rows)))
    assert advice(lab, made(lab, tables={"thread_samples": table}))["cpus_per_task"] == 1


def test_waiting_for_a_core_is_wanting_one(lab):
    times = numpy.arange(101.0)
    queued = {"cpu_s": 2 * times, "runqueue_wait_s": 6 * times}
    assert advice(lab, made(lab, [(100, 8, 1)], series=queued))["cpus_per_task"] == 8
    entry = advice(lab, made(lab, [(100, 8, 1)], series=queued, allocation={"cores": 2}))
    assert entry["cpus_per_task"] == 2 and "8 threads ready" in entry["reasons"]["cores"]


def test_memory_counts_page_tables_and_not_mapped_files(lab):
    run = made(lab, mib=5000, series={"file_bytes": [4000.0 * MIB] * 101,
                                      "page_table_bytes": [200.0 * MIB] * 101})
    entry = advice(lab, run)
    assert entry["needed_memory_bytes"] / MIB == approx(1200, abs=3)
    assert 1.2 <= entry["memory_bytes"] / entry["needed_memory_bytes"] <= 1.24
    assert "mapped 3.9 GiB" in entry["reasons"]["memory"]


def test_memory_that_no_sample_saw(lab):
    metrics = {"wall_s": 100, "cpu_s": 100, "peak_memory_bytes": 1500 * MIB}
    assert needed_mib(lab, made(lab, metrics=metrics)) == approx(1500, abs=3)
    doubt = [{"code": "memory-lower-bound", "message": ""}]
    entry = advice(lab, made(lab, warnings=doubt, peak={"at_most_bytes": 2 * GIB}))
    assert entry["mem"] == "2304M" and "may have been, 2" in entry["reasons"]["memory"]
    assert withheld(lab, made(lab, warnings=doubt)) == "memory-lower-bound"


@pytest.mark.parametrize("spike_s, mib", [(20, 1400), (80, 1000)])
def test_a_spike_adds_to_tmpfs_only_while_that_is_there(lab, spike_s, mib):
    held = numpy.full(101, 100.0)
    held[spike_s] = 1000
    times = numpy.arange(0, 101, 2.0)
    tables = {"series": {"source": ["cgroup"], "name": ["shmem_bytes"], "instance": [""],
                         "unit": ["bytes"], "description": [""]},
              "series_samples": {"time": times, "series": [0] * times.size,
                                 "value": 400.0 * MIB * (times < 50)}}
    cgroup = {"owner": "slurm", "id": 1, "unreclaimable_bytes": 1000 * MIB}
    assert needed_mib(lab, made(lab, mib=held, tables=tables, cgroup=cgroup)) == approx(mib, abs=3)


def test_a_real_run_with_a_file_in_shared_memory_and_no_cgroup(lab):
    if not os.access("/dev/shm", os.W_OK):
        pytest.skip("/dev/shm cannot be written")
    path = f"/dev/shm/runprof-advice-{os.getpid()}"
    try:
        lab.record("sh", "-c", f"exec 3>{path}; head -c 30M /dev/zero >&3; {TRUTH} hold 50 0.6",
                   env={**shim(missing="*/cgroup"), "SLURM_CPUS_PER_TASK": 8})
    finally:
        os.unlink(path)
    entry, summary = advice(lab), lab.ask("report")
    own_bytes = summary["sampling"]["own_bytes"]
    assert (entry["needed_memory_bytes"] - own_bytes) / MIB == approx(82, abs=4)
    assert entry["cpus_per_task"] == 1 and "frees 7 of the 8" in entry["reasons"]["cores"]


@pytest.mark.parametrize("members, code", [
    ({"complete": False, "exit_status": None}, "unfinished"),
    ({"attached_pid": 5, "exit_status": None}, "attached"),
    ({"out_of_memory": {"certain": True}}, "out-of-memory"),
    ({"signal": 15, "exit_status": None}, "stopped"), ({"exit_status": 1}, "failed"),
    *(({"warnings": [{"code": code, "message": ""}]}, code)
      for code in ("swapped", "survivors", "sampling-gap", "pss-unreadable"))])
def test_a_partial_recording_gets_no_lines(lab, members, code):
    assert withheld(lab, made(lab, **members)) == code


def test_a_job_that_ends_cleanly_at_its_time_limit_gets_no_lines(lab):
    job = lab.start(RUNPROF, "sh", "-c",
                    "trap 'exit 0' TERM; sleep 0.2; echo; while :; do sleep 0.05; done")
    job.stdout.readline()
    job.send_signal(signal.SIGTERM)
    assert job.wait() == 0 and withheld(lab) == "stopped"
    text = lab.analyze("capacity")
    assert "\n#SBATCH" not in text and "time limit" in " ".join(text.split())


def test_several_runs(lab):
    made(lab, [(400, 1, 1)], mib=500)
    made(lab, [(100, 4, 1)], mib=900)
    made(lab, [(10, 1, 1)], exit_status=1)
    made(lab, [(50, 1, 1)], mib=300, out_of_memory={"certain": True})
    entry = advice(lab, "name=model")
    assert (entry["runs"], entry["cpus_per_task"], entry["time"]) == (2, 4, "00:10:00")
    assert entry["needed_memory_bytes"] / MIB == approx(900, abs=3)
    assert advice(lab, "2025-01-01T00:00..2027-01-01T10:30") == entry
    made(lab, name="other")
    assert [row["name"] for row in lab.ask("capacity", "name=*")["sbatch"]] == ["model", "other"]
    made(lab, [(500, 1, 1)], mib=100, signal=15, exit_status=None)
    assert withheld(lab, "name=model") == "stopped"


def test_a_job(lab):
    ids = [rank(lab, number, 5, mib=1000 + 100 * number, phases=[(100, 1 + number % 2, 1)],
                **on_gpus(8, allotted=4, first=number // 2)) for number in range(4)]
    assert withheld(lab, "job=7") == "missing-ranks"
    rank(lab, 4, 5)
    entry = advice(lab, "job=7")
    assert entry["lines"] == [f"#SBATCH --{option}" for option in (
        "nodes=3 ntasks=5 ntasks-per-node=2 mem=3008M cpus-per-task=2 gres=gpu:1 time=00:03:00"
    ).split()]
    assert "16 GiB" in entry["reasons"]["gpus"]
    assert withheld(lab, ids[0]) == "one-rank"


@pytest.mark.parametrize("ids, mib", [((1, 1), 3000), ((1, 2), 6000)])
def test_a_cgroup_that_ranks_share_counts_once(lab, ids, mib):
    for number in range(2):
        rank(lab, number, 2, cgroup={"owner": "slurm", "id": ids[number],
                                     "unreclaimable_bytes": 3000 * MIB})
    assert needed_mib(lab, "job=7") == mib


def test_steps_in_turn_and_at_once(lab):
    for number in range(2):
        rank(lab, number, 2)
    rank(lab, 0, 1, step=1, start_s=290, mib=3000, phases=[(100, 8, 1)])
    entry = advice(lab, "job=7")
    assert (entry["ntasks"], entry["cpus_per_task"], entry["time"]) == (2, 4, "00:10:00")
    assert entry["needed_memory_bytes"] / MIB == approx(3000, abs=3)
    assert "job=7" in advice(lab)["reasons"]["time"]
    rank(lab, 0, 1, step=2, start_s=320)
    assert withheld(lab, "job=7") == "steps-overlap"
    assert advice(lab, "job=7,step=1")["cpus_per_task"] == 8


@pytest.mark.parametrize("members, gpus, line", [
    (on_gpus(10, allotted=4), 1, "#SBATCH --gres=gpu:1"),
    (on_gpus(allotted=2), 0, "# No GPU"),
    ({"gpu": {"state": "off", "used": None}, "allocation": {"gpus": 2}}, 2, "#SBATCH --gres=gpu:2"),
    ({"environment": {"CUDA_VISIBLE_DEVICES": "0"}}, None, "# Keep"),
    ({}, 0, "#SBATCH --cpus")])
def test_gpus(lab, members, gpus, line):
    entry = advice(lab, made(lab, **members))
    assert entry["gpus_per_node"] == gpus and entry["lines"][-2].startswith(line)


def test_a_recorded_job_keeps_only_the_gpu_that_it_used(lab):
    allotted = {"CUDA_VISIBLE_DEVICES": "0,1", "SLURM_JOB_ID": 7, "SLURM_JOB_GPUS": "0,1"}
    FakeGpus(lab, count=2).record("use 1 4000 80 readings 3", env=allotted)
    answer = lab.ask("capacity", "--cores", 1000, "--memory", "1T")
    assert "#SBATCH --gres=gpu:1" in answer["sbatch"][0]["lines"]
    assert "1 of the 2" in answer["sbatch"][0]["reasons"]["gpus"]
    assert answer["rows"][-1]["copies"] == 2 * 3  # in 90% of 16 GiB each


def test_copies_are_limited_by_gpu_memory(lab):
    def peak(*arguments):
        return lab.rows("capacity", "--memory", "1T", "--cores", 100, *arguments)[-1]

    small, large, wide = (made(lab, **on_gpus(*held, allotted=2)) for held in ([10], [25], [5, 5]))
    assert (peak(small)["copies"], peak(small)["limited_by"]) == (6, "gpu")
    assert peak(small, "--gpus", 4, "--gpu-memory", "80G", "--headroom", 0)["copies"] == 32
    assert peak(large, "--gpus", 4)["copies"] == 4  # not 144 GiB / 25
    assert peak(f"{small}:2", large, "--gpus", 5)["copies"] == 3
    assert [peak(wide, "--gpus", gpus)["copies"] for gpus in (0, 1, 2, 3)] == [0, 0, 7, 10]
    assert peak(made(lab), "--gpus", 0)["copies_by_gpu"] is None
    assert "gpu-unknown" in codes(lab.ask("capacity", made(lab, gpu={"used": None})))
    assert "--gpu-memory" in lab.refusal(ANALYZE, "capacity", "--gpu-memory", 0)
    assert "--gpus" in lab.refusal(ANALYZE, "capacity", "--gpus", 10 ** 6)


@pytest.mark.skipif(os.geteuid() != 0, reason="Slurm's daemons need root")
def test_sbatch_takes_the_lines_as_they_are_printed(lab):
    lab.need("slurmctld")
    for number in range(2):
        rank(lab, number, 2, per_node=1, phases=[(100, 2, 1)], **on_gpus(8),
             metrics={"wall_s": 99900, "cpu_s": 199800, "peak_memory_bytes": 1000 * MIB},
             series={"time": numpy.arange(101.0) * 999, "cpu_s": numpy.arange(101.0) * 1998})
    lines = lab.analyze("capacity", "job=7").partition("What to ask for")[2].split("\n\n")[0]
    lab.write("job", "#!/bin/sh\n" + lines.partition("\n")[2] + "\ntrue\n")
    shown = lab.run(ROOT / "tests/targets/slurm.sh", lab.folder / "slurm", "run", "sh", "-ec",
                    "id=$(sbatch --hold --parsable job); scontrol show job $id; scancel $id",
                    env={"GPUS": 1}).stdout.split()
    assert {"NumNodes=2-2", "NumTasks=2", "CPUs/Task=2", "MinMemoryNode=1216M",
            "TresPerNode=gres:gpu:1", "TimeLimit=1-17:40:00"} <= set(shown)
