"""A parallel job with known answers, written with h5py straight into the store."""
import json

import h5py
import numpy

from harness import MIB

LENGTH_S = 100
STRAGGLER_WORK_S = 90


def work_s(rank, straggler):
    return STRAGGLER_WORK_S if rank == straggler else 40 + rank % 20


def memory_bytes(rank):
    return (100 + rank) * MIB


def write_rank(path, rank, ranks, work, status, label):
    """It works from the start, in `advect` inside that span, and then polls in MPI until 90 s."""
    times = numpy.arange(LENGTH_S + 1.0)
    series = {"time": times, "cpu_s": numpy.minimum(times, STRAGGLER_WORK_S),
              "memory_bytes": numpy.full(times.size, float(memory_bytes(rank)))}
    seconds = range(STRAGGLER_WORK_S)
    tables = {
        "": series,
        "processes": {"pid": [1], "parent": [-1], "previous": [-1], "start_s": [0.0],
                      "name": ["model"], "role": ["model"], "command": ["model"]},
        "process_samples": {**series, "process": [0] * times.size, "fate": [0] * times.size},
        "frames": {"function": ["main", "advect", "PMPI_Barrier"], "kind": [0] * 3,
                   "module": ["model", "model", "libmpi.so.40"], "line": [3, 20, 0],
                   "file": ["model.c", "model.c", ""]},
        "stacks": {"parent": [-1, 0, 0], "frame": [0, 1, 2]},
        "stack_samples": {
            "time": [second + 1.0 for second in seconds], "start_s": [*map(float, seconds)],
            "stack": [1 if second < work else 2 for second in seconds],
            **{name: [value] * len(seconds) for name, value in dict(
                seconds=1.0, process=0, tid=1, activity=0, file=-1, flags=0).items()}},
        "labels": {"name": [label]},
        "spans": {"time": [float(work)], "duration_s": [float(work)], "label": [0]}}
    summary = {
        "id": f"{rank:08x}00000000", "name": "model", "command": ["model"],
        "host": f"node{rank // 8}", "started": "2026-01-01T00:00:00Z",
        "started_unix_us": 1767225600000000, "complete": True, "exit_status": status,
        "signal": None, "warnings": [], "stacks": {"hz": 100}, "peak": {"time_s": 0},
        "allocation": {"cores": 1},
        "tags": {"job": "7", "step": "0", "rank": str(rank), "ranks": str(ranks)},
        "metrics": {"wall_s": LENGTH_S, "cpu_s": STRAGGLER_WORK_S, "processes": 1,
                    "peak_threads": 1, "peak_memory_bytes": memory_bytes(rank)}}
    with h5py.File(path, "w") as file:
        file.attrs.update(format_version=2, summary=json.dumps(summary))
        for table, columns in tables.items():
            for name, cells in columns.items():
                file[f"{table}/{name}"] = cells


def write_job(lab, ranks, straggler, failed=None, label="OCN"):
    lab.store.mkdir(exist_ok=True)
    for rank in range(ranks):
        write_rank(lab.store / f"{rank:08x}00000000.h5", rank, ranks, work_s(rank, straggler),
                   3 if rank == failed else 0, label)
    return "job=7"
